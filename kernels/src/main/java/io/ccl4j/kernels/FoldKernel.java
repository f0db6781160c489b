package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;

/**
 * One {@link Pass} of a reduction, in Java. {@link FoldTwin} clones its implementations, so they keep no state.
 *
 * <p>Kernels branch on enums with {@code ==}: the JIT compiler folds that for a constant, but not the table behind a
 * {@code switch}. They count in a {@code long}, since only then does it move the bounds checks out of the loop.
 */
interface FoldKernel {
    /**
     * Casting to this class settles a segment's virtual calls at compile time. Otherwise they depend on what segments
     * the rest of the JVM has used, and a mix makes each access many times slower.
     */
    Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

    /**
     * Combines the elements. The segments are native, and each comes with the byte offset of its first element.
     *
     * @param factor the bits of the factor, in the accumulator's type
     * @param count the number of inputs in the whole reduction
     */
    void fold(
            FoldSpec spec,
            long factor,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            int elements);
}
