package io.ccl4j.cpu;

import java.lang.foreign.MemorySegment;
import java.util.List;

/** The ways in which the algorithms measure and cut buffers. */
final class Buffers {
    static final MemorySegment EMPTY = MemorySegment.ofArray(new byte[0]);

    private Buffers() {}

    /** Chunk number {@code index} of a buffer that is cut every {@code bytes}. A chunk beyond the end is empty. */
    static MemorySegment chunk(MemorySegment buffer, long index, long bytes) {
        long start = Math.min(index * bytes, buffer.byteSize());
        return buffer.asSlice(start, Math.min(bytes, buffer.byteSize() - start));
    }

    static long totalBytes(List<MemorySegment> buffers) {
        long total = 0;
        for (MemorySegment buffer : buffers) total += buffer.byteSize();
        return total;
    }

    static long largestBytes(List<MemorySegment> buffers) {
        long largest = 0;
        for (MemorySegment buffer : buffers) largest = Math.max(largest, buffer.byteSize());
        return largest;
    }
}
