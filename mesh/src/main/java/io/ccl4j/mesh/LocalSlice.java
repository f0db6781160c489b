package io.ccl4j.mesh;

import io.ccl4j.Tensor;
import io.ccl4j.mesh.Placement.Shard;
import io.ccl4j.mesh.internal.Chunk;
import io.ccl4j.mesh.internal.Grid;
import io.ccl4j.mesh.internal.Placements;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of a global tensor that one rank holds. This is plain arithmetic, which needs no group.
 *
 * <p>The mesh's dimensions cut from left to right, so a dimension that is sharded twice has its pieces cut again. Each
 * piece has the rounded-up length until none is left: 5 over 4 ranks gives 2, 2, 1 and 0, at the offsets 0, 2, 4 and 5.
 */
public final class LocalSlice {
    private final long[] globalShape;
    private final long[] shape;
    private final long[] offset;

    private LocalSlice(long[] globalShape, long[] shape, long[] offset) {
        this.globalShape = globalShape;
        this.shape = shape;
        this.offset = offset;
    }

    /** Like {@link #of(long[], int[], int, List)}. */
    public static LocalSlice of(long[] globalShape, int[] meshShape, int rank, Placement... placements) {
        return of(globalShape, meshShape, rank, List.of(placements));
    }

    /** The slice of a rank, where ranks fill the mesh in row-major order. */
    public static LocalSlice of(long[] globalShape, int[] meshShape, int rank, List<Placement> placements) {
        long[] global = globalShape.clone();
        if (Arrays.stream(global).anyMatch(size -> size < 0)) {
            throw new IllegalArgumentException("shape " + Arrays.toString(global) + " has a negative size");
        }
        int[] coordinates = Grid.coordinates(meshShape, rank);
        List<Placement> checked = Placements.normalize(placements, meshShape, global);
        long[] shape = global.clone();
        long[] offset = new long[global.length];
        for (int meshDim = 0; meshDim < meshShape.length; meshDim++) {
            if (checked.get(meshDim) instanceof Shard(int dim)) {
                Chunk chunk = Chunk.of(shape[dim], meshShape[meshDim], coordinates[meshDim]);
                shape[dim] = chunk.length();
                offset[dim] = chunk.length() == 0 ? global[dim] : offset[dim] + chunk.start();
            }
        }
        return new LocalSlice(global, shape, offset);
    }

    public long[] shape() {
        return shape.clone();
    }

    /** The global index of the first element. Where the slice is empty in a dimension, it is that dimension's size. */
    public long[] offset() {
        return offset.clone();
    }

    /** A view of this slice in a tensor of the global shape. */
    public Tensor viewOf(Tensor global) {
        if (!Arrays.equals(global.shape(), globalShape)) {
            throw new IllegalArgumentException(
                    "the slice is " + this + ", but the tensor has shape " + Arrays.toString(global.shape()));
        }
        Tensor view = shape.length == 0 ? global.view() : global;
        for (int dim = 0; dim < shape.length; dim++) view = view.narrow(dim, offset[dim], shape[dim]);
        return view;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof LocalSlice slice
                && Arrays.equals(globalShape, slice.globalShape)
                && Arrays.equals(shape, slice.shape)
                && Arrays.equals(offset, slice.offset);
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(new long[][] {globalShape, shape, offset});
    }

    /** Such as {@code [1, 3] at [4, 0] of [5, 3]}. */
    @Override
    public String toString() {
        return Arrays.toString(shape) + " at " + Arrays.toString(offset) + " of " + Arrays.toString(globalShape);
    }
}
