/** The memory behind tensors: storages and their views, the pool, pinning, and copies between any two views. */
@NullMarked
package io.ccl4j.internal.tensor;

import org.jspecify.annotations.NullMarked;
