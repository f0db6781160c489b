package io.ccl4j.cpu;

import static io.ccl4j.cpu.DirectExchange.NOTHING;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.LongFunction;

/**
 * A reduction in which each rank folds one share of the input.
 *
 * <p>Every rank sends each share straight to its owner. That moves no more bytes than a ring does, but the owner has all
 * the values at once, so narrow floats are rounded only once. Shares go in chunks, a few in flight, which bounds the
 * scratch memory and keeps it in the cache.
 */
final class DirectReduceScatter {
    private static final int CHUNKS_IN_FLIGHT = 2;
    private static final long LARGEST_CHUNK = 128 << 10;
    private static final long SMALLEST_CHUNK = 1 << 10;

    private final HostLinks links;
    private final List<MemorySegment> shares;
    private final Reducer reducer;
    private final int rank;
    private final long chunkBytes;
    private final long chunks;
    private final MemorySegment room;

    DirectReduceScatter(HostLinks links, Workspace workspace, List<MemorySegment> shares, Reducer reducer) {
        this.links = links;
        this.shares = shares;
        this.reducer = reducer;
        rank = links.rank();
        long places = (long) CHUNKS_IN_FLIGHT * links.size();
        long largest = shares.stream().mapToLong(MemorySegment::byteSize).max().orElse(0);
        long fitting = Math.clamp(Long.highestOneBit(Workspace.USUAL_LIMIT / places), SMALLEST_CHUNK, LARGEST_CHUNK);
        chunkBytes = Math.clamp(Math.ceilDiv(largest, 64) * 64, 64, fitting);
        chunks = Math.ceilDiv(largest, chunkBytes);
        room = workspace.atLeast(places * chunkBytes);
    }

    /** Each rank gets the result of its own share. */
    Task into(MemorySegment out) {
        return run(index -> DirectExchange.chunk(out, index, chunkBytes), _ -> false);
    }

    /** The results replace the shares on every rank. */
    Task toAll() {
        return run(index -> share(rank, index), _ -> true);
    }

    /** The results replace the shares on the root, and nothing on other ranks. */
    Task toRoot(int root) {
        return run(index -> rank == root ? share(rank, index) : place(rank, index), peer -> peer == root);
    }

    private Task run(LongFunction<MemorySegment> target, IntPredicate getsAll) {
        return Task.pipeline(chunks, CHUNKS_IN_FLIGHT, index -> {
            int valuesTag = 2 * (int) (index % CHUNKS_IN_FLIGHT);
            int resultsTag = valuesTag + 1;
            Task values =
                    DirectExchange.start(links, peer -> place(peer, index), peer -> share(peer, index), valuesTag);
            // A result may land on the share that it came from: its owner has none until that share has left.
            Task results = DirectExchange.start(
                    links, peer -> getsAll.test(rank) ? share(peer, index) : NOTHING, _ -> NOTHING, resultsTag);
            return Task.all(List.of(results, values.then(() -> {
                MemorySegment result = fold(target.apply(index), index);
                return DirectExchange.start(
                        links, _ -> NOTHING, peer -> getsAll.test(peer) ? result : NOTHING, resultsTag);
            })));
        });
    }

    private MemorySegment fold(MemorySegment target, long index) {
        List<MemorySegment> values = new ArrayList<>(links.size());
        for (int peer = 0; peer < links.size(); peer++)
            values.add(peer == rank ? share(rank, index) : place(peer, index));
        if (target.byteSize() > 0) reducer.fold(target, values);
        return target;
    }

    private MemorySegment share(int owner, long index) {
        return DirectExchange.chunk(shares.get(owner), index, chunkBytes);
    }

    /** Where a peer's values for a chunk of this rank's share arrive. */
    private MemorySegment place(int peer, long index) {
        long place = (index % CHUNKS_IN_FLIGHT) * links.size() + peer;
        return room.asSlice(place * chunkBytes, share(rank, index).byteSize());
    }
}
