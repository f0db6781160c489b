package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.DType;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Communicator.Parts;
import java.util.Arrays;

/** The collectives that only move data, for any type and any counts. What is uneven becomes an all-to-all. */
public record DataCollectives(Communicator communicator, StreamWork work, int rank, int size) {
    public static boolean isEven(long[] counts) {
        for (long count : counts) {
            if (count != counts[0]) return false;
        }
        return true;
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

    /** The same count for each rank. */
    long[] each(long count) {
        long[] counts = new long[size];
        Arrays.fill(counts, count);
        return counts;
    }

    public void broadcast(Buffer buffer, int root) {
        communicator.broadcast(work.asWireType(buffer), root, work);
    }

    public void allGather(Buffer out, long[] counts, Buffer in) {
        if (isEven(counts)) communicator.allGather(work.asWireType(out), work.asWireType(in), work);
        else communicator.allToAll(parts(out, counts, offsets(counts)), parts(in, each(in.count()), each(0)), work);
    }

    public void exchange(Buffer out, long[] outCounts, Buffer in, long[] inCounts) {
        communicator.allToAll(parts(out, outCounts, offsets(outCounts)), parts(in, inCounts, offsets(inCounts)), work);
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
