package io.ccl4j.internal.dispatch.device;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Whether this rank and one peer expect to meet in blocking calls, as they did for their last message. They then
 * <em>attempt</em> the next: they swap fingerprints at the head of their launch queues, and launch if those fit, which
 * takes the place of both matching and ordering. A wrong guess costs a millisecond, so each makes them slower to try again.
 */
final class Lockstep {
    private static final int LONGEST_REST = 1024;

    /** How many of this rank's sends to the peer have not been matched. An attempt must not overtake them. */
    final AtomicInteger unmatchedSends = new AtomicInteger();

    // Threads may race for these, and a stale value is harmless.
    private boolean expected;
    private int rest;
    private int restLeft;

    boolean isExpected() {
        return expected;
    }

    /** Whether this rank would like the next message to be attempted, given that this one is a blocking call. */
    boolean vote() {
        // This rank would not attempt its next send, and the peer would wait for that in vain.
        if (unmatchedSends.get() > 0) return false;
        if (restLeft == 0) return true;
        restLeft--;
        return false;
    }

    void onVotes(boolean bothAgree) {
        expected = bothAgree;
    }

    void onSuccess() {
        if (rest > 0) rest--;
    }

    void onFailure() {
        expected = false;
        restLeft = rest;
        rest = Math.min(2 * rest + 2, LONGEST_REST);
    }
}
