package io.ccl4j.internal.reduce;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** The inputs or the outputs of a fold, each a segment and an offset in it. Refilling the list makes no garbage. */
public final class Operands {
    MemorySegment[] segments = new MemorySegment[2];
    long[] offsets = new long[2];
    int count;

    /** Appends the memory that starts at this offset in the segment. */
    public void add(MemorySegment segment, long offset) {
        if (count == segments.length) {
            segments = Arrays.copyOf(segments, 2 * count);
            offsets = Arrays.copyOf(offsets, 2 * count);
        }
        segments[count] = segment;
        offsets[count++] = offset;
    }

    /** Empties the list, and lets go of its segments. */
    public void clear() {
        while (count > 0) segments[--count] = MemorySegment.NULL;
    }
}
