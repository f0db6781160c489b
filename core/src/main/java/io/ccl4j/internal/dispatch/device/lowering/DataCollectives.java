package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.DType;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Communicator.Parts;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Primitive;
import java.util.Arrays;

/** The collectives that only move data, for any type and any counts. What the vendor lacks becomes an all-to-all. */
public record DataCollectives(
        Communicator communicator, CommunicatorFactory vendor, StreamWork work, int rank, int size) {
    public static boolean isEven(long[] counts) {
        return CollectiveCall.isEven(counts);
    }

    /** Where each part starts, if they follow one another. */
    static long[] offsets(long[] counts) {
        long[] offsets = new long[counts.length];
        for (int i = 1; i < counts.length; i++) offsets[i] = offsets[i - 1] + counts[i - 1];
        return offsets;
    }

    /** Takes the scratch that an all-to-all needs on a rank with nothing to send or nothing to receive. */
    public static void reserveScratch(StreamWork work) {
        for (int buffer = 0; buffer < 2; buffer++) work.reserve(DType.COMPLEX128.byteSize());
    }

    /** Takes the scratch for the calls that this vendor lacks, and that others have. */
    public static void reserveForLacking(StreamWork work, CommunicatorFactory vendor, CollectiveCall call) {
        if (call.kind() == Kind.BROADCAST && !vendor.has(Primitive.BROADCAST)) reserveScratch(work);
        if (!vendor.has(Primitive.ALL_TO_ALL)) GatheredAllToAll.reserveScratch(work);
    }

    /** The same count for each rank. */
    long[] each(long count) {
        long[] counts = new long[size];
        Arrays.fill(counts, count);
        return counts;
    }

    public void broadcast(Buffer buffer, int root) {
        if (size == 1 || vendor.has(Primitive.BROADCAST)) {
            communicator.broadcast(work.asWireType(buffer), root, work);
            return;
        }
        Parts nothing = parts(buffer.slice(0, 0), each(0), each(0));
        long[] counts = each(root == rank ? buffer.count() : 0);
        counts[root] = root == rank ? 0 : buffer.count();
        Parts all = parts(buffer, counts, each(0));
        if (root == rank) allToAll(nothing, all);
        else allToAll(all, nothing);
    }

    public void allGather(Buffer out, long[] counts, Buffer in) {
        if (isEven(counts)) {
            communicator.allGather(work.asWireType(out), work.asWireType(in), work);
        } else if (vendor.has(Primitive.UNEVEN_ALL_GATHER) && hasNoEmptyPart(counts)) {
            communicator.allGather(parts(out, counts, offsets(counts)), work.asWireType(in), work);
        } else {
            allToAll(parts(out, counts, offsets(counts)), parts(in, each(in.count()), each(0)));
        }
    }

    /** Queues the vendor's own scatter or all-to-all, if it has one for this call, and tells whether it has. */
    public boolean tryEvenCall(CollectiveCall call, Buffer out, Buffer in) {
        boolean scatters = call.kind() == Kind.SCATTER;
        if (size == 1
                || !call.areSplitsEvenOnAll()
                || !vendor.has(scatters ? Primitive.SCATTER : Primitive.EVEN_ALL_TO_ALL)) return false;
        if (out.count() == 0) return true;
        if (scatters) communicator.scatter(work.asWireType(out), work.asWireType(in), call.root(), work);
        else communicator.allToAll(work.asWireType(out), work.asWireType(in), work);
        return true;
    }

    public void exchange(Buffer out, long[] outCounts, Buffer in, long[] inCounts) {
        allToAll(parts(out, outCounts, offsets(outCounts)), parts(in, inCounts, offsets(inCounts)));
    }

    static boolean hasNoEmptyPart(long[] counts) {
        return Arrays.stream(counts).allMatch(count -> count > 0);
    }

    private void allToAll(Parts out, Parts in) {
        if (size == 1 || vendor.has(Primitive.ALL_TO_ALL)) communicator.allToAll(out, in, work);
        else new GatheredAllToAll(communicator, work, rank, size).run(out, in);
    }

    /** A rank with nothing to move still takes part, and vendors want two different addresses even then. */
    private Parts parts(Buffer buffer, long[] counts, long[] offsets) {
        Buffer carried = work.asWireType(buffer.count() == 0 ? work.scratch(buffer.type(), 1) : buffer);
        int scale = buffer.type().byteSize() / carried.type().byteSize();
        return new Parts(carried, scaled(counts, scale), scaled(offsets, scale));
    }

    private static long[] scaled(long[] counts, int scale) {
        return scale == 1
                ? counts
                : Arrays.stream(counts).map(count -> count * scale).toArray();
    }
}
