package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Vote;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Spares a batch with many peers the making of a communicator for each, by having the group's made. The batch invites those
 * peers, and both ends then hold their matched messages back until a {@link BackgroundConnect} has decided.
 *
 * <p>Only a rank that holds a message starts one. Such a rank was about to make a communicator anyway. Any other may be
 * about to exit or be short of memory, or its device may be waiting for the batch, so it is never made to join.
 */
final class BatchConnector {
    private final DeviceDispatcher dispatcher;
    private final AtomicBoolean started = new AtomicBoolean();

    /** Whether the connect has its place in the launch queue, ahead of whatever is proposed from now on. */
    private volatile boolean isScheduled;

    BatchConnector(DeviceDispatcher dispatcher) {
        this.dispatcher = dispatcher;
    }

    /** Called before a batch announces its messages. */
    void invitePeers(List<Transfer> batch) {
        if (!isUndecided()) return;
        List<Integer> unconnected = batch.stream()
                .map(Transfer::peer)
                .distinct()
                .filter(this::lacksPair)
                .toList();
        if (unconnected.size() > 1) unconnected.forEach(vote()::invite);
    }

    /** Whether messages that have been matched with this peer must wait before they are proposed. */
    boolean holds(int peer, boolean peerHasProposed, ArgumentChecks checks) {
        if (!isUndecided() || !lacksPair(peer) || !vote().isInvitedWith(peer)) return false;
        // A peer that proposes has either won the vote, which it cannot without this rank's yes, or has gone on without
        // it.
        if (peerHasProposed) vote().withdraw();
        else if (!started.getAndSet(true)) start(checks);
        return isUndecided();
    }

    /** The connect cannot start in a group that is closing. */
    private void start(ArgumentChecks checks) {
        var _ = PlatformThreads.submit(() -> {
                    var call = new ControlCall(
                            checks, CallMode.ASYNC, DeviceDispatcher.CONNECTING, ControlPlane.ALL, 0, 0, Task::done);
                    var _ = new BackgroundConnect(dispatcher, call).runShared();
                })
                .whenComplete((_, failure) -> {
                    if (failure != null) vote().withdraw();
                });
    }

    void onScheduled() {
        isScheduled = true;
    }

    boolean isScheduled() {
        return isScheduled;
    }

    private boolean isUndecided() {
        return dispatcher.factory.connectsForBatches()
                && !isScheduled
                && !dispatcher.whole.isConnected()
                && !vote().isLost();
    }

    private boolean lacksPair(int peer) {
        return dispatcher.connectedStreamFor(peer) == null;
    }

    private Vote vote() {
        return dispatcher.control.background().vote();
    }
}
