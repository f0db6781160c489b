/**
 * Tensors that are spread over ranks, on any backend.
 *
 * <p>A {@link io.ccl4j.mesh.DeviceMesh} arranges a group's ranks as a grid. A {@link io.ccl4j.mesh.DTensor} has a
 * {@link io.ccl4j.mesh.Placement} for each dimension of its mesh, from which {@link io.ccl4j.mesh.LocalSlice} works out
 * the part that each rank holds.
 */
package io.ccl4j.mesh;
