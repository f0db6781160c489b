package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferFingerprint;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Messages with one peer that are launched together. None of them is empty. */
final class DeviceTransfers extends DeviceCall {
    /** A longer batch could fill the stream by itself. */
    private static final int MOST_DIRECT_MESSAGES = 8;

    private final Call call;
    private final List<Transfer> transfers;
    private final boolean batched;
    private final TransferFingerprint fingerprint;

    /** What the vendor is given for each transfer. It is empty unless some tensor needs {@link #staging}. */
    private final List<View> dense = new ArrayList<>(1);

    private @Nullable Staging staging;

    DeviceTransfers(DeviceDispatcher dispatcher, Call call, List<Transfer> transfers, boolean batched) {
        super(dispatcher, call);
        this.call = call;
        this.transfers = transfers;
        this.batched = batched || transfers.size() > 1;
        fingerprint = new TransferFingerprint(control.members().rank(), transfers);
    }

    @Override
    int partner() {
        return transfers.get(0).peer();
    }

    /** A vendor links two ranks once for each direction, whatever the size of the messages. */
    @Override
    long connectionKey() {
        if (!isDense() || transfers.size() > MOST_DIRECT_MESSAGES) return NOT_DIRECT;
        long connectionKey = (long) partner() << 3 | (batched ? 4 : 0);
        for (int i = 0; i < transfers.size(); i++)
            connectionKey |= transfers.get(i).isSend() ? 1 : 2;
        return connectionKey;
    }

    @Override
    void stage() {
        if (isDense()) return;
        staging = new Staging(call.memory());
        for (Transfer transfer : transfers) dense.add(staging.stage(transfer));
        work.reserveForCopies(staging.largestBytes());
        work.reserveIndex(staging.indexBytes());
    }

    @Override
    CallFingerprint fingerprint() {
        return fingerprint;
    }

    @Override
    void enqueue(Communicator communicator) {
        if (staging != null) staging.pack(work::copy);
        if (batched) {
            communicator.batch(
                    IntStream.range(0, transfers.size()).mapToObj(this::message).toList(), work);

        } else if (transfers.get(0).isSend()) {
            communicator.send(message(0), work);
        } else {
            communicator.recv(message(0), work);
        }
        if (staging != null) staging.unpack(work::copy);
    }

    @Override
    void forgetTensors() {
        dense.clear();
        staging = null;
    }

    private Communicator.Message message(int index) {
        Transfer transfer = transfers.get(index);
        View view = staging == null ? transfer.view() : dense.get(index);
        return new Communicator.Message(transfer.isSend(), work.asWireType(StreamWork.buffer(view)), vendorPeer());
    }

    private boolean isDense() {
        for (int i = 0; i < transfers.size(); i++) {
            if (!transfers.get(i).view().isDense()) return false;
        }
        return true;
    }
}
