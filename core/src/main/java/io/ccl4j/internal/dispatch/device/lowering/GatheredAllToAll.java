package io.ccl4j.internal.dispatch.device.lowering;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.DType;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Communicator.Parts;
import java.lang.foreign.MemorySegment;

/**
 * An all-to-all for a communicator that has none. The ranks gather where each keeps its parts. They then gather their
 * whole inputs, a window at a time, and each copies out what is meant for it.
 */
record GatheredAllToAll(Communicator communicator, StreamWork work, int rank, int size) {
    /** Holds a window of every rank, and one more for a rank whose input ends within the window. */
    private static final long SCRATCH_BYTES = 8 << 20;

    private static final long ALIGNMENT = 512;

    /** A host reduction makes two all-to-alls before its scratch is used again. */
    static void reserveScratch(StreamWork work) {
        for (int call = 0; call < 2; call++) work.reserve(SCRATCH_BYTES);
    }

    void run(Parts out, Parts in) {
        Buffer scratch = work.scratch(DType.UINT8, SCRATCH_BYTES);
        long window = SCRATCH_BYTES / (size + 1) / ALIGNMENT * ALIGNMENT;
        Buffer padded = scratch.slice(0, window);
        Buffer gathered = scratch.slice(window, size * window);
        long[] ranges = gatherRanges(in, padded, gathered);
        long end = 0;
        for (int i = 1; i < ranges.length; i += 2) end = Math.max(end, ranges[i]);

        Buffer input = in.buffer().as(DType.UINT8);
        Buffer output = out.buffer().as(DType.UINT8);
        for (long start = 0; start < end; start += window) {
            long length = Math.min(window, end - start);
            long own = Math.clamp(input.count() - start, 0, length);
            if (own < length) work.copy(padded.slice(0, own), input.slice(start, own));
            Buffer sent = own < length ? padded.slice(0, length) : input.slice(start, length);
            communicator.allGather(gathered.slice(0, size * length), sent, work);
            for (int peer = 0; peer < size; peer++) {
                int range = 2 * (peer * size + rank);
                long from = Math.max(ranges[range], start);
                long bytes = Math.min(ranges[range + 1], start + length) - from;
                if (bytes <= 0) continue;
                long to = out.offsets()[peer] * out.buffer().type().byteSize() + from - ranges[range];
                work.copy(output.slice(to, bytes), gathered.slice(peer * length + from - start, bytes));
            }
        }
    }

    /** For each sender and each of its receivers, the first byte of the part and the one after its last. */
    private long[] gatherRanges(Parts in, Buffer ownRoom, Buffer allRoom) {
        long bytes = 2L * size * Long.BYTES;
        int unit = in.buffer().type().byteSize();
        MemorySegment own = work.hostScratch(bytes).asSlice(0, bytes);
        for (int peer = 0; peer < size; peer++) {
            if (in.counts()[peer] == 0) continue;
            own.setAtIndex(JAVA_LONG, 2L * peer, in.offsets()[peer] * unit);
            own.setAtIndex(JAVA_LONG, 2L * peer + 1, (in.offsets()[peer] + in.counts()[peer]) * unit);
        }
        Buffer all = allRoom.slice(0, size * bytes);
        work.upload(ownRoom.slice(0, bytes), own);
        communicator.allGather(all, ownRoom.slice(0, bytes), work);
        return work.download(all).toArray(JAVA_LONG);
    }
}
