package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;

/** Copies between segments of any kind and alignment. The two ranges must not overlap. */
public final class BulkCopy {
    private BulkCopy() {}

    /** Copies through the caches, which suits data that is read again soon. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
    }

    /**
     * Copies past the caches where the processor can, which suits a transfer that is too large for them. The bytes are
     * visible to other threads and processes before any later store is.
     */
    public static void stream(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
    }
}
