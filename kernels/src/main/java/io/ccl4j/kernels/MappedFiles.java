package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Tells which memory is a mapped file. If a file is cut short or its disk is full, Java throws an error, whereas C would
 * end the JVM. So the twins work on files.
 */
public final class MappedFiles {
    /** Covers all the noted files of one arena. Other memory that lies between them is only slower for it. */
    private record Span(MemorySegment.Scope scope, long start, long end) {}

    private static volatile List<Span> noted = List.of();

    private MappedFiles() {}

    /** Keeps a file known, until its arena closes, in segments that are made from its address. */
    public static synchronized void note(MemorySegment file) {
        long start = file.address();
        long end = start + file.byteSize();
        List<Span> spans = new ArrayList<>();
        for (Span span : noted) {
            if (span.scope.equals(file.scope())) {
                start = Math.min(start, span.start);
                end = Math.max(end, span.end);
            } else if (span.scope.isAlive()) {
                spans.add(span);
            }
        }
        spans.add(new Span(file.scope(), start, end));
        noted = List.copyOf(spans);
    }

    public static boolean contain(MemorySegment memory) {
        List<Span> spans = noted;
        for (int i = 0; i < spans.size() && memory.isNative(); i++) {
            Span span = spans.get(i);
            if (span.start <= memory.address() && memory.address() < span.end && span.scope.isAlive()) return true;
        }
        return memory.isMapped();
    }
}
