package io.ccl4j.internal.mapped;

import java.lang.foreign.MemorySegment;

/** The offsets from {@code start} up to {@code end}. */
record Range(long start, long end) {
    boolean overlaps(long otherStart, long otherEnd) {
        return start < otherEnd && otherStart < end;
    }

    MemorySegment of(MemorySegment memory) {
        return memory.asSlice(start, end - start);
    }
}
