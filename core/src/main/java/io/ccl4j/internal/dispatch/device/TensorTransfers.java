package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task.Progress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A send, a receive, a list of them or a batch, on an accelerator. */
final class TensorTransfers extends TransferOperation<TransferCall> {
    // A plain send or receive uses these again and again.
    private @Nullable PeerMessages onlyMessage;
    private @Nullable DeviceTransfers onlyLaunch;

    private boolean isAttempting;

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
        if (call.isAsync() || call.transfers().size() != 1 || !tracker.hasOneCallerLately()) return false;
        Transfer only = call.transfers().get(0);
        return !call.comparesShapes()
                && !only.isFromAny()
                && only.view().isDense()
                && only.view().numel() > 0;
    }

    private boolean tryAttempt(Transfer transfer) {
        Lockstep lockstep = dispatcher.lockstep(transfer.peer());
        if (!lockstep.isExpected() || !mayEnterQueue() || mayOvertake(transfer, lockstep)) return false;
        DeviceTransfers launch = launchOf(call.transfers(), false);
        add(launch, dispatcher.streamFor(transfer.peer()));
        isAttempting = queue.tryAttempt(launch);
        if (!isAttempting) removeLaunches();
        return isAttempting;
    }

    @Override
    DeviceTransfers launchOf(List<Transfer> transfers, boolean batched) {
        if (batched || call.transfers().size() > 1) return super.launchOf(transfers, batched);
        if (onlyLaunch == null) onlyLaunch = super.launchOf(call.transfers(), false);
        return onlyLaunch;
    }

    private boolean mayOvertake(Transfer transfer, Lockstep lockstep) {
        if (transfer.isSend()) return lockstep.unmatchedSends.get() > 0;
        return tracker.hasOtherOperations()
                && dispatcher.control.matching().isWaitingFor(transfer.peer(), transfer.tag());
    }

    private void announce() {
        List<Transfer> transfers = call.transfers();
        if (call.isBatch()) {
            announceBatch(transfers);
        } else if (transfers.size() > 1) {
            transfers.forEach(transfer -> announce(transfer, newMessages(false, false)));
        } else {
            if (onlyMessage == null) onlyMessage = new PeerMessages(this, false, false);
            pending.add(onlyMessage);
            announce(transfers.get(0), onlyMessage);
        }
    }

    private void announceBatch(List<Transfer> transfers) {
        boolean manyPeers = hasManyPeers(transfers);
        if (manyPeers) dispatcher.connector.invitePeers(transfers);
        Map<Integer, PeerMessages> byPeer = new HashMap<>();
        for (Transfer transfer : transfers)
            announce(transfer, byPeer.computeIfAbsent(transfer.peer(), _ -> newMessages(true, manyPeers)));
    }

    private static void announce(Transfer transfer, PeerMessages among) {
        among.announce(transfer, Topic.TENSORS, transfer.tag());
    }

    private PeerMessages newMessages(boolean isBatch, boolean hasManyPeers) {
        var messages = new PeerMessages(this, isBatch, hasManyPeers);
        pending.add(messages);
        return messages;
    }

    private static boolean hasManyPeers(List<Transfer> transfers) {
        for (Transfer each : transfers) {
            if (each.peer() != transfers.getFirst().peer()) return true;
        }
        return false;
    }

    @Override
    Progress negotiate() {
        if (!isAttempting || onlyLaunch == null) return advancePending(!call.isBatch());
        if (onlyLaunch.isOnStream()) {
            isAttempting = false;
            dispatcher.lockstep(onlyLaunch.partner()).onSuccess();
            return Progress.DONE;
        }
        if (onlyLaunch.failedAttempt() == null) return Progress.IDLE;
        isAttempting = false;
        dispatcher.lockstep(onlyLaunch.partner()).onFailure();
        removeLaunches();
        announce();
        return Progress.MOVED;
    }
}
