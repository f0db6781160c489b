package io.ccl4j.format.cast;

/** One dimension of a host copy, with its strides in bytes. */
record Axis(long size, long from, long to) {
    static final Axis NONE = new Axis(1, 0, 0);

    long longerStride() {
        return Math.max(from, to);
    }
}
