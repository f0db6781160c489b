package io.ccl4j.cpu;

/**
 * The sizes at which the algorithms cut buffers and take over from each other. All ranks of a group must use the same.
 * Tests shrink them, so that a few hundred bytes reach the pipelined paths.
 *
 * @param smallBytes up to this many bytes from each rank, latency counts for more than bandwidth
 * @param broadcastChunkBytes the chunk of a broadcast along a chain
 * @param reduceChunkBytes the largest chunk of a reduction, a multiple of 16 so that no element is cut in two
 */
record Tuning(long smallBytes, long broadcastChunkBytes, long reduceChunkBytes) {
    static final Tuning DEFAULT = new Tuning(8 << 10, 128 << 10, 128 << 10);

    Tuning {
        if (smallBytes < 0 || broadcastChunkBytes < 1 || reduceChunkBytes < 1 || reduceChunkBytes % 16 != 0) {
            throw new IllegalArgumentException("invalid sizes: small %d, broadcast chunk %d, reduce chunk %d"
                    .formatted(smallBytes, broadcastChunkBytes, reduceChunkBytes));
        }
    }
}
