package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * The segment classes and the run width that one clone of a kernel is compiled for.
 *
 * @param fixedWidth the width of every run, or 0 if the kernel takes any width
 */
record Specialization(Class<? extends MemorySegment> source, Class<? extends MemorySegment> target, int fixedWidth) {
    private static final Specialization NONE = new Specialization(MemorySegment.class, MemorySegment.class, 0);

    /**
     * Returns the specialization that a kernel class was defined with. The generic class has none, and takes any
     * segments and width.
     */
    static Specialization of(MethodHandles.Lookup kernel) {
        return Clones.constants(kernel, Specialization.class).orElse(NONE);
    }

    /**
     * Returns the fixed width if there is one, which the JIT compiler treats as a constant, and otherwise the argument.
     */
    int width(int width) {
        return fixedWidth == 0 ? width : fixedWidth;
    }
}
