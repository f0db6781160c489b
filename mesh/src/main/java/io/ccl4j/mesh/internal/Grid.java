package io.ccl4j.mesh.internal;

import java.util.Arrays;

/** The arithmetic of a mesh's shape, which ranks fill in row-major order. */
public final class Grid {
    private Grid() {}

    /** Validates the shape, and returns the number of ranks. */
    public static int size(int[] shape) {
        if (shape.length == 0) throw new IllegalArgumentException("a mesh needs at least one dimension");
        long size = 1;
        for (int length : shape) {
            size *= length;
            if (length < 1 || size > Integer.MAX_VALUE) {
                throw new IllegalArgumentException("mesh shape " + Arrays.toString(shape)
                        + (length < 1 ? " has a size below 1" : " has more ranks than an int can count"));
            }
        }
        return (int) size;
    }

    public static int[] coordinates(int[] shape, int rank) {
        int size = size(shape);
        if (rank < 0 || rank >= size) {
            throw new IllegalArgumentException(
                    "mesh shape " + Arrays.toString(shape) + " has ranks 0 to " + (size - 1) + ", not " + rank);
        }
        int[] coordinates = new int[shape.length];
        for (int dim = shape.length - 1, rest = rank; dim >= 0; rest /= shape[dim--]) {
            coordinates[dim] = rest % shape[dim];
        }
        return coordinates;
    }
}
