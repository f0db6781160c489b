package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.View;
import java.util.List;

/** Sends and receives of tensors: one, a list with one peer, or a batch. */
public final class TransferCall extends Call {
    private final boolean batched;
    private List<Transfer> transfers;

    /** A call for one tensor, which {@link #set} fills in each time that it is used. */
    public TransferCall(ArgumentChecks checks, CallMode mode) {
        super(checks, mode);
        batched = false;
        transfers = List.of(new Transfer(true, null, 0, 0));
    }

    /** Checks every transfer before it changes anything, and then carries out a batch's messages to this rank. */
    public TransferCall(ArgumentChecks checks, CallMode mode, List<Transfer> transfers, boolean batched) {
        super(checks, mode);
        if (transfers.isEmpty() && !batched) throw new IllegalArgumentException("the list of tensors is empty");
        this.batched = batched;
        this.transfers = transfers;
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

    private void describe(boolean isSend, int newPeer, int newTag) {
        name = isSend ? "send" : "recv";
        peer = newPeer;
        tag = newTag;
    }

    @Override
    void checkAndPinTensors() {
        bytes = 0;
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            checks.checkPeer(transfer.peer(), transfer.tag(), batched);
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

    /** The transfers with other ranks. */
    public List<Transfer> transfers() {
        return transfers;
    }

    /** Whether the transfers run side by side, and not one after another. */
    public boolean isBatch() {
        return batched;
    }
}
