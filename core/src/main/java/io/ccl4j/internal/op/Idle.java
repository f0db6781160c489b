package io.ccl4j.internal.op;

import java.util.concurrent.locks.LockSupport;

/**
 * How a thread waits between polls: it spins, then yields so that ranks may outnumber cores, then sleeps for an eighth
 * of the time that it has waited.
 */
public final class Idle {
    private static final int SPINS = 200;
    private static final long YIELD_NANOS = 500_000;
    private static final long LONGEST_SLEEP_NANOS = 1_000_000;

    private int polls;
    private long since;

    public void reset() {
        polls = 0;
    }

    /** Whether the wait is still so short that reading the clock would show in it. */
    public boolean isSpinning() {
        return polls < SPINS;
    }

    @SuppressWarnings("ThreadPriorityCheck") // yielding only helps speed; nothing relies on it
    public void pause() {
        if (polls < SPINS) {
            if (++polls == SPINS) since = System.nanoTime();
            Thread.onSpinWait();
            return;
        }
        long waited = System.nanoTime() - since;
        if (waited < YIELD_NANOS) Thread.yield();
        else LockSupport.parkNanos(Math.min(waited / 8, LONGEST_SLEEP_NANOS));
    }
}
