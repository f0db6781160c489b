package io.ccl4j.internal.device;

import io.ccl4j.ReduceOp;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.spi.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Reductions that the device cannot do. The vendor still moves the data: each rank collects everyone's values for its own
 * share, reduces them on the host as the cpu backend would, and passes the result on.
 */
record HostReductions(Moves moves, ReduceOp op) implements Reductions {
    @Override
    public void allReduce(Buffer buffer) {
        long[] shares = shares(buffer.count());
        moves.allGather(buffer, shares, reduceShare(buffer, shares));
    }

    @Override
    public void reduce(Buffer out, Buffer in, int root) {
        long[] shares = shares(in.count());
        Buffer own = reduceShare(in, shares);
        long[] toRoot = moves.each(0);
        toRoot[root] = own.count();
        if (root == moves.rank()) moves.exchange(out, shares, own, toRoot);
        else moves.exchange(in.slice(0, 0), moves.each(0), own, toRoot);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in) {
        fold(out, in, moves.each(out.count()));
    }

    @Override
    public boolean isBulky() {
        return true;
    }

    private void fold(Buffer out, Buffer in, long[] counts) {
        StreamWork work = moves.work();
        Buffer collected = work.scratch(in.type(), out.count() * moves.size());
        moves.exchange(collected, moves.each(out.count()), in, counts);
        if (out.count() == 0) return;
        MemorySegment all = work.download(collected);
        List<MemorySegment> values = IntStream.range(0, moves.size())
                .mapToObj(rank -> all.asSlice(rank * out.byteSize(), out.byteSize()))
                .toList();
        Reducers.of(in.type(), op).fold(values.getFirst(), values);
        work.upload(out, values.getFirst());
    }

    private Buffer reduceShare(Buffer buffer, long[] shares) {
        Buffer own = moves.work().scratch(buffer.type(), shares[moves.rank()]);
        fold(own, buffer, shares);
        return own;
    }

    private long[] shares(long count) {
        long[] shares = moves.each(count / moves.size());
        for (int rank = 0; rank < count % moves.size(); rank++) shares[rank]++;
        return shares;
    }
}
