package io.ccl4j.cpu;

import static io.ccl4j.cpu.Buffers.EMPTY;

import io.ccl4j.DType;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Chooses each collective's algorithm: few steps for small messages, and little traffic for large ones.
 *
 * <p>In a large group, and outside an all-to-all, a rank talks only to its neighbours and to the ranks at a distance
 * that is a power of two. Whatever the algorithm, the values of an element are folded in rank order and rounded once.
 * So a result has the same bits on every rank, at every size and on every run.
 */
final class CpuCommunicator implements HostCommunicator {
    /** Up to this many ranks, a link to every peer is affordable, and direct messages cost the least. */
    private static final int MAX_RANKS_FOR_DIRECT = 8;

    /** Up to this many ranks, a small message to every peer costs less than Bruck's log n steps. */
    private static final int MAX_RANKS_FOR_SMALL_DIRECT = 4;

    /** The small algorithms carry the same data into a host several times, which is harmless if it fits a packet. */
    private static final long SMALL_ON_A_SHARED_INTERFACE = 1 << 10;

    private final HostLinks links;
    private final Tuning tuning;
    private final Topology topology;
    private final Workspace workspace = new Workspace();
    private final int rank;
    private final int size;
    private final boolean direct;
    private final long smallBytes;

    CpuCommunicator(HostLinks links, Tuning tuning) {
        this.links = links;
        this.tuning = tuning;
        topology = new Topology(links);
        rank = links.rank();
        size = links.size();
        direct = size <= MAX_RANKS_FOR_DIRECT && !topology.sharesInterface();
        smallBytes = Math.min(
                tuning.smallBytes(), topology.sharesInterface() ? SMALL_ON_A_SHARED_INTERFACE : Long.MAX_VALUE);
    }

    @Override
    public Task send(MemorySegment buffer, DType type, int to, int tag) {
        return links.send(buffer, type, to, tag);
    }

    @Override
    public Task recv(MemorySegment buffer, DType type, int from, int tag) {
        return links.recv(buffer, type, from, tag);
    }

    @Override
    public Task broadcast(MemorySegment buffer, int root) {
        if (size <= 2 || buffer.byteSize() <= (topology.isOneHost() ? tuning.chunkBytes() : smallBytes)) {
            return TreeBroadcast.start(links, buffer, root);
        }
        return new RingAllGather(links, topology, tuning, onlyFor(root, buffer)).start();
    }

    @Override
    public Task allReduce(MemorySegment buffer, Reducer reducer) {
        if (isSmall(buffer.byteSize() * size)) {
            List<MemorySegment> values = new ArrayList<>(size);
            Task gathering = size <= MAX_RANKS_FOR_SMALL_DIRECT
                    ? gatherDirectly(buffer, values)
                    : gatherInputs(List.of(buffer), values);
            return gathering.thenRun(() -> reducer.fold(buffer, values));
        }
        return reducesDirectly(reducer)
                ? directly(blocks(buffer), reducer).allReduce()
                : alongChain(List.of(buffer), reducer).allReduce();
    }

    @Override
    public Task reduce(MemorySegment buffer, Reducer reducer, int root) {
        boolean small = isSmall(buffer.byteSize() * size);
        if (size <= 2 || small) return reduceScatter(rank == root ? buffer : EMPTY, onlyFor(root, buffer), reducer);
        return reducesDirectly(reducer)
                ? directly(blocks(buffer), reducer).reduce(root)
                : alongChain(List.of(buffer), reducer).reduce(root);
    }

    @Override
    public Task allGather(List<MemorySegment> out, MemorySegment in) {
        boolean small = isSmall(Buffers.totalBytes(out));
        if (small ? size <= MAX_RANKS_FOR_SMALL_DIRECT : direct) return allToAll(out, Collections.nCopies(size, in));
        if (!small) {
            out.get(rank).copyFrom(in);
            return new RingAllGather(links, topology, tuning, out).start();
        }
        List<MemorySegment> parts = new ArrayList<>(size);
        return BruckAllGather.gather(links, workspace, peer -> out.get(peer).byteSize(), List.of(in), parts)
                .thenRun(() -> {
                    for (int i = 0; i < size; i++) out.get(i).copyFrom(parts.get(i));
                });
    }

    @Override
    public Task reduceScatter(MemorySegment out, List<MemorySegment> in, Reducer reducer) {
        if (reducesDirectly(reducer)) return directly(in, reducer).reduceScatter(out);
        if (!isSmall(Buffers.totalBytes(in) * size))
            return alongChain(in, reducer).reduceScatter(out);
        long start = Buffers.totalBytes(in.subList(0, rank));
        List<MemorySegment> values = new ArrayList<>(size);
        Task gathering = gatherInputs(in, values);
        values.replaceAll(input -> input.asSlice(start, out.byteSize()));
        return gathering.thenRun(() -> reducer.fold(out, values));
    }

    @Override
    public Task allToAll(List<MemorySegment> out, List<MemorySegment> in) {
        Task messages = DirectExchange.start(links, out::get, in::get, 0);
        out.get(rank).copyFrom(in.get(rank));
        return messages;
    }

    @Override
    public long reservedBytes() {
        return workspace.byteSize();
    }

    @Override
    public void close() {
        workspace.close();
    }

    private boolean isSmall(long bytesOfAllRanks) {
        return bytesOfAllRanks <= Math.min(smallBytes * size, Workspace.SOFT_LIMIT);
    }

    /** A reducer from outside ccl4j may be unable to work in steps, and then needs all the values in one place. */
    private boolean reducesDirectly(Reducer reducer) {
        return direct || !reducer.canAccumulate();
    }

    private DirectReduceScatter directly(List<MemorySegment> blocks, Reducer reducer) {
        return new DirectReduceScatter(links, workspace, tuning, blocks, reducer);
    }

    private ChainReduction alongChain(List<MemorySegment> blocks, Reducer reducer) {
        return new ChainReduction(links, topology, workspace, tuning, blocks, reducer);
    }

    /** Brings every rank's whole input to every rank. */
    private Task gatherInputs(List<MemorySegment> own, List<MemorySegment> values) {
        long bytes = Buffers.totalBytes(own);
        return BruckAllGather.gather(links, workspace, _ -> bytes, own, values);
    }

    private Task gatherDirectly(MemorySegment own, List<MemorySegment> values) {
        long bytes = own.byteSize();
        MemorySegment scratch = workspace.atLeast(bytes * size);
        for (int i = 0; i < size; i++) values.add(i == rank ? own : scratch.asSlice(i * bytes, bytes));
        return DirectExchange.start(links, values::get, _ -> own, 0);
    }

    /** A part for each rank, of which all but the root's are empty. */
    private List<MemorySegment> onlyFor(int root, MemorySegment buffer) {
        List<MemorySegment> parts = new ArrayList<>(Collections.nCopies(size, EMPTY));
        parts.set(root, buffer);
        return parts;
    }

    /** Cuts a buffer at multiples of a cache line into one block for each rank. The last blocks may be empty. */
    private List<MemorySegment> blocks(MemorySegment buffer) {
        long each = Math.ceilDiv(buffer.byteSize(), size * 64L) * 64;
        List<MemorySegment> blocks = new ArrayList<>(size);
        for (int i = 0; i < size; i++) blocks.add(Buffers.chunk(buffer, i, each));
        return blocks;
    }
}
