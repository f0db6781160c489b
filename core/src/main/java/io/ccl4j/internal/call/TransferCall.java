package io.ccl4j.internal.call;

import io.ccl4j.DType;
import io.ccl4j.Envelope;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.TensorSignature;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.View;
import java.util.List;
import java.util.OptionalInt;

/** Sends and receives of tensors: one, a list with one peer, or a batch. */
public final class TransferCall extends Call {
    private final boolean batched;
    private final boolean cancellable;
    private List<Transfer> transfers;

    /** A call for one tensor, which {@link #set} fills in each time that it is used. */
    public TransferCall(ArgumentChecks checks, CallMode mode) {
        super(checks, mode);
        batched = false;
        cancellable = true;
        transfers = List.of(new Transfer(true, null, 0, 0));
    }

    /** Checks every transfer before it changes anything, and then carries out a batch's messages to this rank. */
    public TransferCall(ArgumentChecks checks, CallMode mode, List<Transfer> transfers, boolean batched) {
        super(checks, mode);
        if (transfers.isEmpty() && !batched) throw new IllegalArgumentException("the list of tensors is empty");
        this.batched = batched;
        this.transfers = transfers;
        cancellable = transfers.stream()
                .allMatch(each -> each.isSend() == transfers.getFirst().isSend()
                        && each.peer() == transfers.getFirst().peer()
                        && each.peer() != checks.members().rank());
        if (batched) name = "batch";
        else
            describe(
                    transfers.getFirst().isSend(),
                    transfers.getFirst().peer(),
                    transfers.getFirst().tag());
        checkAndPin();
    }

    public void set(boolean isSend, View tensor, int peer, int tag) {
        transfers.get(0).set(isSend, tensor, peer, tag);
        describe(isSend, peer, tag);
        checkAndPin();
    }

    /** Without a tag, it takes a message with any. */
    public void setFromAny(View tensor, OptionalInt tag) {
        checks.control().requireRecvAny();
        if (checks.members().size() == 1)
            throw new IllegalStateException("the group has no other rank to receive from");
        tag.ifPresent(ArgumentChecks::checkTag);
        transfers.get(0).setFromAny(tensor, tag.orElse(ControlPlane.ANY));
        name = "recvAny";
        peer = ControlPlane.ANY;
        this.tag = tag.orElse(0);
        checkAndPin();
    }

    /** What a receive from any rank has taken into this tensor, once it has succeeded. */
    public Envelope envelope(DType type, long numel) {
        return new Envelope(transfers.get(0).peer(), transfers.get(0).tag(), type, numel);
    }

    @Override
    public boolean isCancellable() {
        return cancellable;
    }

    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    private void describe(boolean isSend, int newPeer, int newTag) {
        String newName = isSend ? "send" : "recv";
        if (name != newName) name = newName;
        peer = newPeer;
        tag = newTag;
    }

    @Override
    void checkAndPinTensors() {
        bytes = 0;
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            if (!transfer.isFromAny()) checks.checkPeer(transfer.peer(), transfer.tag(), batched);
            pin(transfer.view(), !transfer.isSend());
            bytes += transfer.view().byteSize();
        }
        if (transfers.size() == 1 && !batched) return;
        List<View> outputs = transfers.stream()
                .filter(each -> !each.isSend())
                .map(Transfer::view)
                .toList();
        ArgumentChecks.checkOutputsApart(outputs);
        if (batched) transfers = new LocalTransfers(this).carryOut(outputs);
    }

    @Override
    public List<Block> release(boolean failed) {
        for (int i = 0; i < transfers.size(); i++) transfers.get(i).dropView();
        return super.release(failed);
    }

    public boolean comparesShapes() {
        return checks.settings().shapes();
    }

    @Override
    public long signatureOf(View tensor) {
        return comparesShapes() ? TensorSignature.of(tensor.dtype(), tensor.shape()) : super.signatureOf(tensor);
    }

    /** The transfers with other ranks. */
    public List<Transfer> transfers() {
        return transfers;
    }

    /** Whether the transfers run side by side, and not one after another. */
    public boolean isBatch() {
        return batched;
    }
}
