package io.ccl4j.internal.device;

import io.ccl4j.DType;
import io.ccl4j.internal.op.PairAgreement;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Staging;
import io.ccl4j.internal.op.Transfer;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Communicator.Message;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.List;

/**
 * One send, one receive, or all that a batch has for one peer.
 *
 * @param vendorPeer the peer's rank in the communicator
 */
record PeerTransfers(Driver driver, Peers peers, List<Transfer> transfers, boolean batched, int vendorPeer)
        implements Primitive {
    private record Kind(int peer, boolean batched, int directions, int magnitude) {}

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
        return transfers.stream().allMatch(transfer -> transfer.view().numel() == 0);
    }

    @Override
    public List<View> views() {
        return transfers.stream().map(Transfer::view).toList();
    }

    @Override
    public Object kind() {
        int directions = 0;
        long bytes = 0;
        for (Transfer transfer : transfers) {
            if (transfer.view().numel() > 0) directions |= transfer.isSend() ? 1 : 2;
            bytes += transfer.view().byteSize();
        }
        return new Kind(vendorPeer, batched, directions, Long.numberOfLeadingZeros(bytes));
    }

    @Override
    public void enqueue(Communicator communicator, Staging staging, Launch launch) {
        List<Message> messages = new ArrayList<>(transfers.size());
        for (Transfer transfer : transfers) {
            if (transfer.view().numel() == 0) continue;
            View dense = staging.stage(transfer);
            DType type = carrier(dense.dtype());
            long count = dense.byteSize() / type.byteSize();
            messages.add(new Message(transfer.isSend(), dense.address(), count, type, vendorPeer));
        }
        if (batched) communicator.batch(messages, launch);
        else if (messages.getFirst().isSend()) communicator.send(messages.getFirst(), launch);
        else communicator.recv(messages.getFirst(), launch);
    }

    /** The type that the bits travel as. */
    private DType carrier(DType type) {
        if (driver.carries(type)) return type;
        return switch (type) {
            case COMPLEX64 -> DType.FLOAT32;
            case COMPLEX128 -> DType.FLOAT64;
            default -> DType.UINT8;
        };
    }
}
