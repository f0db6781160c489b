package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.ReduceOp;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.spi.Buffer;
import java.util.Arrays;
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

    /** Takes the scratch that a reduction will use, so that a shortage shows before the ranks have agreed to launch. */
    public static void reserveScratch(
            StreamWork work, CollectiveCall call, @Nullable ReductionPlan plan, int rank, int ranks) {
        long chunk = Math.min(call.bytes(), CHUNK_BYTES);
        if (plan == null && chunk * ranks <= HostReductions.GATHER_BYTES) {
            work.reserve(chunk * ranks);
        } else if (plan == null) {
            // The host needs a rank's share, and every rank's values for that share or for a small last piece.
            long share = Math.ceilDiv(chunk, ranks) + call.type().byteSize();
            work.reserve(share);
            work.reserve(Math.max(share * ranks, HostReductions.GATHER_BYTES));
            DataCollectives.reserveScratch(work);
        } else if (plan.seenAs() != plan.wire()) {
            // The widened values, and their result or the workspace of the conversion.
            for (int buffer = 0; buffer < 2; buffer++)
                work.reserve(chunk / plan.seenAs().byteSize() * plan.wire().byteSize());
        } else if (call.kind() != Kind.ALL_REDUCE) {
            // An input is scaled in a copy, and off the root a vendor may want room for a result that nobody reads.
            long[] counts = call.in().counts();
            boolean reducesToRoots = call.kind() == Kind.REDUCE ? call.root() != rank : !DataCollectives.isEven(counts);
            if (call.op().factor() != 1 && plan.vendorOp().kind() != call.op().kind()) work.reserve(call.bytes());
            if (reducesToRoots && work.driver().needsResultOffRoot())
                work.reserve(
                        Arrays.stream(counts).max().orElseThrow() * call.type().byteSize());
        }
    }

    public void allReduce(Buffer buffer) {
        eachChunk(buffer, buffer, (_, chunk) -> reductions.allReduce(chunk));
    }

    public void reduce(Buffer out, Buffer in, int root) {
        eachChunk(root == data.rank() ? out : in, in, (to, from) -> reductions.reduce(to, from, root));
    }

    /** Some releases and topologies lack the vendor's uneven call, and uneven parts then take a reduce for each rank. */
    public void reduceScatter(Buffer out, Buffer in, long[] counts) {
        if (DataCollectives.isEven(counts) && in.count() <= chunkCount(in)) {
            reductions.reduceScatter(out, in);
            return;
        }
        if (in.count() <= chunkCount(in) && reductions.tryReduceScatter(out, in, counts)) return;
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
