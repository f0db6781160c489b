/** The driver and the communicators of NVIDIA GPUs, on CUDA and NCCL. */
@NullMarked
package io.ccl4j.nccl;

import org.jspecify.annotations.NullMarked;
