/**
 * The inner loops: {@link io.ccl4j.kernels.Fold}, {@link io.ccl4j.kernels.PlaneCopy} and {@link
 * io.ccl4j.kernels.BulkCopy}. Each runs in a small C library, or in a Java twin that gives the same bits. {@link
 * io.ccl4j.kernels.KernelLibrary} chooses between them.
 */
@NullMarked
package io.ccl4j.kernels;

import org.jspecify.annotations.NullMarked;
