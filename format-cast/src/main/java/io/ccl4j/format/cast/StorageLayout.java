package io.ccl4j.format.cast;

import io.ccl4j.format.Format;
import java.util.Arrays;
import java.util.List;

/** Where a format keeps the elements of a logical tensor. The same description drives host and device casts. */
public final class StorageLayout {
    /** The rows of one block of the NPU's matrix unit, whatever the element size. */
    private static final int BLOCK_ROWS = 16;

    private final Format format;
    private final long[] shape;

    /** How many of the first dimensions count batches. */
    private final int batchRank;

    private final long[] storageShape;
    private final long storageElements;
    private final long logicalElements;
    private final int c0;
    private final Mapping mapping;

    /** Works out the placement on demand, so that a tensor that is never cast pays nothing for it. */
    private interface Mapping {
        Placement placement();
    }

    private StorageLayout(Format format, long[] shape, int batchRank, long[] storageShape, int c0, Mapping mapping) {
        this.format = format;
        this.shape = shape;
        this.batchRank = batchRank;
        this.storageShape = storageShape;
        this.storageElements = Shapes.elements(storageShape);
        this.logicalElements = Shapes.elements(shape);
        this.c0 = c0;
        this.mapping = mapping;
    }

    /** Returns whether a tensor of this rank can be cast to the format, even if it then stays {@link Format#ND}. */
    public static boolean accepts(Format format, int rank) {
        if (rank < 0) return false;
        if (!format.isInternal()) return true;
        return switch (format.base()) {
            case NCHW -> rank <= 4;
            case NCDHW -> rank == 5;
            default -> true;
        };
    }

