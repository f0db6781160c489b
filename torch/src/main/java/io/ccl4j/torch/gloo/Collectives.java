package io.ccl4j.torch.gloo;

import io.ccl4j.DType;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.spi.Task;
import io.ccl4j.torch.gloo.Slots.Kind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.LongFunction;

/** The messages that each of PyTorch's collectives is on Gloo. They run one at a time, and each takes a number. */
final class Collectives {
    private static final MemorySegment EMPTY = MemorySegment.ofArray(new byte[0]);

    private final Mesh mesh;
    private final int rank;
    private final int size;
    private int nextNumber;

    Collectives(Mesh mesh) {
        this.mesh = mesh;
        rank = mesh.rank;
        size = mesh.size;
    }

    static void check(Collective call) {
        if (call.kind().reduces()) Arithmetic.check(call.type(), call.op());
        if (call.kind() == Collective.Kind.ALL_GATHER && !Collective.isEven(call.outCounts())) {
            throw new IllegalArgumentException("PyTorch's Gloo has no allGather of parts that differ in size");
        }
    }

    Task start(Collective call, MemorySegment out, MemorySegment in, LongFunction<MemorySegment> scratch) {
        int root = call.root();
        Task messages = switch (call.kind()) {
            case BARRIER -> barrier();
            case BROADCAST -> broadcast(rank == root ? in : out, root);
            case ALL_GATHER -> allGather(parts(out, call.outCounts(), call.type()), in);
            case GATHER -> exchange(Kind.GATHER, call, out, in, rank != root, rank == root);
            case SCATTER -> exchange(Kind.SCATTER, call, out, in, rank == root, rank != root);
            case ALL_TO_ALL -> exchange(Kind.ALL_TO_ALL, call, out, in, true, true);
            case ALL_REDUCE -> allReduce(call, in, scratch);
            case REDUCE -> reduce(call, rank == root ? in : copy(in, scratch), scratch);
            case REDUCE_SCATTER -> reduceScatter(call, out, copy(in, scratch), scratch);
        };
        return call.type() == DType.BOOL ? messages.thenRun(() -> Arithmetic.normalizeBools(out)) : messages;
    }

    /** Every rank reports to rank 0, which then answers them all. The two numbers serve as plain tags. */
    Task monitoredBarrier() {
        long reports = Integer.toUnsignedLong(nextNumber++);
        long answers = Integer.toUnsignedLong(nextNumber++);
        MemorySegment own = MemorySegment.ofArray(new int[] {rank});
        if (rank != 0) return mesh.send(own, 0, reports).then(() -> mesh.recv(own, 0, answers));
        return withOthers(peer -> mesh.recv(MemorySegment.ofArray(new int[1]), peer, reports))
                .then(() -> withOthers(peer -> mesh.send(own, peer, answers)));
    }

    /** A dissemination barrier, in which the distance to the partners doubles each round. */
    private Task barrier() {
        long slot = nextSlot(Kind.BARRIER);
        int rounds = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
        return Task.pipeline(
                rounds,
                1,
                round -> Task.all(List.of(
                        mesh.send(EMPTY, after(1L << round), slot), mesh.recv(EMPTY, after(-(1L << round)), slot))));
    }

    /** A binomial tree, in which a rank's parent differs from it in the highest bit of its distance from the root. */
    private Task broadcast(MemorySegment tensor, int root) {
        long slot = nextSlot(Kind.BROADCAST);
        int position = Math.floorMod(rank - root, size);
        int toParent = Integer.highestOneBit(position);
        Task arrival = position == 0 ? Task.done() : mesh.recv(tensor, after(-toParent), slot);
        return arrival.then(() -> {
            List<Task> sends = new ArrayList<>();
            for (long distance = Math.max(2L * toParent, 1); position + distance < size; distance *= 2) {
                sends.add(mesh.send(tensor, after(distance), slot));
            }
            return Task.all(sends);
        });
    }

