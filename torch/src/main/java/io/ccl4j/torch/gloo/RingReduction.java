package io.ccl4j.torch.gloo;

import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;

/**
 * Gloo's all-reduce and reduce. Both cut the tensor into segments, and give each rank a run of them. Partial results
 * travel round a ring towards the lower ranks, and each rank folds them into its own values, until every rank has the
 * results of its own run. These then go on round the ring, or straight to the root.
 *
 * <p>The cut decides the order of each element's fold, so it must be Gloo's to the byte. The last segments may be short
 * or empty, and an empty one is not sent.
 */
final class RingReduction {
    private static final long LONGEST_SEGMENT = 1 << 20;

    /** A step sends what arrived a run earlier, and a run has at least this many segments. */
    private static final int STEPS_IN_FLIGHT = 2;

    private final Mesh mesh;
    private final long slot;
    private final MemorySegment values;
    private final Arithmetic arithmetic;
    private final long segments;
    private final long segmentBytes;
    private final long run;

    private RingReduction(
            Mesh mesh, long slot, MemorySegment values, Arithmetic arithmetic, long segments, long segmentBytes) {
        this.mesh = mesh;
        this.slot = slot;
        this.values = values;
        this.arithmetic = arithmetic;
        this.segments = segments;
        this.segmentBytes = segmentBytes;
        run = segments / mesh.size;
    }

    static Task allReduce(
            Mesh mesh, long slot, MemorySegment values, Arithmetic arithmetic, LongFunction<MemorySegment> scratch) {
        if (values.byteSize() == 0 || mesh.size == 1) return Task.done();
        long segments = countSegments(values, LONGEST_SEGMENT, mesh.size);
        long segmentBytes = roundUp(Math.ceilDiv(values.byteSize(), segments), arithmetic.elementBytes());
        var ring = new RingReduction(mesh, slot, values, arithmetic, segments, segmentBytes);
        long steps = segments - ring.run;
        return ring.fold(steps, scratch).then(() -> Task.pipeline(steps, STEPS_IN_FLIGHT, ring::passResults));
    }

    /** Spoils the values off the root. */
    static Task reduce(
            Mesh mesh,
            long slot,
            MemorySegment values,
            Arithmetic arithmetic,
            int root,
            LongFunction<MemorySegment> scratch) {
        if (values.byteSize() == 0 || mesh.size == 1) return Task.done();
        long shortest = Math.min(Math.ceilDiv(values.byteSize(), 2L * mesh.size), LONGEST_SEGMENT);
        long segmentBytes = roundUp(shortest, arithmetic.elementBytes());
        long segments = countSegments(values, segmentBytes, mesh.size);
        var ring = new RingReduction(mesh, slot, values, arithmetic, segments, segmentBytes);
        // With runs of over two segments these are more steps than the result needs, but Gloo's ranks take them.
        return ring.fold(segments - 2, scratch).then(() -> ring.collectResults(root));
    }

    private Task fold(long steps, LongFunction<MemorySegment> scratch) {
        MemorySegment arrivals = scratch.apply(STEPS_IN_FLIGHT * segmentBytes);
        return Task.pipeline(steps, STEPS_IN_FLIGHT, step -> {
            MemorySegment own = segment(mesh.rank + 2, step);
            MemorySegment received = arrivals.asSlice(step % STEPS_IN_FLIGHT * segmentBytes, own.byteSize());
            return Task.all(List.of(
                    send(segment(mesh.rank + 1, step)), recv(received).thenRun(() -> arithmetic.fold(own, received))));
        });
    }

    private Task passResults(long step) {
        return Task.all(List.of(send(segment(mesh.rank, step)), recv(segment(mesh.rank + 1, step))));
    }

    private Task collectResults(int root) {
        List<Task> messages = new ArrayList<>();
        for (int owner : mesh.rank == root ? mesh.others() : List.of(mesh.rank)) {
            MemorySegment results = slice(owner * run * segmentBytes, run * segmentBytes);
            if (results.byteSize() == 0) continue;
            messages.add(mesh.rank == root ? mesh.recv(results, owner, slot) : mesh.send(results, root, slot));
        }
        return Task.all(messages);
    }

    private Task send(MemorySegment bytes) {
        return bytes.byteSize() == 0 ? Task.done() : mesh.send(bytes, Math.floorMod(mesh.rank - 1, mesh.size), slot);
    }

    private Task recv(MemorySegment bytes) {
        return bytes.byteSize() == 0 ? Task.done() : mesh.recv(bytes, (mesh.rank + 1) % mesh.size, slot);
    }

    /** The segment so many places after the start of a rank's run. */
    private MemorySegment segment(int owner, long places) {
        return slice((owner * run + places) % segments * segmentBytes, segmentBytes);
    }

    private MemorySegment slice(long offset, long length) {
        long start = Math.min(offset, values.byteSize());
        return values.asSlice(start, Math.min(length, values.byteSize() - start));
    }

    private static long countSegments(MemorySegment values, long segmentBytes, int ranks) {
        return roundUp(Math.max(Math.ceilDiv(values.byteSize(), segmentBytes), 2L * ranks), ranks);
    }

    private static long roundUp(long value, long multiple) {
        return Math.ceilDiv(value, multiple) * multiple;
    }
}
