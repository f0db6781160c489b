package io.ccl4j.internal.util;

import java.util.concurrent.locks.LockSupport;

/**
 * How a thread passes the time between the polls of a {@link Wait}, once it has stopped spinning. It yields, so that ranks
 * may outnumber cores, and later sleeps for an eighth of the time that it has waited. That is a millisecond at most,
 * unless the condition can wake the thread.
 */
final class Backoff {
    private static final long YIELD_NANOS = 500_000;

    /**
     * How long a thread yields if no other wants its core. This outlasts a peer's loss of a time slice. If the thread slept,
     * the kernel would move that peer to its core, and the two would share it for milliseconds.
     */
    private static final long YIELD_ALONE_NANOS = 5_000_000;

    /** A yield that takes this long has met a thread with work of its own. */
    private static final long CROWDED_NANOS = 200_000;

    private static final long LONGEST_SLEEP_NANOS = 1_000_000;

    /** A sleep of this length is worth arranging to be woken from. */
    private static final long WAKEABLE_NANOS = 2 * LONGEST_SLEEP_NANOS;

    private Backoff() {}

    /**
     * Pauses once. The caller keeps the state, so that a wait makes no garbage.
     *
     * @param idleSince the {@link System#nanoTime()} at which the thread stopped spinning
     * @param isCrowded what the wait's previous pause has returned, and false at its first
     * @return whether other threads have been found to want the core
     */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only helps speed, and nothing relies on it.
    static boolean pause(Wait.Condition condition, long idleSince, boolean isCrowded, long nanosLeft) {
        long now = System.nanoTime();
        long waited = now - idleSince;
        if (condition instanceof Wait.Wakeable wakeable
                && (wakeable.isPolledElsewhere() || waited / 8 > WAKEABLE_NANOS)
                && trySleep(wakeable, Math.min(Math.max(waited / 8, WAKEABLE_NANOS), nanosLeft))) return isCrowded;
        if (waited >= (isCrowded ? YIELD_NANOS : YIELD_ALONE_NANOS)) {
            LockSupport.parkNanos(Math.min(waited / 8, LONGEST_SLEEP_NANOS));
            return isCrowded;
        }
        Thread.yield();
        return isCrowded
                || System.nanoTime() - now >= CROWDED_NANOS
                || Thread.currentThread().isVirtual();
    }

    private static boolean trySleep(Wait.Wakeable condition, long nanos) {
        long allowed = condition.beginSleep();
        if (allowed == 0) return false;
        LockSupport.parkNanos(Math.min(nanos, allowed));
        condition.endSleep();
        return true;
    }
}
