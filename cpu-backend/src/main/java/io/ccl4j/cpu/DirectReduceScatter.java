package io.ccl4j.cpu;

import static io.ccl4j.cpu.Buffers.EMPTY;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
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
    private static final int VALUES = 0;
    private static final int RESULTS = 1;

    /** Large groups use smaller chunks to stay within the workspace's limit, down to this size. */
    private static final long SMALLEST_CHUNK = 512;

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
        long slots = (long) Relay.CHUNKS_IN_FLIGHT * links.size();
        long largest = Buffers.largestBytes(blocks);
        long fitting = Math.max(Long.highestOneBit(Workspace.SOFT_LIMIT / slots), SMALLEST_CHUNK);
        chunkBytes = Math.min(Math.clamp(Math.ceilDiv(largest, 64) * 64, 64, fitting), 2 * tuning.chunkBytes());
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
        var resultReceives = new ArrayDeque<List<Task>>();
        LongFunction<Task> exchangeValues = index -> {
            // It is safe to receive a result into a chunk that has not been sent yet, because the owner cannot compute
            // that result before it has received the whole chunk.
            resultReceives.add(DirectExchange.messages(
                    links, peer -> receivesResults.test(rank) ? blockChunk(peer, index) : EMPTY, _ -> EMPTY, RESULTS));
            return DirectExchange.start(links, peer -> slot(peer, index), peer -> blockChunk(peer, index), VALUES);
        };
        return new Relay(chunks, exchangeValues, index -> {
            MemorySegment result = fold(target.apply(index), index);
            List<Task> messages = DirectExchange.messages(
                    links, _ -> EMPTY, peer -> receivesResults.test(peer) ? result : EMPTY, RESULTS);
            messages.addAll(resultReceives.remove());
            return Task.all(messages);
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
        long slot = (index % Relay.CHUNKS_IN_FLIGHT) * links.size() + peer;
        return scratch.asSlice(slot * chunkBytes, blockChunk(rank, index).byteSize());
    }
}
