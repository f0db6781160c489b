/** Reductions in host memory, with the same bits on every rank. */
@NullMarked
package io.ccl4j.internal.reduce;

import org.jspecify.annotations.NullMarked;
