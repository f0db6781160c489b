/** Builds the collectives and reductions that a vendor lacks from those that it has. */
@NullMarked
package io.ccl4j.internal.dispatch.device.lowering;

import org.jspecify.annotations.NullMarked;
