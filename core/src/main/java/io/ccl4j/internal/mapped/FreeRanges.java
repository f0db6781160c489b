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
        Map.Entry<Long, Long> free = endByStart.firstEntry();
        while (free != null && free.getValue() - free.getKey() < bytes) free = endByStart.higherEntry(free.getKey());
        if (free == null) return null;
        var taken = new Range(free.getKey(), free.getKey() + bytes);
        endByStart.remove(taken.start());
        if (taken.end() < free.getValue()) endByStart.put(taken.end(), free.getValue());
        return taken;
    }

    void add(Range range) {
        Map.Entry<Long, Long> before = endByStart.lowerEntry(range.start());
        Long endOfNext = endByStart.remove(range.end());
        endByStart.put(
                before != null && before.getValue() == range.start() ? before.getKey() : range.start(),
                endOfNext != null ? endOfNext : range.end());
    }
}
