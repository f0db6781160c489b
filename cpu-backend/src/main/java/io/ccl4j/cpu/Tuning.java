package io.ccl4j.cpu;

/**
 * The sizes at which the algorithms cut buffers and take over from each other. All ranks of a group must use the same.
 * Tests shrink them, so that a few hundred bytes reach the pipelined paths.
 *
 * @param smallBytes up to this many bytes from each rank, latency counts for more than bandwidth
 * @param chunkBytes the largest chunk on a chain, and half the largest in a direct reduction; a multiple of
 *     {@link #GRAIN}
 */
record Tuning(long smallBytes, long chunkBytes) {
    /** A cut at a multiple of this many bytes leaves every element whole. */
    static final long GRAIN = 16;

    static final Tuning DEFAULT = new Tuning(8 << 10, 128 << 10);

    Tuning {
        if (smallBytes < 0 || chunkBytes < 1 || chunkBytes % GRAIN != 0) {
            throw new IllegalArgumentException("invalid sizes: small %d, chunk %d".formatted(smallBytes, chunkBytes));
        }
    }

    /**
     * The chunk for data that is relayed from rank to rank. Every message has a fixed cost, but the last rank is idle
     * until the first chunk has passed all the others. The sum of the two is least at a square root.
     */
    long relayedChunkBytes(long totalBytes, int ranks) {
        long best = (long) Math.sqrt((double) totalBytes / ranks * chunkBytes);
        return Math.clamp(Long.highestOneBit(best), GRAIN, 4 * chunkBytes);
    }
}
