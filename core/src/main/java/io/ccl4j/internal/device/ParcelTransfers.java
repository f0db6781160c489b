package io.ccl4j.internal.device;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.Mismatches;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.PairAgreement;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A self-describing call: the two ranks swap headers when their turn has come, and the rest is a batch. */
final class ParcelTransfers implements Primitive {
    private static final Parcel.Direction[] DIRECTIONS = Parcel.Direction.values();
    private static final int PREFIX = 2;

    private final Peers peers;
    private final Parcel parcel;
    private final Operation operation;
    private final List<Transfer> transfers = new ArrayList<>();
    private final PeerTransfers batch;
    private @Nullable Task headers;
    private boolean known;

    ParcelTransfers(Peers peers, Parcel parcel, Operation operation, int vendorPeer) {
        this.peers = peers;
        this.parcel = parcel;
        this.operation = operation;
        batch = new PeerTransfers(peers, transfers, true, vendorPeer);
    }

    @Override
    public List<Integer> partners() {
        return List.of(parcel.peer());
    }

    @Override
    public boolean isKnown() {
        if (headers == null) headers = swapHeaders();
        known = known || headers.advance() == Task.Progress.DONE;
        return known;
    }

    /** The headers fit already. This keeps a rank out of the vendor when its peer has no memory for the tensors. */
    @Override
    public Task agree() {
        return transfers.isEmpty() ? Task.done() : batch.agree();
    }

    @Override
    public boolean isEmpty() {
        return batch.isEmpty();
    }

    @Override
    public List<View> views() {
        return batch.views();
    }

    @Override
    public Object kind() {
        return batch.kind();
    }

    @Override
    public Consumer<Communicator> stage(Staging staging, StreamWork work) {
        return batch.stage(staging, work);
    }

    @SuppressWarnings("EnumOrdinal") // the order of the directions is part of the protocol
    private Task swapHeaders() {
        byte[] prefix = {
            PairAgreement.SELF_DESCRIBING, (byte) parcel.direction().ordinal()
        };
        Task told = peers.tell(parcel.peer(), Peers.Topic.TRANSFERS, parcel.header(prefix));
        Peers.Message heard = peers.listen(parcel.peer(), Peers.Topic.TRANSFERS);
        return Task.all(List.of(told, heard)).thenRun(() -> read(heard.bytes()));
    }

    private void read(byte[] header) {
        if (header.length < PREFIX || header[0] != PairAgreement.SELF_DESCRIBING) {
            throw Mismatches.ofDescription(peers.rank(), parcel.peer());
        }
        Parcel.Direction mine = parcel.direction();
        Parcel.Direction theirs = DIRECTIONS[Math.floorMod(header[1], DIRECTIONS.length)];
        if (mine.sends() != theirs.receives() || mine.receives() != theirs.sends()) {
            throw new MismatchException(
                    "rank " + peers.rank() + " calls " + mine.method() + ", but rank " + parcel.peer() + " calls "
                            + theirs.method()
                            + ". This backend buffers nothing: ranks that both send must both call exchangeTensors",
                    List.of(peers.rank(), parcel.peer()));
        }
        transfers.addAll(parcel.sends());
        transfers.addAll(parcel.expect(ByteBuffer.wrap(header).position(PREFIX), operation));
    }
}
