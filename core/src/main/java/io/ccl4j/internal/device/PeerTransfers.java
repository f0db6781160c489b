package io.ccl4j.internal.device;

import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.PairAgreement;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Communicator.Message;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * One send, one receive, or all that a batch has for one peer.
 *
 * @param vendorPeer the peer's rank in the communicator
 */
record PeerTransfers(Peers peers, List<Transfer> transfers, boolean batched, int vendorPeer) implements Primitive {
    private record Kind(int peer, boolean batched, int directions, int magnitude, boolean dense) {}

    @Override
    public List<Integer> partners() {
        return List.of(transfers.getFirst().peer());
    }

    @Override
    public Task agree() {
        return new PairAgreement(peers, transfers.getFirst().peer(), transfers, batched);
    }

    @Override
    public boolean isEmpty() {
        for (int i = 0; i < transfers.size(); i++) {
            if (transfers.get(i).view().numel() > 0) return false;
        }
        return true;
    }

    @Override
    public List<View> views() {
        if (transfers.size() == 1) return List.of(transfers.get(0).view());
        return transfers.stream().map(Transfer::view).toList();
    }

    @Override
    public Object kind() {
        int directions = 0;
        long bytes = 0;
        boolean dense = true;
        for (Transfer transfer : transfers) {
            if (transfer.view().numel() > 0) directions |= transfer.isSend() ? 1 : 2;
            bytes += transfer.view().byteSize();
            dense &= transfer.view().isDense();
        }
        return new Kind(vendorPeer, batched, directions, Primitive.magnitude(bytes), dense);
    }

    @Override
    public Consumer<Communicator> stage(Staging staging, StreamWork work) {
        List<Message> messages = new ArrayList<>(transfers.size());
        for (Transfer transfer : transfers) {
            if (transfer.view().numel() == 0) continue;
            Buffer buffer = work.carried(StreamWork.buffer(staging.stage(transfer)));
            messages.add(new Message(transfer.isSend(), buffer, vendorPeer));
        }
        if (batched) return communicator -> communicator.batch(messages, work);
        Message only = messages.getFirst();
        if (only.isSend()) return communicator -> communicator.send(only, work);
        return communicator -> communicator.recv(only, work);
    }
}
