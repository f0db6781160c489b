package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * What one clone of a kernel may take for granted.
 *
 * @param fixedWidth the width of every run, or 0 where any will do
 */
record Specialization(Class<? extends MemorySegment> source, Class<? extends MemorySegment> target, int fixedWidth) {
    private static final Specialization NONE = new Specialization(MemorySegment.class, MemorySegment.class, 0);

    /** Returns the specialty that a kernel class was defined with. An original has none, and takes anything. */
    static Specialization of(MethodHandles.Lookup kernel) {
        return Clones.constants(kernel, Specialization.class).orElse(NONE);
    }

    /** Returns the width given, as a constant where it is fixed. */
    int width(int width) {
        return fixedWidth == 0 ? width : fixedWidth;
    }
}