    /**
     * Lays out a tensor of this logical shape.
     *
     * @throws IllegalArgumentException if the format cannot hold the rank, or the storage's size in bytes overflows
     */
    public static StorageLayout of(Format format, long[] shape, int elementSize) {
        Shapes.checkElementSize(elementSize);
        if (Shapes.hasNegative(shape)) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has a negative size");
        }
        if (!accepts(format, shape.length)) {
            throw new IllegalArgumentException("%s needs a tensor of rank %s, but shape %s has rank %s"
                    .formatted(
                            format,
                            format.base() == Format.NCHW ? "4 or less" : "5",
                            Arrays.toString(shape),
                            shape.length));
        }
        try {
            StorageLayout layout = arrange(format, shape.clone(), c0(format, elementSize));
            var _ = Math.multiplyExact(layout.storageElements, elementSize);
            return layout;
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException(
                    "the size in bytes of shape %s in %s, with %s-byte elements, overflows"
                            .formatted(Arrays.toString(shape), format, elementSize),
                    e);
        }
    }

    /**
     * Returns the format that the cast yields. It is {@link Format#ND} if the tensor has too few dimensions for the
     * requested blocked format.
     */
    public Format format() {
        return format;
    }

    public long[] storageShape() {
        return storageShape.clone();
    }

    /** Returns the number of slots in the storage, padding included. */
    public long storageElements() {
        return storageElements;
    }

    /** Returns the width of a block, or 0 if the format has none. */
    public int c0() {
        return c0;
    }

    /** Returns whether the storage has slots that hold no logical element. They must be zero. */
    public boolean isPadded() {
        return storageElements != logicalElements;
    }

    /** Returns the copies that move a dense row-major tensor into the storage. They leave the padding alone. */
    public List<StridedCopy> copies() {
        long[] unit = {1};
        return locate(new StridedCopy(new long[] {logicalElements}, unit, 0, unit, 0), Integer.MAX_VALUE);
    }

    /**
     * Takes a copy whose target counts logical elements in row-major order, and returns the copies that move the same
     * elements to their slots, and touch no other. It stops, with the work undone, once it has more than {@code limit}.
     */
    public List<StridedCopy> locate(StridedCopy copy, int limit) {
        return copy.elements() == 0 ? List.of() : mapping.placement().locate(copy, limit);
    }

    /**
     * Returns the logical elements of a batch, which is at least 1. A batch is the least part of a tensor that has a
     * range of slots to itself, such as one matrix in {@link Format#FRACTAL_NZ}.
     */
    public long batchElements() {
        return logicalElements == 0 ? 1 : logicalElements / batches();
    }

    /** Returns the slots of a batch, padding included. */
    public long batchSlots() {
        return logicalElements == 0 ? 1 : storageElements / batches();
    }

    /** Returns the shape of a tensor in this format that has so many of these batches. */
    public long[] shapeOfBatches(long count) {
        long[] sizes = shape.clone();
        Arrays.fill(sizes, 0, batchRank, 1);
        if (batchRank > 0) sizes[0] = count;
        return sizes;
    }

    /** Returns whether a batch has the same elements in the same slots in both. Neither tensor is empty. */
    public boolean hasBatchesLike(StorageLayout other) {
        return mapping.placement().hasBatchesLike(other.mapping.placement());
    }

    private long batches() {
        long batches = 1;
        for (int dim = 0; dim < batchRank; dim++) batches *= shape[dim];
        return batches;
    }

    private static int c0(Format format, int elementSize) {
        return switch (format) {
            case FRACTAL_NZ_C0_2 -> 2;
            case FRACTAL_NZ_C0_4 -> 4;
            case FRACTAL_NZ_C0_8 -> 8;
            case FRACTAL_NZ_C0_16 -> 16;
            case FRACTAL_NZ_C0_32 -> 32;
            default -> elementSize == 1 ? 32 : 16;
        };
    }

    private static StorageLayout arrange(Format format, long[] shape, int c0) {
        return switch (format) {
            case ND, NCHW, NHWC, NCDHW -> rowMajor(format, shape);
            case FRACTAL_NZ, FRACTAL_NZ_C0_2, FRACTAL_NZ_C0_4, FRACTAL_NZ_C0_8, FRACTAL_NZ_C0_16, FRACTAL_NZ_C0_32 ->
                shape.length < 2 ? rowMajor(Format.ND, shape) : strips(format, shape, c0);
            case NC1HWC0 -> shape.length == 0 ? rowMajor(Format.ND, shape) : activations(format, shape, c0);
            case FRACTAL_Z -> shape.length == 0 ? rowMajor(Format.ND, shape) : weights(format, shape, c0);
            case NDC1HWC0 -> activations(format, shape, c0);
            case FRACTAL_Z_3D -> weights(format, shape, c0);
            case NDHWC -> channelsLast(shape);
        };
    }

    private static StorageLayout rowMajor(Format format, long[] shape) {
        return new StorageLayout(
                format,
                shape,
                shape.length,
                shape,
                0,
                () -> new Placement(new long[] {Shapes.elements(shape)}, new long[] {1}, -1, 0));
    }

    /** Stored as {@code [batch, strip, padded row, C0]}. */
    private static StorageLayout strips(Format format, long[] shape, int c0) {
        int batchRank = shape.length - 2;
        long rows = shape[batchRank];
        long columns = shape[batchRank + 1];
        long strips = Math.ceilDiv(columns, c0);
        long rowBlocks = Math.ceilDiv(rows, BLOCK_ROWS);
        long[] storage = Arrays.copyOf(shape, batchRank + 4);
        System.arraycopy(new long[] {strips, rowBlocks, BLOCK_ROWS, c0}, 0, storage, batchRank, 4);
        return new StorageLayout(format, shape, batchRank, storage, c0, () -> {
            long batches = Shapes.elements(Arrays.copyOf(shape, batchRank));
            long[] s = Shapes.rowMajorStrides(batches, strips, rowBlocks * BLOCK_ROWS, c0);
            return new Placement(new long[] {batches, rows, columns}, new long[] {s[0], s[2], s[1]}, 2, c0);
        });
    }

    /** Stored as {@code [N, D, C1, H, W, C0]}. */
    private static StorageLayout activations(Format format, long[] shape, int c0) {
        var t = Ncdhw.of(shape);
        long c1 = Math.ceilDiv(t.c, c0);
        long[] withDepth = {t.n, t.d, c1, t.h, t.w, c0};
        long[] storage = format == Format.NDC1HWC0 ? withDepth : new long[] {t.n, c1, t.h, t.w, c0};
        return new StorageLayout(format, shape, shape.length < 4 ? 0 : 1, storage, c0, () -> {
            long[] s = Shapes.rowMajorStrides(withDepth);
            return new Placement(t.shape(), new long[] {s[0], s[2], s[1], s[3], s[4]}, 1, c0);
        });
    }

    /** Stored as {@code [D, C1, H, W, padded N, C0]}, all of which is one batch. */
    private static StorageLayout weights(Format format, long[] shape, int c0) {
        var t = Ncdhw.of(shape);
        long c1 = Math.ceilDiv(t.c, c0);
        long n1 = Math.ceilDiv(t.n, BLOCK_ROWS);
        long[] storage = {Shapes.elements(t.d, c1, t.h, t.w), n1, BLOCK_ROWS, c0};
        return new StorageLayout(format, shape, 0, storage, c0, () -> {
            long[] s = Shapes.rowMajorStrides(1, t.d, c1, t.h, t.w, n1 * BLOCK_ROWS, c0);
            return new Placement(
                    new long[] {1, t.n, t.c, t.d, t.h, t.w}, new long[] {s[0], s[5], s[2], s[1], s[3], s[4]}, 2, c0);
        });
    }

    private static StorageLayout channelsLast(long[] shape) {
        var t = Ncdhw.of(shape);
        long[] storage = {t.n, t.d, t.h, t.w, t.c};
        return new StorageLayout(Format.NDHWC, shape, 1, storage, 0, () -> {
            long[] s = Shapes.rowMajorStrides(storage);
            return new Placement(shape, new long[] {s[0], s[4], s[1], s[2], s[3]}, -1, 0);
        });
    }

    /** The sizes of a 5-D tensor. The 4-D formats are treated as their 5-D counterparts with a depth of 1. */
    private record Ncdhw(long n, long c, long d, long h, long w) {
        /** Widens ranks 1 to 3 as torch_npu does: their first dimension counts as the channels. */
        static Ncdhw of(long[] s) {
            return switch (s.length) {
                case 1 -> new Ncdhw(1, s[0], 1, 1, 1);
                case 2 -> new Ncdhw(1, s[0], 1, s[1], 1);
                case 3 -> new Ncdhw(1, s[0], 1, s[1], s[2]);
                case 4 -> new Ncdhw(s[0], s[1], 1, s[2], s[3]);
                default -> new Ncdhw(s[0], s[1], s[2], s[3], s[4]);
            };
        }

        long[] shape() {
            return new long[] {n, c, d, h, w};
        }
    }
}
