package io.ccl4j.cpu;

import static io.ccl4j.cpu.Buffers.EMPTY;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.LongFunction;

/**
 * A reduce-scatter by direct messages, which an all-gather or a gather of the results turns into an all-reduce or a
 * reduce.
 *
 * <p>The input has one block for each rank, which is called the block's owner. Every rank sends each block straight to
 * its owner. That moves no more bytes than a ring does, but the owner has all the values at once, so narrow floats are
 * rounded only once. Blocks travel in chunks, a few at a time, which bounds the scratch memory and keeps it in the
 * cache.
 */
final class DirectReduceScatter {
    private static final int CHUNKS_IN_FLIGHT = 2;

    /** Large groups use smaller chunks to stay within the workspace's limit, down to this size. */
    private static final long SMALLEST_CHUNK = 1 << 10;

    private final HostLinks links;
    private final List<MemorySegment> blocks;
    private final Reducer reducer;
    private final int rank;
    private final long chunkBytes;
    private final long chunks;
    private final MemorySegment scratch;

    DirectReduceScatter(
            HostLinks links, Workspace workspace, Tuning tuning, List<MemorySegment> blocks, Reducer reducer) {
        this.links = links;
        this.blocks = blocks;
        this.reducer = reducer;
        rank = links.rank();
        long slots = (long) CHUNKS_IN_FLIGHT * links.size();
        long largest = Buffers.largestBytes(blocks);
        long fitting = Math.max(Long.highestOneBit(Workspace.SOFT_LIMIT / slots), SMALLEST_CHUNK);
        chunkBytes = Math.min(Math.clamp(Math.ceilDiv(largest, 64) * 64, 64, fitting), tuning.chunkBytes());
        chunks = Math.ceilDiv(largest, chunkBytes);
        scratch = workspace.atLeast(slots * chunkBytes);
    }

    /** Each rank gets the result of its own block. */
    Task reduceScatter(MemorySegment out) {
        return run(index -> Buffers.chunk(out, index, chunkBytes), _ -> false);
    }

    /** The results replace the blocks on every rank. */
    Task allReduce() {
        return run(index -> blockChunk(rank, index), _ -> true);
    }

    /** The results replace the blocks on the root. The blocks of the other ranks stay unchanged. */
    Task reduce(int root) {
        return run(index -> rank == root ? blockChunk(rank, index) : slot(rank, index), peer -> peer == root);
    }

    private Task run(LongFunction<MemorySegment> target, IntPredicate receivesResults) {
        return Task.pipeline(chunks, CHUNKS_IN_FLIGHT, index -> {
            int valuesTag = 2 * (int) (index % CHUNKS_IN_FLIGHT);
            int resultsTag = valuesTag + 1;
            Task values =
                    DirectExchange.start(links, peer -> slot(peer, index), peer -> blockChunk(peer, index), valuesTag);
            // It is safe to receive a result into the chunk that is still being sent, because the owner cannot compute
            // that result before it has received the whole chunk.
            Task results = DirectExchange.start(
                    links,
                    peer -> receivesResults.test(rank) ? blockChunk(peer, index) : EMPTY,
                    _ -> EMPTY,
                    resultsTag);
            return Task.all(List.of(results, values.then(() -> {
                MemorySegment result = fold(target.apply(index), index);
                return DirectExchange.start(
                        links, _ -> EMPTY, peer -> receivesResults.test(peer) ? result : EMPTY, resultsTag);
            })));
        });
    }

    private MemorySegment fold(MemorySegment target, long index) {
        List<MemorySegment> values = new ArrayList<>(links.size());
        for (int peer = 0; peer < links.size(); peer++)
            values.add(peer == rank ? blockChunk(rank, index) : slot(peer, index));
        if (target.byteSize() > 0) reducer.fold(target, values);
        return target;
    }

    private MemorySegment blockChunk(int owner, long index) {
        return Buffers.chunk(blocks.get(owner), index, chunkBytes);
    }

    /** The scratch memory that receives a peer's values for one chunk of this rank's block. */
    private MemorySegment slot(int peer, long index) {
        long slot = (index % CHUNKS_IN_FLIGHT) * links.size() + peer;
        return scratch.asSlice(slot * chunkBytes, blockChunk(rank, index).byteSize());
    }
}
