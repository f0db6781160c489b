package io.ccl4j.internal.reduce;

import java.lang.foreign.MemorySegment;

/**
 * The loop of a reduction. {@link Kernels} clones its implementations, so they keep no state.
 *
 * <p>An element is read from every input before it is written, so the output may be any of them. Kernels branch on enums
 * with {@code ==}: the JIT compiler folds that for a constant, but not the table behind a {@code switch}.
 */
interface Kernel {
    /**
     * Casting to this class settles a segment's virtual calls at compile time. Otherwise they depend on what segments
     * the rest of the JVM has used, and a mix makes each access many times slower.
     */
    Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

    /**
     * Folds native segments from byte {@code from} toward {@code to}, and returns where it stopped.
     *
     * @param factor the bits of the factor, in the accumulator's type
     */
    long fold(Recipe recipe, long factor, MemorySegment out, MemorySegment[] inputs, long from, long to);
}
