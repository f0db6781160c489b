package io.ccl4j.kernels;

/** One dimension of a copy, with its strides in the source and in the target. They count bytes. */
public record Axis(long size, long from, long to) {
    public static final Axis NONE = new Axis(1, 0, 0);

    public Axis {
        if (size < 1 || from < 0 || to < 0) {
            throw new IllegalArgumentException("an axis has a positive size, and no negative stride");
        }
    }

    public long longerStride() {
        return Math.max(from, to);
    }
}
