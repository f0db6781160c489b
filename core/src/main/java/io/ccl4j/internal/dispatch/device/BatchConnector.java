package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.Vote;
import io.ccl4j.internal.util.PlatformThreads;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Lets a group's first batch with many peers use one communicator for the whole group, in place of one for each peer. The
 * batch invites its peers, and both ends hold their matched messages back while a {@link BackgroundConnect} tries to make it.
 *
 * <p>A rank takes part only if it holds such a message, and so was about to make a communicator anyway. Any other rank may
 * be about to exit or be short of memory, or its device may be waiting for the batch.
 */
final class BatchConnector {
    private static final long LONGEST_VOTE_NANOS = TimeUnit.SECONDS.toNanos(3);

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
                .filter(BatchConnector::needsCommunicator)
                .map(Transfer::peer)
                .distinct()
                .filter(this::lacksPair)
                .toList();
        if (unconnected.size() > 1) unconnected.forEach(vote()::invite);
    }

    /** Whether an operation's matched messages with one peer must wait before they are proposed. */
    boolean holds(TransferOperation<?> operation, List<DeviceMessage> matched, boolean peerHasProposed) {
        int peer = matched.getFirst().transfer().peer();
        if (!isUndecided()
                || !lacksPair(peer)
                || matched.stream().map(DeviceMessage::transfer).noneMatch(BatchConnector::needsCommunicator)
                || !vote().isInvitedWith(peer)) return false;
        // A lost vote has to leave the messages most of their time.
        vote().limit(Math.min(operation.nanosLeft() / 8, LONGEST_VOTE_NANOS));
        // A peer proposes once the vote is over for it. If it was won, this rank has said yes and cannot withdraw.
        if (peerHasProposed) vote().withdraw();
        else if (!started.getAndSet(true)) start(ControlCall.onBehalfOf(operation.call(), DeviceDispatcher.CONNECTING));
        return isUndecided();
    }

    private static boolean needsCommunicator(Transfer transfer) {
        return transfer.view().numel() > 0;
    }

    /** If the connect cannot start, as in a group that is closing, the vote is lost. */
    private void start(ControlCall call) {
        var _ = PlatformThreads.submit(new BackgroundConnect(dispatcher, call)::runShared)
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
