package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The reductions along a chain, in which a rank talks only to its neighbours.
 *
 * <p>Partial results travel from rank 0 to the last rank, and each rank adds its own values on the way. That is a fold
 * in rank order, and the partial results are wide enough for narrow floats to be rounded only once, by the last rank.
 * The results then travel backward round the {@link Topology}'s ring, as far as they are wanted, and so enter each host
 * once. Where each host has consecutive ranks, the two directions use the same links.
 *
 * <p>Both travel in chunks, a few at a time, so that all links are busy at once and the scratch memory is bounded. A
 * rank runs the two directions apart from each other, and so never holds a chunk back to wait for an earlier result.
 */
final class ChainReduction {
    /** The owner of a result that every rank gets. */
    private static final int EVERYONE = -1;

    // Each chunk in flight has three slots of scratch memory. Only rank 1 uses the third, for the values of rank 0.
    // The numbers of the first two are also the tags of the two directions.
    private static final int PARTIALS = 0;
    private static final int RESULTS = 1;
    private static final int FIRST_VALUES = 2;

    private final HostLinks links;
    private final Topology topology;
    private final List<MemorySegment> blocks;
    private final Reducer reducer;
    private final int rank;
    private final int last;
    private final long chunkBytes;
    private final long slotBytes;
    private final MemorySegment scratch;

    /** The input is made of {@code blocks}: one for an all-reduce or a reduce, and one for each rank otherwise. */
    ChainReduction(
            HostLinks links,
            Topology topology,
            Workspace workspace,
            Tuning tuning,
            List<MemorySegment> blocks,
            Reducer reducer) {
        this.links = links;
        this.topology = topology;
        this.blocks = blocks;
        this.reducer = reducer;
        rank = links.rank();
        last = links.size() - 1;
        long relayed = tuning.relayedChunkBytes(reducer.partialBytes(Buffers.totalBytes(blocks)), links.size());
        long partialChunk = Math.min(relayed, tuning.chunkBytes());
        chunkBytes = Math.ceilDiv(partialChunk, reducer.partialBytes(Tuning.GRAIN)) * Tuning.GRAIN;
        slotBytes = reducer.partialBytes(Math.min(chunkBytes, Buffers.largestBytes(blocks)));
        scratch = workspace.atLeast((FIRST_VALUES + 1) * Relay.CHUNKS_IN_FLIGHT * slotBytes);
    }

    /** The result replaces the block on every rank. */
    Task allReduce() {
        return reduce(EVERYONE);
    }

    /** The result replaces the block on the root. The blocks of the other ranks stay unchanged. */
    Task reduce(int root) {
        MemorySegment block = blocks.getFirst();
        return Task.all(List.of(forward(block, block, root), backward(block, block, root)));
    }

    /** Each rank gets the result of its own block. Block 0 goes first, since its result has the longest way back. */
    Task reduceScatter(MemorySegment out) {
        return Task.all(List.of(
                Task.pipeline(blocks.size(), 1, owner -> forward(blocks.get((int) owner), out, (int) owner)),
                Task.pipeline(blocks.size(), 1, owner -> backward(blocks.get((int) owner), out, (int) owner))));
    }

    /** Adds this rank's values to the partial results of a block. The last rank sends the results on their way back. */
    private Task forward(MemorySegment block, MemorySegment out, int owner) {
        if (rank == 0) {
            return new Relay(
                    chunks(block), _ -> Task.done(), index -> links.sendPart(chunk(block, index), 1, PARTIALS));
        }
        return new Relay(chunks(block), index -> links.recvPart(before(block, index), rank - 1, PARTIALS), index -> {
            MemorySegment after = rank == last ? result(block, out, owner, index) : partials(block, index);
            reducer.accumulate(after, before(block, index), chunk(block, index), rank, links.size());
            return rank == last ? passBack(after, owner) : links.sendPart(after, rank + 1, PARTIALS);
        });
    }

    /**
     * Receives the results of a block, and passes them on. It is safe to receive a result into a chunk that has not
     * been added yet, because the result cannot come before it has been.
     */
    private Task backward(MemorySegment block, MemorySegment out, int owner) {
        if (rank == last || hopsTo(rank) > hopsTo(owner)) return Task.done();
        int from = topology.rankAt(topology.positionOf(rank) + 1);
        return new Relay(
                chunks(block),
                index -> links.recvPart(result(block, out, owner, index), from, RESULTS),
                index -> passBack(result(block, out, owner, index), owner));
    }

    private Task passBack(MemorySegment result, int owner) {
        if (hopsTo(rank) == hopsTo(owner)) return Task.done();
        return links.sendPart(result, topology.rankAt(topology.positionOf(rank) - 1), RESULTS);
    }

    /** How many links a result crosses before it has reached its owner. */
    private int hopsTo(int owner) {
        if (owner == EVERYONE) return last;
        return Math.floorMod(topology.positionOf(last) - topology.positionOf(owner), links.size());
    }

    /** Where a chunk from the rank before this one arrives. */
    private MemorySegment before(MemorySegment block, long index) {
        return rank == 1 ? slot(FIRST_VALUES, index, chunk(block, index).byteSize()) : partials(block, index);
    }

    private MemorySegment partials(MemorySegment block, long index) {
        return slot(PARTIALS, index, reducer.partialBytes(chunk(block, index).byteSize()));
    }

    /** Where a chunk of results goes: to the output if this rank wants it, and otherwise to scratch memory. */
    private MemorySegment result(MemorySegment block, MemorySegment out, int owner, long index) {
        if (owner == EVERYONE || owner == rank) return chunk(out, index);
        return slot(RESULTS, index, chunk(block, index).byteSize());
    }

    private long chunks(MemorySegment block) {
        return Math.ceilDiv(block.byteSize(), chunkBytes);
    }

    private MemorySegment chunk(MemorySegment block, long index) {
        return Buffers.chunk(block, index, chunkBytes);
    }

    private MemorySegment slot(int use, long index, long bytes) {
        long slot = (long) use * Relay.CHUNKS_IN_FLIGHT + index % Relay.CHUNKS_IN_FLIGHT;
        return scratch.asSlice(slot * slotBytes, bytes);
    }
}
