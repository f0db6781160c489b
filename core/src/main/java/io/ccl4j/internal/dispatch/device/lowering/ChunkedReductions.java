package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.ReduceOp;
import io.ccl4j.spi.Buffer;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Cuts a reduction that needs much scratch memory into chunks, which use the same scratch in turn. */
public final class ChunkedReductions {
    private static final long CHUNK_BYTES = 16 << 20;

    private final Reductions reductions;
    private final DataCollectives data;

    private ChunkedReductions(Reductions reductions, DataCollectives data) {
        this.reductions = reductions;
        this.data = data;
    }

    /** Without a plan, the host does the arithmetic. */
    public static ChunkedReductions of(DataCollectives data, @Nullable ReductionPlan plan, ReduceOp op) {
        return new ChunkedReductions(
                plan == null ? new HostReductions(data, op) : new VendorReductions(data, plan, op), data);
    }

    public void allReduce(Buffer buffer) {
        eachChunk(buffer, buffer, (_, chunk) -> reductions.allReduce(chunk));
    }

    public void reduce(Buffer out, Buffer in, int root) {
        eachChunk(root == data.rank() ? out : in, in, (to, from) -> reductions.reduce(to, from, root));
    }

    /** Some releases and topologies lack the vendor's uneven call, so uneven parts take a reduce for each rank. */
    public void reduceScatter(Buffer out, Buffer in, long[] counts) {
        if (DataCollectives.isEven(counts) && in.count() <= chunkCount(in)) {
            reductions.reduceScatter(out, in);
            return;
        }
        long[] offsets = DataCollectives.offsets(counts);
        for (int root = 0; root < counts.length; root++) reduce(out, in.slice(offsets[root], counts[root]), root);
    }

    private void eachChunk(Buffer out, Buffer in, BiConsumer<Buffer, Buffer> call) {
        for (long start = 0, count; start < in.count(); start += count) {
            count = Math.min(chunkCount(in), in.count() - start);
            call.accept(out.slice(start, count), in.slice(start, count));
            data.work().recycle();
        }
    }

    private long chunkCount(Buffer buffer) {
        return reductions.needsMuchScratch() ? CHUNK_BYTES / buffer.type().byteSize() : buffer.count();
    }
}
