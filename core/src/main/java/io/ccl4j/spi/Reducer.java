package io.ccl4j.spi;

import java.lang.foreign.MemorySegment;
import java.util.List;

/** One reduction of one element type, in host memory. Any number of threads may use it at once. */
public interface Reducer {
    /**
     * Combines the inputs element by element, strictly in list order, so that every process gets the same bits.
     *
     * <p>This is the whole reduction: it scales, divides and rounds. So a result is not a partial sum to fold again.
     *
     * @param out where the result goes: exactly one of the inputs, or memory that overlaps none of them
     * @param inputs one or more segments of the size of {@code out}, native or heap, at any alignment
     */
    void fold(MemorySegment out, List<MemorySegment> inputs);

    /**
     * Returns whether the reduction can be split into steps with {@link #accumulate}. If it cannot, a caller must bring
     * all the inputs together and {@link #fold} them. The reducers that ccl4j hands to a backend all can.
     */
    default boolean canAccumulate() {
        return false;
    }

    /**
     * Returns the size of the partial results for inputs of this many bytes. It is proportional to that number, and may
     * be larger: the partial sums of bfloat16 values are float32 values.
     *
     * @throws UnsupportedOperationException unless {@link #canAccumulate}
     */
    default long partialBytes(long bytes) {
        throw new UnsupportedOperationException("this reducer can only fold all of its inputs at once");
    }

    /**
     * Adds one input to a reduction. The steps from index 1 to {@code count - 1} give the bits that {@link #fold} gives,
     * and each may run in another process. The segments are native or heap, at any alignment.
     *
     * @param out gets the result if this is the last input, and otherwise partial results. It is exactly {@code before}
     *     or {@code input}, which takes equal sizes, or memory that overlaps neither.
     * @param before input 0 if {@code index} is 1, and otherwise the partial results of the step before
     * @param index the place of {@code input} among the inputs, from 1 to {@code count - 1}
     * @param count the number of inputs in the whole reduction
     * @throws UnsupportedOperationException unless {@link #canAccumulate}
     */
    default void accumulate(MemorySegment out, MemorySegment before, MemorySegment input, int index, int count) {
        throw new UnsupportedOperationException("this reducer can only fold all of its inputs at once");
    }
}
