package io.ccl4j.internal.op;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.spi.Task.Progress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** The cancelling of one operation. Its user may ask for it, and so may its own time limit. */
final class Cancellation {
    private volatile boolean askedByUser;

    /** Whether the operation has met its partner, and goes on. */
    private volatile boolean refused;

    // These belong to the thread that polls.
    private boolean expired;
    private boolean succeeded;
    private boolean begun;
    private long begunAt;

    void askForUser() {
        askedByUser = true;
    }

    void askForExpiry() {
        expired = true;
    }

    boolean hasExpired() {
        return expired;
    }

    boolean isRefused() {
        return refused;
    }

    boolean isPending() {
        return (askedByUser || expired) && !refused;
    }

    /** Advances the operation while the cancel is pending. It is done when that has succeeded, or has been cancelled. */
    Progress advance(Operation<?> operation) {
        succeeded = operation.tryTakeBack();
        if (succeeded) return Progress.DONE;
        // A message may succeed at any moment. In this order, one that the list lacks is sure to count as a beginning.
        List<LinkMessage> messages = operation.unmatched();
        boolean decided = messages.isEmpty() || operation.hasBegun() || LinkMessage.tryCancel(messages);
        try {
            Progress progress = operation.advance();
            if (decided) refused = true;
            else requireAnswerInTime(operation.tracker, messages.getFirst().peer());
            return progress;
        } catch (CancellationException e) {
            succeeded = true;
            return Progress.DONE;
        }
    }

    /** Only the receiver can cancel a send. If it is frozen, the wait for it ends at the group's timeout. */
    private void requireAnswerInTime(OperationTracker tracker, int peer) {
        long now = tracker.clock().nanoTime();
        Duration timeout = tracker.settings().timeout();
        if (!begun) begunAt = now;
        begun = true;
        if (now - begunAt < timeout.toNanos()) return;
        throw new CclTimeoutException(
                "rank " + peer + " has not answered the cancel within " + ErrorText.duration(timeout), List.of(peer));
    }

    /** What the operation throws if it has been cancelled, and otherwise null. */
    @Nullable
    RuntimeException outcome(Operation<?> operation) {
        if (!succeeded) return null;
        if (askedByUser) return new CancellationException(operation + " was cancelled");
        Call call = operation.call();
        List<Integer> ranks = call.peer() < 0 ? List.of() : List.of(call.peer());
        return new CclTimeoutException(
                operation + " met no partner within " + ErrorText.duration(call.timeout()) + ", and was cancelled"
                        + operation.tracker.control().members().inWorld(ranks),
                ranks);
    }
}
