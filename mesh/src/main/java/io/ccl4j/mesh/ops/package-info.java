/**
 * Arithmetic on sharded tensors.
 *
 * <p>{@link io.ccl4j.mesh.ops.Operators} works out the placements and moves the data, and leaves each rank's own
 * arithmetic to an {@link io.ccl4j.mesh.ops.Engine}. There is no autograd.
 */
package io.ccl4j.mesh.ops;
