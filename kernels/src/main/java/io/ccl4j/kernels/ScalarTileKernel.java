package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/** Moves runs whose width is a power of two. Only integers are loaded, so every NaN keeps its bits. {@link TileTwins} clones this class, so it keeps no state. */
final class ScalarTileKernel implements TileKernel {
    private static final Specialization SPECIALIZATION = Specialization.of(MethodHandles.lookup());

    @Override
    public void move(
            MemorySegment source,
            long from,
            MemorySegment target,
            long to,
            Axis along,
            int count,
            Axis across,
            long lines,
            int width) {
        for (long j = 0; j < lines; j++, from += across.from(), to += across.to()) {
            moveLine(source, from, along.from(), target, to, along.to(), count, width);
        }
    }

    private static void moveLine(
            MemorySegment source,
            long from,
            long fromStep,
            MemorySegment target,
            long to,
            long toStep,
            int count,
            int width) {
        source = SPECIALIZATION.source().cast(source);
        target = SPECIALIZATION.target().cast(target);
        switch (SPECIALIZATION.width(width)) {
            case Byte.BYTES -> {
                for (int i = 0; i < count; i++) {
                    target.set(JAVA_BYTE, to + i * toStep, source.get(JAVA_BYTE, from + i * fromStep));
                }
            }
            case Short.BYTES -> {
                for (int i = 0; i < count; i++) {
                    target.set(
                            JAVA_SHORT_UNALIGNED,
                            to + i * toStep,
                            source.get(JAVA_SHORT_UNALIGNED, from + i * fromStep));
                }
            }
            case Integer.BYTES -> {
                for (int i = 0; i < count; i++) {
                    target.set(
                            JAVA_INT_UNALIGNED, to + i * toStep, source.get(JAVA_INT_UNALIGNED, from + i * fromStep));
                }
            }
            default -> {
                for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                    for (int at = 0; at < SPECIALIZATION.width(width); at += Long.BYTES) {
                        target.set(JAVA_LONG_UNALIGNED, to + at, source.get(JAVA_LONG_UNALIGNED, from + at));
                    }
                }
            }
        }
    }
}
