package io.ccl4j.internal.host;

import io.ccl4j.internal.call.Collective;
import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.PointToPoint;
import io.ccl4j.internal.call.Side;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.Consensus;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Execution;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Terms;
import io.ccl4j.internal.op.Turns;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/**
 * Runs calls on a host backend. Every message carries a fingerprint of its call and is refused by any other, so data
 * need not wait for the ranks to agree: a collective's check runs beside it.
 */
public final class HostEngine implements Engine {
    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    /** The most bytes that a check gathers from all ranks together. */
    private static final int TINY = 1 << 10;

    private final HostCommunicator communicator;
    private final Peers peers;
    private final boolean checked;
    private final Turns collectives = new Turns();
    private final AtomicInteger parcels = new AtomicInteger();
    private MemorySegment room = NOTHING;

    public HostEngine(HostCommunicator communicator, Operations group) {
        this.communicator = communicator;
        this.peers = group.peers();
        this.checked = group.isChecked();
    }

    @Override
    public Map<String, String> sharedSettings() {
        return Map.of();
    }

    @Override
    public Execution start(PointToPoint call, Operation operation) {
        List<Transfer> transfers = call.transfers();
        Transfer only = transfers.size() == 1 ? transfers.get(0) : null;
        if (only != null && only.view().isDense()) return Execution.of(post(only, only.view()));
        return Execution.of(move(transfers, operation, this::post));
    }

    /** A header's number is the tag of its tensors, so that it does not matter which receiver looks first. */
    @Override
    public Execution start(Parcel call, Operation operation) {
        List<Task> halves = new ArrayList<>();
        int peer = call.peer();
        if (call.direction().sends()) {
            int number = parcels.incrementAndGet();
            halves.add(peers.sendHeader(
                    call.header(
                            ByteBuffer.allocate(Integer.BYTES).putInt(number).array()),
                    peer));
            halves.add(move(call.sends(), operation, (_, dense) -> peers.sendCargo(bytes(dense), peer, number)));
        }
        if (call.direction().receives()) {
            Peers.Message heard = peers.recvHeader(peer);
            halves.add(heard.then(() -> {
                ByteBuffer header = ByteBuffer.wrap(heard.bytes());
                int number = header.getInt();
                return move(
                        call.expect(header, operation),
                        operation,
                        (_, dense) -> peers.recvCargo(bytes(dense), peer, number));
            }));
        }
        return Execution.of(Task.all(halves));
    }

    @Override
    public Execution start(Collective call, Operation operation) {
        return collectives.enqueue(
                operation, () -> ridesOnCheck(call) ? reduceByCheck(call, operation) : begin(call, operation));
    }

    @Override
    public Execution meet(Supplier<Task> messages, Operation operation) {
        return collectives.enqueue(operation, messages);
    }

    @Override
    public long reservedBytes() {
        return communicator.reservedBytes();
    }

    @Override
    public void close() {
        communicator.close();
    }

    private Task begin(Collective call, Operation operation) {
        Terms terms = call.terms(peers.rank());
        peers.begin(terms);
        Task check = checked ? Consensus.on(terms, peers) : Task.done();
        var staging = new Staging(operation.held());
        Staging.Sides dense = staging.stage(call, false);
        staging.pack(Copies::copy);
        Task data = call.isEmpty() ? Task.done() : post(call, dense);
        return new Checked(check, data).thenRun(() -> staging.unpack(Copies::copy));
    }

    /** A tiny all-reduce costs what its messages cost, so its values go in those of the check. */
    private boolean ridesOnCheck(Collective call) {
        return checked
                && call.kind() == Collective.Kind.ALL_REDUCE
                && call.in().tensors().size() == 1
                && Consensus.roomFor(call.in().total() * call.type().byteSize(), peers.size()) <= TINY;
    }

    private Task reduceByCheck(Collective call, Operation operation) {
        View tensor = call.in().tensors().get(0);
        boolean packed = !tensor.isDense();
        View dense = packed ? operation.held().copyOf(tensor.memory(), tensor) : tensor;
        if (room.byteSize() == 0) room = Arena.ofAuto().allocate(TINY, Long.BYTES);
        MemorySegment values = bytes(dense);
        var consensus = new Consensus(call.terms(peers.rank()), peers, values, room);
        return consensus.thenRun(() -> {
            var all = new MemorySegment[peers.size()];
            for (int rank = 0; rank < all.length; rank++) all[rank] = consensus.broughtBy(rank);
            reducer(call).fold(values, Arrays.asList(all));
            if (packed) Copies.copy(tensor, dense);
        });
    }

    private static Task move(List<Transfer> transfers, Operation operation, BiFunction<Transfer, View, Task> post) {
        var staging = new Staging(operation.held());
        View[] dense = new View[transfers.size()];
        for (int i = 0; i < dense.length; i++) dense[i] = staging.stage(transfers.get(i));
        staging.pack(Copies::copy);
        Task[] tasks = new Task[dense.length];
        for (int i = 0; i < dense.length; i++) tasks[i] = post.apply(transfers.get(i), dense[i]);
        return Task.all(List.of(tasks)).thenRun(() -> staging.unpack(Copies::copy));
    }

    private Task post(Transfer transfer, View dense) {
        return transfer.isSend()
                ? communicator.send(bytes(dense), dense.dtype(), transfer.peer(), transfer.tag())
                : communicator.recv(bytes(dense), dense.dtype(), transfer.peer(), transfer.tag());
    }

    private Task post(Collective call, Staging.Sides dense) {
        List<MemorySegment> in = parts(call.in(), dense.in());
        List<MemorySegment> out = call.isInPlace() ? in : parts(call.out(), dense.out());
        return switch (call.kind()) {
            case BROADCAST -> communicator.broadcast((call.root() == peers.rank() ? in : out).getFirst(), call.root());
            case ALL_REDUCE -> Task.pipeline(in.size(), 1, i -> communicator.allReduce(in.get((int) i), reducer(call)));
            case REDUCE -> communicator.reduce(in.getFirst(), reducer(call), call.root());
            case ALL_GATHER -> communicator.allGather(out, in.getFirst());
            case REDUCE_SCATTER -> communicator.reduceScatter(out.getFirst(), in, reducer(call));
            case GATHER, SCATTER, ALL_TO_ALL -> communicator.allToAll(out, in);
        };
    }

    private static Reducer reducer(Collective call) {
        return Reducers.of(call.type(), call.op());
    }

    static List<MemorySegment> parts(Side side, List<View> dense) {
        List<MemorySegment> parts = new ArrayList<>(side.counts().length);
        if (dense.size() == side.counts().length) {
            for (View view : dense) parts.add(bytes(view));
            return parts;
        }
        MemorySegment all = dense.isEmpty() ? NOTHING : bytes(dense.getFirst());
        int elementSize = dense.isEmpty() ? 0 : dense.getFirst().dtype().byteSize();
        long offset = 0;
        for (long count : side.counts()) {
            parts.add(all.asSlice(offset, count * elementSize));
            offset += count * elementSize;
        }
        return parts;
    }

    /** Only blocking calls take confined memory, so its thread cannot close it while another one moves the bytes. */
    private static MemorySegment bytes(View dense) {
        MemorySegment bytes = dense.segment();
        if (!dense.storage().isConfined()) return bytes;
        return HostMemory.INSTANCE.at(bytes.address(), bytes.byteSize());
    }
}
