package io.ccl4j.internal.op;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.util.ErrorText;
import java.time.Duration;
import java.util.List;

/** How far the cancelling of one operation has come. Its user may ask for it, and so may its own time limit. */
final class Cancellation {
    private volatile boolean askedByUser;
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

    /** The operation has met its partner, and goes on. */
    void refuse() {
        refused = true;
    }

    void succeed() {
        succeeded = true;
    }

    boolean hasSucceeded() {
        return succeeded;
    }

    boolean isAskedByUser() {
        return askedByUser;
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

    /** Only the receiver can cancel a send. If it is frozen, the wait for it ends at the group's timeout. */
    void requireAnswerInTime(long now, Duration timeout, int peer) {
        if (!begun) begunAt = now;
        begun = true;
        if (now - begunAt < timeout.toNanos()) return;
        throw new CclTimeoutException(
                "rank " + peer + " has not answered the cancel within " + ErrorText.duration(timeout), List.of(peer));
    }
}
