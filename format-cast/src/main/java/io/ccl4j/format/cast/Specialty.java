package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * What one clone of a kernel may take for granted.
 *
 * @param fixedWidth the width of every run, or 0 where any will do
 */
record Specialty(Class<? extends MemorySegment> source, Class<? extends MemorySegment> target, int fixedWidth) {
    private static final Specialty NONE = new Specialty(MemorySegment.class, MemorySegment.class, 0);

    /** Returns the specialty that a kernel class was defined with. An original has none, and takes anything. */
    static Specialty of(MethodHandles.Lookup kernel) {
        return Clones.constants(kernel, Specialty.class).orElse(NONE);
    }

    /** Returns the width given, as a constant where it is fixed. */
    int width(int width) {
        return fixedWidth == 0 ? width : fixedWidth;
    }
}
