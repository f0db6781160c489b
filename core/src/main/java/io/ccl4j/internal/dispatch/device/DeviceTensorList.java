package io.ccl4j.internal.dispatch.device;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A self-describing call on a device. The two ranks swap headers when their turn has come, and the rest is a batch. */
final class DeviceTensorList extends DeviceTransfers {
    private static final TensorListCall.Direction[] DIRECTIONS = TensorListCall.Direction.values();

    private final TensorListCall call;
    private final List<Transfer> transfers;
    private @Nullable Task headers;
    private boolean known;

    DeviceTensorList(DeviceDispatcher dispatcher, TensorListCall call) {
        this(dispatcher, call, new ArrayList<>());
    }

    private DeviceTensorList(DeviceDispatcher dispatcher, TensorListCall call, List<Transfer> transfers) {
        super(dispatcher, call, transfers, true);
        this.call = call;
        this.transfers = transfers;
    }

    @Override
    int partner() {
        return call.peer();
    }

    @Override
    boolean isEmpty() {
        return known && super.isEmpty();
    }

    /** It allocates the tensors that it receives. */
    @Override
    long connectionKey() {
        return NOT_DIRECT;
    }

    /**
     * The agreement that follows keeps a rank out of the vendor's library if its peer has no memory for the tensors.
     */
    @Override
    boolean tryStage() {
        if (headers == null) headers = swapHeaders();
        known = headers.advance() == Progress.DONE;
        return known && super.tryStage();
    }

    @Override
    void forgetTensors() {
        transfers.clear();
        super.forgetTensors();
    }

    @SuppressWarnings("EnumOrdinal") // The order of the directions is part of the protocol.
    private Task swapHeaders() {
        Task sent = control.sendHeader(
                call.peer(), Topic.PAIR_CHECK, call.header(call.direction().ordinal()));
        ControlPlane.Incoming theirs = control.recvHeader(call.peer(), Topic.PAIR_CHECK);
        return Task.all(List.of(theirs, sent)).thenRun(() -> read(ByteBuffer.wrap(theirs.bytes())));
    }

    private void read(ByteBuffer header) {
        int rank = control.members().rank();
        TensorListCall.Direction mine = call.direction();
        TensorListCall.Direction theirs = DIRECTIONS[Math.floorMod(header.getInt(), DIRECTIONS.length)];
        if (mine.sends() != theirs.receives() || mine.receives() != theirs.sends()) {
            throw new MismatchException(
                    "rank " + rank + " calls " + mine.method() + ", but rank " + call.peer() + " calls "
                            + theirs.method()
                            + ". This backend buffers nothing: ranks that both send must both call exchangeTensors",
                    List.of(rank, call.peer()));
        }
        transfers.addAll(call.sends());
        transfers.addAll(call.allocateReceives(header));
    }
}
