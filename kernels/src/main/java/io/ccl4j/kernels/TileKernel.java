package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;

/** The two innermost loops of a {@link PlaneCopy}. */
interface TileKernel {
    /**
     * Copies {@code lines} lines of {@code count} runs each. {@code along} has the strides from one run to the next,
     * and {@code across} those from one line to the next. A run has {@code width} bytes.
     * Offsets are in bytes, and need not be aligned.
     */
    void move(
            MemorySegment source,
            long from,
            MemorySegment target,
            long to,
            Axis along,
            int count,
            Axis across,
            long lines,
            int width);
}
