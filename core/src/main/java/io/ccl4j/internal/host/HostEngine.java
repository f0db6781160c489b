package io.ccl4j.internal.host;

import io.ccl4j.internal.op.AllOf;
import io.ccl4j.internal.op.Call;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Execution;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.Staging;
import io.ccl4j.internal.op.Transfer;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/** Runs calls on a host backend. There is no step of agreement: each message carries its type and length. */
public record HostEngine(HostCommunicator communicator) implements Engine {
    @Override
    public Map<String, String> sharedSettings() {
        return Map.of();
    }

    @Override
    public Execution start(Call call, Operation operation) {
        var staging = new Staging(operation.held(), Copies::copy);
        List<Transfer> transfers = call.transfers();
        Task task = transfers.size() == 1
                ? post(transfers.getFirst(), staging)
                : new AllOf(transfers.stream().map(each -> post(each, staging)).toList());
        return new Staged(task, staging);
    }

    private Task post(Transfer transfer, Staging staging) {
        View dense = staging.stage(transfer);
        MemorySegment buffer = dense.segment();
        // Only blocking calls take confined memory, so its thread cannot close it while another one moves the bytes.
        if (dense.storage().isConfined()) {
            buffer = MemorySegment.ofAddress(buffer.address()).reinterpret(buffer.byteSize());
        }
        return transfer.isSend()
                ? communicator.send(buffer, dense.dtype(), transfer.peer(), transfer.tag())
                : communicator.recv(buffer, dense.dtype(), transfer.peer(), transfer.tag());
    }

    private record Staged(Task task, Staging staging) implements Execution {
        @Override
        public Progress advance() {
            Progress progress = task.advance();
            if (progress == Progress.DONE) staging.unpack();
            return progress;
        }

        @Override
        public List<Integer> awaited() {
            return task.awaited();
        }
    }
}
