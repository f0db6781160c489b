package io.ccl4j.mesh.internal;

/** The contiguous range of a sharded dimension that one rank holds. */
public record Chunk(long start, long length) {
    /** All chunks have the rounded-up length until the dimension is used up: 5 in 4 parts is 2, 2, 1 and 0. */
    public static Chunk of(long total, int parts, int index) {
        long full = Math.ceilDiv(total, parts);
        long start = full == 0 || index > total / full ? total : full * index;
        return new Chunk(start, Math.min(full, total - start));
    }
}
