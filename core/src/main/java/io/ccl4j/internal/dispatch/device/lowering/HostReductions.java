package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.ReduceOp;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.spi.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Reductions that the device cannot do. The vendor still moves the data: each rank collects everyone's values for its
 * own share, reduces them on the host as the cpu backend would, and passes the result on.
 */
record HostReductions(DataCollectives data, ReduceOp op) implements Reductions {
    @Override
    public void allReduce(Buffer buffer) {
        long[] shares = shares(buffer.count());
        data.allGather(buffer, shares, reduceShare(buffer, shares));
    }

    @Override
    public void reduce(Buffer out, Buffer in, int root) {
        long[] shares = shares(in.count());
        Buffer own = reduceShare(in, shares);
        long[] toRoot = data.each(0);
        toRoot[root] = own.count();
        if (root == data.rank()) data.exchange(out, shares, own, toRoot);
        else data.exchange(in.slice(0, 0), data.each(0), own, toRoot);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in) {
        fold(out, in, data.each(out.count()));
    }

    @Override
    public boolean needsMuchScratch() {
        return true;
    }

    private void fold(Buffer out, Buffer in, long[] counts) {
        StreamWork work = data.work();
        Buffer collected = work.scratch(in.type(), out.count() * data.size());
        data.exchange(collected, data.each(out.count()), in, counts);
        if (out.count() == 0) return;
        MemorySegment all = work.download(collected);
        List<MemorySegment> values = IntStream.range(0, data.size())
                .mapToObj(rank -> all.asSlice(rank * out.byteSize(), out.byteSize()))
                .toList();
        Reducers.of(in.type(), op).fold(values.getFirst(), values);
        work.upload(out, values.getFirst());
    }

    private Buffer reduceShare(Buffer buffer, long[] shares) {
        Buffer own = data.work().scratch(buffer.type(), shares[data.rank()]);
        fold(own, buffer, shares);
        return own;
    }

    private long[] shares(long count) {
        long[] shares = data.each(count / data.size());
        for (int rank = 0; rank < count % data.size(); rank++) shares[rank]++;
        return shares;
    }
}
