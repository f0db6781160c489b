package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;

/** The innermost loop of a host copy. {@link Kernels} clones its implementations, so they keep no state. */
interface LineKernel {
    /** Moves {@code count} runs of {@code width} bytes, a power of two. Offsets and steps are in bytes, unaligned. */
    void move(
            MemorySegment source,
            long from,
            long fromStep,
            MemorySegment target,
            long to,
            long toStep,
            int count,
            int width);
}
