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
 * Chooses each collective's algorithm by size: few steps for what is small, and few bytes for what is large.
 *
 * <p>Whatever the algorithm, one rank folds all the values of an element, in rank order. So a result has the same bits on
 * every rank, at every size and on every run.
 */
final class CpuCommunicator implements HostCommunicator {
    /** Up to this many bytes from each rank, latency counts for more than bandwidth. */
    private static final long SMALL = 8 << 10;

    /** Up to this many ranks, a message to each costs less than log n steps. */
    private static final int FEW = 4;

    private final HostLinks links;
    private final Workspace workspace = new Workspace();
    private final int rank;
    private final int size;

    CpuCommunicator(HostLinks links) {
        this.links = links;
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
        return size > 2 && buffer.byteSize() > Broadcast.CHUNK
                ? broadcast.alongChain(buffer)
                : broadcast.downTree(buffer);
    }

    @Override
    public Task allReduce(MemorySegment buffer, Reducer reducer) {
        if (!isSmall(buffer.byteSize() * size)) {
            return new DirectReduceScatter(links, workspace, shares(buffer), reducer).toAll();
        }
        List<MemorySegment> values = new ArrayList<>(size);
        Task gathering = size > FEW
                ? BruckAllGather.gather(links, workspace, Collections.nCopies(size, buffer), buffer, values)
                : gatherDirectly(buffer, values);
        return gathering.thenRun(() -> reducer.fold(buffer, values));
    }

    @Override
    public Task reduce(MemorySegment buffer, Reducer reducer, int root) {
        if (size > 2 && buffer.byteSize() > SMALL) {
            return new DirectReduceScatter(links, workspace, shares(buffer), reducer).toRoot(root);
        }
        List<MemorySegment> allForRoot = new ArrayList<>(Collections.nCopies(size, buffer.asSlice(0, 0)));
        allForRoot.set(root, buffer);
        return reduceScatter(allForRoot.get(rank), allForRoot, reducer);
    }

    @Override
    public Task allGather(List<MemorySegment> out, MemorySegment in) {
        if (size <= FEW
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
        return new DirectReduceScatter(links, workspace, in, reducer).into(out);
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
        return bytesOfAllRanks <= Math.min(SMALL * size, Workspace.USUAL_LIMIT);
    }

    private Task gatherDirectly(MemorySegment own, List<MemorySegment> values) {
        long bytes = own.byteSize();
        MemorySegment room = workspace.atLeast(bytes * size);
        for (int i = 0; i < size; i++) values.add(i == rank ? own : room.asSlice(i * bytes, bytes));
        return DirectExchange.start(links, values::get, _ -> own, 0);
    }

    /** Cuts a buffer on cache lines into a share for each rank. The last ones may be empty. */
    private List<MemorySegment> shares(MemorySegment buffer) {
        long each = Math.ceilDiv(buffer.byteSize(), size * 64L) * 64;
        List<MemorySegment> shares = new ArrayList<>(size);
        for (int i = 0; i < size; i++) shares.add(DirectExchange.chunk(buffer, i, each));
        return shares;
    }
}
