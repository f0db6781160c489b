package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;

/** The two innermost loops of a host copy. {@link TileKernels} clones its implementations, so they keep no state. */
interface TileKernel {
    /**
     * Moves {@code lines} lines, which lie {@code across} from each other. Each has {@code count} runs {@code along}
     * it, of {@code width} bytes, a power of two. Offsets are in bytes, unaligned.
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
