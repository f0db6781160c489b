package io.ccl4j.format.cast;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** Moves runs without the Vector API. Only integers are loaded, so every NaN keeps its bits. */
final class ScalarKernel implements LineKernel {
    @Override
    public void move(
            MemorySegment source,
            long from,
            long fromStep,
            MemorySegment target,
            long to,
            long toStep,
            int count,
            long width) {
        if (width == Byte.BYTES) {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                target.set(JAVA_BYTE, to, source.get(JAVA_BYTE, from));
            }
        } else if (width == Short.BYTES) {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                target.set(JAVA_SHORT_UNALIGNED, to, source.get(JAVA_SHORT_UNALIGNED, from));
            }
        } else if (width == Integer.BYTES) {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                target.set(JAVA_INT_UNALIGNED, to, source.get(JAVA_INT_UNALIGNED, from));
            }
        } else if (width == Long.BYTES) {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                target.set(JAVA_LONG_UNALIGNED, to, source.get(JAVA_LONG_UNALIGNED, from));
            }
        } else {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                MemorySegment.copy(source, from, target, to, width);
            }
        }
    }
}
