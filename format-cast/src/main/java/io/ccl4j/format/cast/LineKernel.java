package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;

/** The innermost loop of a host copy. */
interface LineKernel {
    /** Moves {@code count} runs of {@code width} bytes. Offsets and steps are in bytes, with any alignment. */
    void move(
            MemorySegment source,
            long from,
            long fromStep,
            MemorySegment target,
            long to,
            long toStep,
            int count,
            long width);

    /** Returns the vector kernel if this code can see the Vector API, and otherwise its scalar twin. */
    static LineKernel best() {
        Module self = LineKernel.class.getModule();
        boolean present = ModuleLayer.boot()
                .findModule("jdk.incubator.vector")
                .filter(self::canRead)
                .isPresent();
        return present && VectorKernel.isAccelerated() ? new VectorKernel() : new ScalarKernel();
    }
}
