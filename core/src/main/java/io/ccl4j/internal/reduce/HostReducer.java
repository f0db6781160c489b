package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Feeds segments to the kernels. Those take only native memory, so arrays pass through a buffer that fits the
 * first-level cache.
 */
record HostReducer(DType type, Kind kind, long factor, boolean vectors) implements Reducer {
    private static final int CACHE_LINE = 64;
    private static final int BUFFER_BYTES = 16 << 10;
    private static final ThreadLocal<MemorySegment> BUFFER = ThreadLocal.withInitial(() -> allocate(BUFFER_BYTES));

    @Override
    public void fold(MemorySegment out, List<MemorySegment> inputs) {
        long bytes = out.byteSize();
        if (inputs.isEmpty()) throw new IllegalArgumentException("a reduction needs at least one input");
        if ((bytes & (type.byteSize() - 1)) != 0) {
            throw new IllegalArgumentException(bytes + " bytes are not a whole number of " + type + " values");
        }
        var segments = new MemorySegment[inputs.size()];
        boolean allNative = out.isNative();
        for (int i = 0; i < segments.length; i++) {
            MemorySegment input = inputs.get(i);
            if (input.byteSize() != bytes) {
                throw new IllegalArgumentException(
                        "input " + i + " has " + input.byteSize() + " bytes, but the output has " + bytes);
            }
            allNative &= input.isNative();
            segments[i] = input;
        }
        Kernels kernels = Kernels.of(type, kind, segments.length == 2);
        if (allNative) kernels.fold(vectors, factor, out, segments, bytes);
        else foldBuffered(kernels, out, segments);
    }

    private void foldBuffered(Kernels kernels, MemorySegment out, MemorySegment[] inputs) {
        long block = Math.max((BUFFER_BYTES / inputs.length) & -CACHE_LINE, CACHE_LINE);
        MemorySegment buffer = block * inputs.length <= BUFFER_BYTES ? BUFFER.get() : allocate(block * inputs.length);
        var blocks = new MemorySegment[inputs.length];
        for (int i = 0; i < blocks.length; i++) blocks[i] = buffer.asSlice(i * block, block);
        for (long at = 0; at < out.byteSize(); at += block) {
            long bytes = Math.min(block, out.byteSize() - at);
            for (int i = 0; i < blocks.length; i++) MemorySegment.copy(inputs[i], at, blocks[i], 0, bytes);
            kernels.fold(vectors, factor, blocks[0], blocks, bytes);
            MemorySegment.copy(blocks[0], 0, out, at, bytes);
        }
    }

    private static MemorySegment allocate(long bytes) {
        return Arena.ofAuto().allocate(bytes, CACHE_LINE);
    }
}
