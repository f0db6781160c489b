package io.ccl4j.internal.mapped;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The unused offsets of a heap. It hands out the first range that fits, and joins neighbours that come back. */
final class FreeRanges {
    private final NavigableMap<Long, Long> endByStart = new TreeMap<>();

    /** Returns null if no range is large enough. */
    @Nullable
    Range take(long bytes) {
        for (Map.Entry<Long, Long> free : endByStart.entrySet()) {
            long start = free.getKey();
            long end = free.getValue();
            if (end - start < bytes) continue;
            endByStart.remove(start);
            if (start + bytes < end) endByStart.put(start + bytes, end);
            return new Range(start, start + bytes);
        }
        return null;
    }

    void add(Range range) {
        Map.Entry<Long, Long> before = endByStart.lowerEntry(range.start());
        Long endOfNext = endByStart.remove(range.end());
        endByStart.put(
                before != null && before.getValue() == range.start() ? before.getKey() : range.start(),
                endOfNext != null ? endOfNext : range.end());
    }
}
