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
}
