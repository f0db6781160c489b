package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Sends and receives on an accelerator, which wait on the host until they have met their partners. */
abstract class TransferOperation<C extends Call> extends DeviceOperation<C> {
    /** For this long, a thread that has not used the group yet may still post what a blocking call waits for. */
    private static final long DEADLOCK_NANOS = TimeUnit.SECONDS.toNanos(3);

    /** The messages that are not in the launch queue yet. */
    final Deque<PeerMessages> pending = new ArrayDeque<>(1);

    private boolean hasMatched;

    TransferOperation(DeviceDispatcher dispatcher, C call) {
        super(dispatcher, call);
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
    }

    /** With {@code inOrder}, no message can be matched before those ahead of it, so only the first is looked at. */
    final Progress advancePending(boolean inOrder) {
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

    /** The messages that have not met their partners, if nothing else of the call is under way. Otherwise none. */
    @Override
    protected List<LinkMessage> unmatched() {
        if (hasLaunches() || !pending.stream().allMatch(PeerMessages::isOnlyWaiting)) return List.of();
        return pending.stream().flatMap(PeerMessages::unmatched).toList();
    }

    /** A blocking call keeps being polled, since it has to look for a deadlock. */
    @Override
    protected final boolean maySleep() {
        if (call.isAsync()) return true;
        if (tracker.hasOneCaller()) return false;
        dispatcher.control.matching().forgetBlockedCall();
        return true;
    }

    @Override
    final void checkWaiting(long waitedNanos) {
        if (waitedNanos < DEADLOCK_NANOS || maySleep()) return;
        List<LinkMessage> unmatched = unmatched();
        if (unmatched.isEmpty() || unmatched.getFirst().peer() < 0) return;
        LinkMessage first = unmatched.getFirst();
        dispatcher.control.matching().requireNoDeadlock(first, first.isSend(), call.tag());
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
