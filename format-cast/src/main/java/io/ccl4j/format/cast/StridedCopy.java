package io.ccl4j.format.cast;

import java.util.Arrays;

/**
 * A copy between two strided views of the same sizes: element {@code i} moves from {@code sourceOffset + i ·
 * sourceStrides} to {@code targetOffset + i · targetStrides}. All figures count elements and none is negative. A source
 * stride of 0 repeats a value.
 */
public final class StridedCopy {
    private final long[] sizes;
    private final long[] sourceStrides;
    private final long sourceOffset;
    private final long[] targetStrides;
    private final long targetOffset;
    private final long elements;

    public StridedCopy(long[] sizes, long[] sourceStrides, long sourceOffset, long[] targetStrides, long targetOffset) {
        this.sizes = sizes.clone();
        this.sourceStrides = sourceStrides.clone();
        this.sourceOffset = sourceOffset;
        this.targetStrides = targetStrides.clone();
        this.targetOffset = targetOffset;
        if (sourceStrides.length != sizes.length || targetStrides.length != sizes.length) {
            throw new IllegalArgumentException("a copy needs one stride per dimension on each side: " + this);
        }
        if (Shapes.hasNegative(sizes)
                || Shapes.hasNegative(sourceStrides)
                || Shapes.hasNegative(targetStrides)
                || sourceOffset < 0
                || targetOffset < 0) {
            throw new IllegalArgumentException("sizes, strides and offsets must not be negative: " + this);
        }
        try {
            elements = Shapes.elements(sizes);
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException("the number of elements overflows: " + this, e);
        }
    }

    public long[] sizes() {
        return sizes.clone();
    }

    public long[] sourceStrides() {
        return sourceStrides.clone();
    }

    public long sourceOffset() {
        return sourceOffset;
    }

    public long[] targetStrides() {
        return targetStrides.clone();
    }

    public long targetOffset() {
        return targetOffset;
    }

    /** Returns the number of elements moved. */
    public long elements() {
        return elements;
    }

    /** Returns the copy that moves the same elements back. */
    public StridedCopy reversed() {
        return new StridedCopy(sizes, targetStrides, targetOffset, sourceStrides, sourceOffset);
    }

    /** Returns the part of the copy that has {@code length} indices of one dimension. */
    public StridedCopy narrowed(int dim, long start, long length) {
        long[] part = sizes.clone();
        part[dim] = length;
        return new StridedCopy(
                part,
                sourceStrides,
                sourceOffset + start * sourceStrides[dim],
                targetStrides,
                targetOffset + start * targetStrides[dim]);
    }

    /** Returns the same copy, with a dimension cut into equal parts that a new last dimension counts. */
    StridedCopy folded(int dim, long length) {
        long[] parts = append(sizes, sizes[dim] / length);
        parts[dim] = length;
        return new StridedCopy(
                parts,
                append(sourceStrides, length * sourceStrides[dim]),
                sourceOffset,
                append(targetStrides, length * targetStrides[dim]),
                targetOffset);
    }

    private static long[] append(long[] values, long last) {
        long[] longer = Arrays.copyOf(values, values.length + 1);
        longer[values.length] = last;
        return longer;
    }

    /**
     * Returns the same copy in the fewest dimensions, at least one, ordered by descending target stride. A copy of one
     * element or none comes back with strides of 1.
     */
    public StridedCopy simplified() {
        if (elements <= 1) {
            return new StridedCopy(new long[] {elements}, new long[] {1}, sourceOffset, new long[] {1}, targetOffset);
        }
        long[] merged = new long[sizes.length];
        long[] from = new long[sizes.length];
        long[] to = new long[sizes.length];
        int last = -1;
        for (int dim : byDescendingTargetStride()) {
            if (sizes[dim] == 1) continue;
            if (last >= 0
                    && from[last] == sourceStrides[dim] * sizes[dim]
                    && to[last] == targetStrides[dim] * sizes[dim]) {
                merged[last] *= sizes[dim];
            } else {
                merged[++last] = sizes[dim];
            }
            from[last] = sourceStrides[dim];
            to[last] = targetStrides[dim];
        }
        int rank = last + 1;
        return new StridedCopy(
                Arrays.copyOf(merged, rank),
                Arrays.copyOf(from, rank),
                sourceOffset,
                Arrays.copyOf(to, rank),
                targetOffset);
    }

    /** Returns whether a copy that is not empty stays inside a source and a target of so many elements. */
    boolean fits(long sourceElements, long targetElements) {
        return fits(sourceStrides, sourceOffset, sourceElements) && fits(targetStrides, targetOffset, targetElements);
    }

    private boolean fits(long[] strides, long offset, long capacity) {
        long room = capacity - 1 - offset;
        for (int dim = 0; dim < sizes.length && room >= 0; dim++) {
            if (strides[dim] > 0 && sizes[dim] - 1 > room / strides[dim]) return false;
            room -= (sizes[dim] - 1) * strides[dim];
        }
        return room >= 0;
    }

    /** This is an insertion sort, because there are few dimensions and every operation that packs a tensor calls it. */
    private int[] byDescendingTargetStride() {
        int[] order = new int[sizes.length];
        for (int dim = 0; dim < order.length; dim++) {
            int at = dim;
            for (; at > 0 && targetStrides[order[at - 1]] < targetStrides[dim]; at--) order[at] = order[at - 1];
            order[at] = dim;
        }
        return order;
    }

    @Override
    public String toString() {
        return "sizes %s from strides %s at %s to strides %s at %s"
                .formatted(
                        Arrays.toString(sizes),
                        Arrays.toString(sourceStrides),
                        sourceOffset,
                        Arrays.toString(targetStrides),
                        targetOffset);
    }
}
