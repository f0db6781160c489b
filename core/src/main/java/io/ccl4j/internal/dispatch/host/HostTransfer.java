package io.ccl4j.internal.dispatch.host;

import io.ccl4j.DType;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Sends and receives on the host. Each message is signed with its type and size, so the ranks need no separate check.
 */
final class HostTransfer extends HostOperation<TransferCall> {
    HostTransfer(HostDispatcher host, TransferCall call) {
        super(host, call);
    }

    @Override
    Task post() {
        List<Transfer> transfers = call.transfers();
        if (transfers.size() == 1 && transfers.get(0).isFromAny()) return postFromAny(transfers.get(0));
        if (transfers.size() != 1 || !transfers.get(0).view().isDense()) return postStaged(transfers, this::post);
        return post(transfers.get(0), transfers.get(0).view().sharedSegment());
    }

    private Task postFromAny(Transfer receive) {
        Task received = postStaged(List.of(receive), this::postOnLinks);
        var taken = (LinkMessage) posted().getFirst();
        return received.thenRun(() -> receive.resolve(taken.peer(), taken.userTag()));
    }

    /** For what a backend's own send and receive cannot express. */
    private Task postOnLinks(Transfer transfer, MemorySegment bytes) {
        long signature = call.signatureOf(transfer.view());
        return host.control
                .links()
                .post(
                        transfer.isSend(),
                        transfer.peer(),
                        Topic.TENSORS,
                        transfer.tag(),
                        signature,
                        bytes,
                        bytes.byteSize());
    }

    private Task post(Transfer transfer, MemorySegment bytes) {
        if (call.comparesShapes()) return postOnLinks(transfer, bytes);
        DType type = transfer.view().dtype();
        return transfer.isSend()
                ? host.communicator.send(bytes, type, transfer.peer(), transfer.tag())
                : host.communicator.recv(bytes, type, transfer.peer(), transfer.tag());
    }
}
