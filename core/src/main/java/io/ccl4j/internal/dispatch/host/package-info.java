/** Carries out calls on a backend whose tensors are in host memory. */
@NullMarked
package io.ccl4j.internal.dispatch.host;

import org.jspecify.annotations.NullMarked;
