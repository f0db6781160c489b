/** The C library of inner loops, and the copies that use it. */
@NullMarked
package io.ccl4j.kernels;

import org.jspecify.annotations.NullMarked;
