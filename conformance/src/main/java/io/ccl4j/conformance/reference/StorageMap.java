package io.ccl4j.conformance.reference;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/**
 * Where the elements of a tensor lie in its storage, by formulas that share no code with the casts under test.
 *
 * @param count the number of slots, with those that hold no element
 * @param ofElement from a row-major index to its slot
 */
record StorageMap(int count, IntUnaryOperator ofElement) {
    private static final int ROWS = 16;

    static StorageMap of(Format format, DType type, long[] shape) {
        int[] sizes = Arrays.stream(shape).mapToInt(Math::toIntExact).toArray();
        int c0 = type.byteSize() == 1 ? 32 : 16;
        return switch (format) {
            case ND, NCHW, NHWC, NCDHW -> new StorageMap(TensorData.count(shape), i -> i);
            case FRACTAL_NZ -> strips(sizes, c0);
            case FRACTAL_NZ_C0_2 -> strips(sizes, 2);
            case FRACTAL_NZ_C0_4 -> strips(sizes, 4);
            case FRACTAL_NZ_C0_8 -> strips(sizes, 8);
            case FRACTAL_NZ_C0_16 -> strips(sizes, 16);
            case FRACTAL_NZ_C0_32 -> strips(sizes, 32);
            case NDHWC -> channels(sizes, Math.max(sizes[1], 1), false);
            case NC1HWC0, NDC1HWC0 -> channels(sizes, c0, false);
            case FRACTAL_Z, FRACTAL_Z_3D -> channels(sizes, c0, true);
        };
    }

    /** Each matrix is a row of strips, c0 columns wide, whose height is padded to a multiple of 16. */
    private static StorageMap strips(int[] sizes, int c0) {
        int rows = sizes[sizes.length - 2];
        int columns = sizes[sizes.length - 1];
        int matrices = Arrays.stream(sizes, 0, sizes.length - 2).reduce(1, Math::multiplyExact);
        int strips = Math.ceilDiv(columns, c0);
        int height = Math.ceilDiv(rows, ROWS) * ROWS;
        return new StorageMap(matrices * strips * height * c0, index -> {
            int column = index % columns;
            int row = index / columns % rows;
            int matrix = index / columns / rows;
            return ((matrix * strips + column / c0) * height + row) * c0 + column % c0;
        });
    }

    /**
     * [N, C, (D,) H, W] becomes [N, D, C1, H, W, C0] or, for filters, [D, C1, H, W, N, C0] with N padded to a multiple
     * of 16.
     */
    private static StorageMap channels(int[] sizes, int c0, boolean filters) {
        int batch = filters ? Math.ceilDiv(sizes[0], ROWS) * ROWS : sizes[0];
        int channels = sizes[1];
        int depth = sizes.length == 5 ? sizes[2] : 1;
        int area = sizes[sizes.length - 2] * sizes[sizes.length - 1];
        int blocks = Math.ceilDiv(channels, c0);
        int places = depth * blocks * area;
        return new StorageMap(batch * places * c0, index -> {
            int d = index / area % depth;
            int c = index / area / depth % channels;
            int n = index / area / depth / channels;
            int place = (d * blocks + c / c0) * area + index % area;
            return (filters ? place * batch + n : n * places + place) * c0 + c % c0;
        });
    }
}
