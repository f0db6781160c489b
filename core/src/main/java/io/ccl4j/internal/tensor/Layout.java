package io.ccl4j.internal.tensor;

import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;

/** Where a tensor's elements lie in its storage's logical row-major order. Immutable: its arrays are never written. */
public final class Layout {
    private final long[] shape;
    private final long[] strides;
    private final long offset;
    private final long numel;
    private final boolean contiguous;

    private Layout(long[] shape, long[] strides, long offset) {
        this.shape = shape;
        this.strides = strides;
        this.offset = offset;
        long count = 1;
        boolean inOrder = true;
        for (int d = shape.length - 1; d >= 0; d--) {
            inOrder &= shape[d] == 1 || strides[d] == count;
            count *= shape[d];
        }
        this.numel = count;
        this.contiguous = inOrder || count == 0;
    }

    /** The row-major layout of a shape, which is checked to fit in memory with elements of this size. */
    public static Layout dense(long[] shape, int elementSize) {
        long[] sizes = shape.clone();
        long[] strides = new long[sizes.length];
        long stride = 1;
        for (int d = sizes.length - 1; d >= 0; d--) {
            if (sizes[d] < 0) {
                throw new IllegalArgumentException("shape " + Arrays.toString(sizes) + " has a negative size");
            }
            strides[d] = stride;
            if (sizes[d] > Long.MAX_VALUE / elementSize / stride) {
                throw new IllegalArgumentException(
                        "shape " + Arrays.toString(sizes) + " overflows: its size in bytes does not fit in a long");
            }
            stride *= Math.max(sizes[d], 1);
        }
        return new Layout(sizes, strides, 0);
    }

    /** A layout that a peer describes. It is checked to show no element twice, and to fit in memory. */
    public static Layout strided(long[] shape, long[] strides, long offset, int elementSize) {
        var layout = new Layout(dense(shape, elementSize).shape, strides.clone(), offset);
        Layout ordered = layout.inStorageOrder();
        long room = Long.MAX_VALUE / elementSize - offset;
        boolean valid = offset >= 0 && room > 0;
        long span = 1;
        for (int d = shape.length - 1; d >= 0 && valid; d--) {
            long stride = ordered.strides[d];
            long steps = layout.numel == 0 ? 0 : ordered.shape[d] - 1;
            valid = stride >= 0 && (steps == 0 || (stride >= span && steps <= (room - span) / stride));
            span += steps * stride;
        }
        if (valid) return layout;
        throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " cannot have strides "
                + Arrays.toString(strides) + " and offset " + offset);
    }

    /** A layout that shows a storage's first element at every index. */
    static Layout repeated(long[] shape) {
        return new Layout(shape, new long[shape.length], 0);
    }

    public long[] shape() {
        return shape;
    }

    public long size(int dim) {
        return shape[dimension(dim)];
    }

    public long[] strides() {
        return strides;
    }

    public long offset() {
        return offset;
    }

    public long numel() {
        return numel;
    }

    public boolean isContiguous() {
        return contiguous;
    }

    /** How many elements lie from the first to the last, both included. */
    public long span() {
        if (numel == 0) return 0;
        long span = 1;
        for (int d = 0; d < shape.length; d++) span += (shape[d] - 1) * strides[d];
        return span;
    }

    /** The same elements, with the dimensions by falling stride. */
    public Layout inStorageOrder() {
        int[] order = byFallingStride();
        return new Layout(
                Arrays.stream(order).mapToLong(d -> shape[d]).toArray(),
                Arrays.stream(order).mapToLong(d -> strides[d]).toArray(),
                offset);
    }

    int[] byFallingStride() {
        return IntStream.range(0, shape.length)
                .boxed()
                .sorted(Comparator.comparingLong(d -> -strides[d]))
                .mapToInt(d -> d)
                .toArray();
    }

    /** The same shape with its dimensions in the same order in the storage, but with no gaps and no offset. */
    Layout withoutGaps() {
        return withoutGaps(shape);
    }

    /** Like {@link #withoutGaps()}, with other sizes. */
    Layout withoutGaps(long[] sizes) {
        int[] order = byFallingStride();
        long[] packed = new long[order.length];
        long stride = 1;
        for (int i = order.length - 1; i >= 0; stride *= sizes[order[i--]]) packed[order[i]] = stride;
        return new Layout(sizes, packed, 0);
    }

    /** Whether a layout of the same shape has its elements equally far apart. */
    boolean hasStridesOf(Layout other) {
        for (int d = 0; d < shape.length; d++) {
            if (shape[d] > 1 && strides[d] != other.strides[d]) return false;
        }
        return true;
    }

    public Layout at(long newOffset) {
        return new Layout(shape, strides, newOffset);
    }

    public Layout narrow(int dim, long start, long length) {
        int d = dimension(dim);
        long first = start < 0 ? start + shape[d] : start;
        if (first < 0 || length < 0 || length > shape[d] - first) {
            throw new IllegalArgumentException("cannot take " + length + " elements from index " + start
                    + " of dimension " + dim + " in shape " + Arrays.toString(shape));
        }
        long[] sizes = shape.clone();
        sizes[d] = length;
        return new Layout(sizes, strides, offset + first * strides[d]);
    }

    public Layout select(int dim, long index) {
        int d = dimension(dim);
        if (index < -shape[d] || index >= shape[d]) {
            throw new IllegalArgumentException(
                    "index " + index + " is outside dimension " + dim + " of shape " + Arrays.toString(shape));
        }
        return new Layout(without(shape, d), without(strides, d), offset + Math.floorMod(index, shape[d]) * strides[d]);
    }

    public Layout transpose(int a, int b) {
        int first = dimension(a);
        int second = dimension(b);
        return new Layout(swapped(shape, first, second), swapped(strides, first, second), offset);
    }

    /** The same elements in another shape, of which one size may be -1. */
    public Layout view(long[] newShape) {
        long[] sizes = newShape.clone();
        for (int d = 0; d < sizes.length; d++) {
            if (sizes[d] != -1) continue;
            sizes[d] = 1;
            long known = dense(sizes, 1).numel;
            sizes[d] = known == 0 ? -1 : numel / known;
            break;
        }
        Layout result = dense(sizes, 1);
        if (result.numel != numel) {
            throw new IllegalArgumentException(
                    "shape " + Arrays.toString(shape) + " cannot be viewed as " + Arrays.toString(newShape));
        }
        if (!contiguous) throw new IllegalArgumentException("view needs a contiguous tensor; call copy() first");
        return result.at(offset);
    }

    int dimension(int dim) {
        if (dim < -shape.length || dim >= shape.length) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has no dimension " + dim);
        }
        return Math.floorMod(dim, shape.length);
    }

    private static long[] without(long[] values, int index) {
        long[] result = Arrays.copyOf(values, values.length - 1);
        System.arraycopy(values, index + 1, result, index, result.length - index);
        return result;
    }

    private static long[] swapped(long[] values, int a, int b) {
        long[] result = values.clone();
        result[a] = values[b];
        result[b] = values[a];
        return result;
    }
}
