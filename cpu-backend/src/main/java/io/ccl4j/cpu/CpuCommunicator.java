package io.ccl4j.cpu;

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
 * Chooses each collective's algorithm by size: few steps for small messages, and little traffic for large ones.
 *
 * <p>Whatever the algorithm, one rank folds all the values of an element, in rank order. So a result has the same bits
 * on every rank, at every size and on every run.
 */
final class CpuCommunicator implements HostCommunicator {
    /** Up to this many ranks, a direct message to every peer costs less than Bruck's log n steps. */
    private static final int MAX_RANKS_FOR_DIRECT = 4;

    private final HostLinks links;
    private final Tuning tuning;
    private final Workspace workspace = new Workspace();
    private final int rank;
    private final int size;

    CpuCommunicator(HostLinks links, Tuning tuning) {
        this.links = links;
        this.tuning = tuning;
        this.rank = links.rank();
        this.size = links.size();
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
        var broadcast = new Broadcast(links, root);
        return size > 2 && buffer.byteSize() > tuning.broadcastChunkBytes()
                ? broadcast.pipelinedChain(buffer, tuning.broadcastChunkBytes())
                : broadcast.binomialTree(buffer);
    }

    @Override
    public Task allReduce(MemorySegment buffer, Reducer reducer) {
        if (!isSmall(buffer.byteSize() * size)) {
            return new DirectReduceScatter(links, workspace, tuning, blocks(buffer), reducer).allReduce();
        }
        List<MemorySegment> values = new ArrayList<>(size);
        Task gathering = size > MAX_RANKS_FOR_DIRECT
                ? BruckAllGather.gather(links, workspace, Collections.nCopies(size, buffer), buffer, values)
                : gatherDirectly(buffer, values);
        return gathering.thenRun(() -> reducer.fold(buffer, values));
    }

    @Override
    public Task reduce(MemorySegment buffer, Reducer reducer, int root) {
        if (size > 2 && buffer.byteSize() > tuning.smallBytes()) {
            return new DirectReduceScatter(links, workspace, tuning, blocks(buffer), reducer).reduce(root);
        }
        List<MemorySegment> allForRoot = new ArrayList<>(Collections.nCopies(size, buffer.asSlice(0, 0)));
        allForRoot.set(root, buffer);
        return reduceScatter(allForRoot.get(rank), allForRoot, reducer);
    }

    @Override
    public Task allGather(List<MemorySegment> out, MemorySegment in) {
        if (size <= MAX_RANKS_FOR_DIRECT
                || !isSmall(out.stream().mapToLong(MemorySegment::byteSize).sum())) {
            return allToAll(out, Collections.nCopies(size, in));
        }
        List<MemorySegment> parts = new ArrayList<>(size);
        return BruckAllGather.gather(links, workspace, out, in, parts).thenRun(() -> {
            for (int i = 0; i < size; i++) out.get(i).copyFrom(parts.get(i));
        });
    }

    @Override
    public Task reduceScatter(MemorySegment out, List<MemorySegment> in, Reducer reducer) {
        return new DirectReduceScatter(links, workspace, tuning, in, reducer).reduceScatter(out);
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
        return bytesOfAllRanks <= Math.min(tuning.smallBytes() * size, Workspace.SOFT_LIMIT);
    }

    private Task gatherDirectly(MemorySegment own, List<MemorySegment> values) {
        long bytes = own.byteSize();
        MemorySegment scratch = workspace.atLeast(bytes * size);
        for (int i = 0; i < size; i++) values.add(i == rank ? own : scratch.asSlice(i * bytes, bytes));
        return DirectExchange.start(links, values::get, _ -> own, 0);
    }

    /** Cuts a buffer at multiples of a cache line into one block for each rank. The last blocks may be empty. */
    private List<MemorySegment> blocks(MemorySegment buffer) {
        long each = Math.ceilDiv(buffer.byteSize(), size * 64L) * 64;
        List<MemorySegment> blocks = new ArrayList<>(size);
        for (int i = 0; i < size; i++) blocks.add(DirectExchange.chunk(buffer, i, each));
        return blocks;
    }
}
