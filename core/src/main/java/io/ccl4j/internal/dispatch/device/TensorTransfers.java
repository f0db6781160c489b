package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task.Progress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A send, a receive, a list of them or a batch, on an accelerator. */
final class TensorTransfers extends TransferOperation<TransferCall> {
    /** The call that is attempted in {@link Lockstep}. A blocking operation uses it again and again. */
    private @Nullable DeviceTransfers direct;

    private @Nullable Lockstep attempted;

    TensorTransfers(DeviceDispatcher dispatcher, TransferCall call) {
        super(dispatcher, call);
    }

    @Override
    protected void start() {
        beginTransfers();
        if (!suitsLockstep() || !tryAttempt(call.transfers().get(0))) announce();
    }

    @Override
    boolean suitsLockstep() {
        if (call.isAsync() || call.transfers().size() != 1 || !tracker.hasOneCaller()) return false;
        Transfer only = call.transfers().get(0);
        return !call.comparesShapes()
                && !only.isFromAny()
                && only.view().isDense()
                && only.view().numel() > 0;
    }

    private boolean tryAttempt(Transfer transfer) {
        Lockstep lockstep = dispatcher.lockstep(transfer.peer());
        if (!lockstep.isExpected() || !mayEnterQueue() || mayOvertake(transfer, lockstep)) return false;
        if (direct == null) direct = new DeviceTransfers(dispatcher, call, call.transfers(), false);
        add(direct, dispatcher.streamFor(transfer.peer()));
        if (queue.tryAttempt(direct)) attempted = lockstep;
        else removeLaunches();
        return attempted != null;
    }

    private boolean mayOvertake(Transfer transfer, Lockstep lockstep) {
        if (transfer.isSend()) return lockstep.unmatchedSends.get() > 0;
        return tracker.hasOtherOperations()
                && dispatcher.control.matching().isWaitingFor(transfer.peer(), transfer.tag());
    }

    private void announce() {
        List<Transfer> transfers = call.transfers();
        boolean manyPeers = transfers.stream()
                .anyMatch(each -> each.peer() != transfers.getFirst().peer());
        Map<Integer, PeerMessages> byPeer = new LinkedHashMap<>();
        for (Transfer transfer : transfers) {
            PeerMessages messages = call.isBatch() ? byPeer.get(transfer.peer()) : null;
            if (messages == null) {
                messages = new PeerMessages(this, call.isBatch(), manyPeers);
                byPeer.put(transfer.peer(), messages);
                pending.add(messages);
            }
            messages.announce(transfer, Topic.TENSORS, transfer.tag());
        }
    }

    @Override
    Progress negotiate() {
        Lockstep lockstep = attempted;
        if (lockstep == null || direct == null) return advancePending(!call.isBatch());
        if (direct.isOnStream()) {
            attempted = null;
            lockstep.onSuccess();
            return Progress.DONE;
        }
        if (direct.failedAttempt() == null) return Progress.IDLE;
        attempted = null;
        lockstep.onFailure();
        removeLaunches();
        announce();
        return Progress.MOVED;
    }
}
