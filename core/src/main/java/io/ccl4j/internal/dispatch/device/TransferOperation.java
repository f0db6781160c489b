package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.dispatch.DeadlockCheck;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;

/** Sends and receives on an accelerator, which wait on the host until they have met their partners. */
abstract class TransferOperation<C extends Call> extends DeviceOperation<C> {
    private final DeadlockCheck deadlock;

    /** The messages that are not in the launch queue yet. */
    final Deque<PeerMessages> pending = new ArrayDeque<>(1);

    private boolean hasMatched;

    TransferOperation(DeviceDispatcher dispatcher, C call) {
        super(dispatcher, call);
        deadlock = new DeadlockCheck(dispatcher.tracker, call);
    }

    /** The first step of {@link #start()}. */
    final void beginTransfers() {
        begin(true);
        deadlock.reset();
        hasMatched = false;
        if (call.isAsync()) takeTicket();
    }

    /** Whether the call is of the kind that {@link Lockstep} attempts. */
    boolean suitsLockstep() {
        return false;
    }

    @Override
    protected final boolean hasBegun() {
        return hasMatched;
    }

    final void onMatch() {
        hasMatched = true;
        deadlock.onMatch();
    }

    /** The call in the launch queue for matched messages with one peer. */
    DeviceTransfers launchOf(List<Transfer> transfers, boolean batched) {
        return new DeviceTransfers(dispatcher, call, transfers, batched);
    }

    /** With {@code inOrder}, no message can be matched before those ahead of it, so only the first is looked at. */
    final Progress advancePending(boolean inOrder) {
        if (pending.size() == 1) return advanceOnly();
        boolean moved = false;
        for (Iterator<PeerMessages> each = pending.iterator(); each.hasNext(); ) {
            PeerMessages messages = each.next();
            Progress progress = messages.advance();
            moved |= progress != Progress.IDLE;
            if (progress == Progress.DONE) each.remove();
            else if (inOrder && messages.isOnlyWaiting()) break;
        }
        return pending.isEmpty() ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    /** Most calls have one peer, and their polls then make no iterator. */
    private Progress advanceOnly() {
        Progress progress = pending.getFirst().advance();
        if (progress == Progress.DONE) pending.clear();
        return progress;
    }

    /** The messages that have not met their partners, if nothing else of the call is under way. Otherwise none. */
    @Override
    protected List<LinkMessage> unmatched() {
        if (hasLaunches() || !pending.stream().allMatch(PeerMessages::isOnlyWaiting)) return List.of();
        return pending.stream().flatMap(PeerMessages::unmatched).toList();
    }

    @Override
    protected final boolean maySleep() {
        return !deadlock.applies();
    }

    @Override
    final void checkWaiting() {
        deadlock.poll(this::unmatched);
    }

    @Override
    final void closeProposals() {
        for (PeerMessages messages = pending.poll(); messages != null; messages = pending.poll()) messages.abandon();
    }

    @Override
    protected List<Integer> awaited() {
        List<Integer> peers =
                pending.stream().flatMap(PeerMessages::awaited).distinct().toList();
        return peers.isEmpty() ? super.awaited() : peers;
    }
}
