package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.ReduceOp;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.spi.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Reductions that the device cannot do. The vendor still moves the data, and the host reduces it as the cpu backend
 * would. Of a large tensor, each rank collects everyone's values for its own share, and passes the result on. A small
 * one is simply gathered, since that all-to-all would connect every pair of ranks, which takes gigabytes on GPUs.
 */
record HostReductions(DataCollectives data, ReduceOp op) implements Reductions {
    /** The most that a rank gathers from all ranks together. */
    static final long GATHER_BYTES = 4 << 20;

    @Override
    public void allReduce(Buffer buffer) {
        if (isSmall(buffer)) {
            gatherAndFold(buffer, buffer, 0);
            return;
        }
        long[] shares = shares(buffer.count());
        data.allGather(buffer, shares, reduceShare(buffer, shares));
    }

    @Override
    public void reduce(Buffer out, Buffer in, int root) {
        if (isSmall(in)) {
            gatherAndFold(root == data.rank() ? out : out.slice(0, 0), in, 0);
            return;
        }
        long[] shares = shares(in.count());
        Buffer own = reduceShare(in, shares);
        long[] toRoot = data.each(0);
        toRoot[root] = own.count();
        if (root == data.rank()) data.exchange(out, shares, own, toRoot);
        else data.exchange(in.slice(0, 0), data.each(0), own, toRoot);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in) {
        if (isSmall(in)) gatherAndFold(out, in, data.rank() * out.count());
        else exchangeAndFold(out, in, data.each(out.count()));
    }

    @Override
    public boolean needsMuchScratch() {
        return true;
    }

    private boolean isSmall(Buffer in) {
        return in.byteSize() * data.size() <= GATHER_BYTES;
    }

    /** Reduces the elements from {@code start} on, as many as {@code out} holds. */
    private void gatherAndFold(Buffer out, Buffer in, long start) {
        Buffer collected = data.work().scratch(in.type(), in.count() * data.size());
        data.allGather(collected, data.each(in.count()), in);
        fold(out, collected, start);
    }

    private void exchangeAndFold(Buffer out, Buffer in, long[] counts) {
        Buffer collected = data.work().scratch(in.type(), out.count() * data.size());
        data.exchange(collected, data.each(out.count()), in, counts);
        fold(out, collected, 0);
    }

    /** {@code collected} has a part of one size from each rank, and {@code start} is a place within each part. */
    private void fold(Buffer out, Buffer collected, long start) {
        if (out.count() == 0) return;
        StreamWork work = data.work();
        MemorySegment all = work.download(collected);
        long partBytes = collected.byteSize() / data.size();
        List<MemorySegment> values = IntStream.range(0, data.size())
                .mapToObj(rank ->
                        all.asSlice(rank * partBytes + start * out.type().byteSize(), out.byteSize()))
                .toList();
        Reducers.of(out.type(), op).fold(values.getFirst(), values);
        work.upload(out, values.getFirst());
    }

    private Buffer reduceShare(Buffer buffer, long[] shares) {
        Buffer own = data.work().scratch(buffer.type(), shares[data.rank()]);
        exchangeAndFold(own, buffer, shares);
        return own;
    }

    private long[] shares(long count) {
        long[] shares = data.each(count / data.size());
        for (int rank = 0; rank < count % data.size(); rank++) shares[rank]++;
        return shares;
    }
}