    /** A ring towards the higher ranks, on which each part travels as two halves. */
    private Task allGather(List<MemorySegment> parts, MemorySegment own) {
        long slot = nextSlot(Kind.ALL_GATHER);
        parts.get(rank).copyFrom(own);
        if (own.byteSize() == 0) return Task.done();
        return Task.pipeline(
                2L * (size - 1),
                2,
                step -> Task.all(List.of(
                        mesh.send(half(parts.get(after(-(step / 2))), step), after(1), slot),
                        mesh.recv(half(parts.get(after(-(step / 2) - 1)), step), after(-1), slot))));
    }

    private static MemorySegment half(MemorySegment part, long step) {
        long middle = part.byteSize() / 2;
        return step % 2 == 0 ? part.asSlice(0, middle) : part.asSlice(middle);
    }

    /** One message for each partner, even if it is empty. Off the root of a gather or scatter, that is the root. */
    private Task exchange(
            Kind kind, Collective call, MemorySegment out, MemorySegment in, boolean sends, boolean receives) {
        long slot = nextSlot(kind);
        List<MemorySegment> outParts = parts(out, call.outCounts(), call.type());
        List<MemorySegment> inParts = parts(in, call.inCounts(), call.type());
        outParts.get(rank).copyFrom(inParts.get(rank));
        List<Task> messages = new ArrayList<>();
        for (int peer : kind == Kind.ALL_TO_ALL || rank == call.root() ? mesh.others() : List.of(call.root())) {
            if (sends) messages.add(mesh.send(inParts.get(peer), peer, slot));
            if (receives) messages.add(mesh.recv(outParts.get(peer), peer, slot));
        }
        return Task.all(messages);
    }

    private Task allReduce(Collective call, MemorySegment values, LongFunction<MemorySegment> scratch) {
        var arithmetic = new Arithmetic(call.type(), call.op());
        return RingReduction.allReduce(mesh, nextSlot(Kind.ALL_REDUCE), values, arithmetic, scratch)
                .thenRun(() -> arithmetic.finish(values, size));
    }

    private Task reduce(Collective call, MemorySegment values, LongFunction<MemorySegment> scratch) {
        var arithmetic = new Arithmetic(call.type(), call.op());
        Task ring = RingReduction.reduce(mesh, nextSlot(Kind.REDUCE), values, arithmetic, call.root(), scratch);
        return rank == call.root() ? ring.thenRun(() -> arithmetic.finish(values, size)) : ring;
    }

    /** PyTorch all-reduces each tensor of the input, and keeps this rank's part. */
    private Task reduceScatter(
            Collective call, MemorySegment out, MemorySegment values, LongFunction<MemorySegment> scratch) {
        List<MemorySegment> parts = parts(values, call.inCounts(), call.type());
        List<MemorySegment> tensors = call.form() == Collective.Form.TENSOR ? List.of(values) : parts;
        return Task.pipeline(tensors.size(), 1, index -> allReduce(call, tensors.get((int) index), scratch))
                .thenRun(() -> out.copyFrom(parts.get(rank)));
    }

    private Task withOthers(IntFunction<Task> message) {
        return Task.all(mesh.others().stream().map(message::apply).toList());
    }

    private long nextSlot(Kind kind) {
        return Slots.of(kind, nextNumber++);
    }

    /** The rank so many places after this one on the ring. */
    private int after(long places) {
        return Math.floorMod(rank + places, size);
    }

    private static MemorySegment copy(MemorySegment input, LongFunction<MemorySegment> scratch) {
        return scratch.apply(input.byteSize()).copyFrom(input);
    }

    private static List<MemorySegment> parts(MemorySegment whole, long[] counts, DType type) {
        List<MemorySegment> parts = new ArrayList<>(counts.length);
        long offset = 0;
        for (long count : counts) {
            parts.add(whole.asSlice(offset, count * type.byteSize()));
            offset += count * type.byteSize();
        }
        return parts;
    }
}
