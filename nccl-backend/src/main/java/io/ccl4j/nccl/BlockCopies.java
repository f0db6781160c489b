package io.ccl4j.nccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.bindings.generated.cuda.CUmemcpyAttributes;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.spi.Driver.Blocks;
import io.ccl4j.spi.Launch;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Queues a gather or a scatter of blocks as one batch of the driver's copies. */
final class BlockCopies {
    private BlockCopies() {}

    /** Blocks whose ids follow one another are one copy. Returns false if the driver does not support batches here. */
    static boolean copy(Blocks blocks, Launch launch) {
        long[] ids = blocks.ids();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment inPool = arena.allocate(JAVA_LONG, ids.length);
            MemorySegment packed = arena.allocate(JAVA_LONG, ids.length);
            MemorySegment bytes = arena.allocate(JAVA_LONG, ids.length);
            int copies = 0;
            for (int first = 0, end; first < ids.length; first = end, copies++) {
                end = blocks.endOfRun(first);
                inPool.setAtIndex(JAVA_LONG, copies, blocks.pool() + ids[first] * blocks.blockBytes());
                packed.setAtIndex(JAVA_LONG, copies, blocks.packed() + first * blocks.blockBytes());
                bytes.setAtIndex(JAVA_LONG, copies, (end - first) * blocks.blockBytes());
            }
            MemorySegment attributes = CUmemcpyAttributes.allocate(arena);
            CUmemcpyAttributes.srcAccessOrder(attributes, cuda_h.CU_MEMCPY_SRC_ACCESS_ORDER_STREAM());
            return blocks.intoPool()
                    ? Cuda.memcpyBatchAsync(inPool, packed, bytes, copies, attributes, launch.stream())
                    : Cuda.memcpyBatchAsync(packed, inPool, bytes, copies, attributes, launch.stream());
        }
    }
}
