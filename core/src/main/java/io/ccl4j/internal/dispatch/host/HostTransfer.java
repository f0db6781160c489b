package io.ccl4j.internal.dispatch.host;

import io.ccl4j.DType;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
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
        if (transfers.size() != 1 || !transfers.get(0).view().isDense()) return postStaged(transfers, this::post);
        return post(transfers.get(0), transfers.get(0).view().sharedSegment());
    }

    private Task post(Transfer transfer, MemorySegment bytes) {
        DType type = transfer.view().dtype();
        return transfer.isSend()
                ? host.communicator.send(bytes, type, transfer.peer(), transfer.tag())
                : host.communicator.recv(bytes, type, transfer.peer(), transfer.tag());
    }
}
