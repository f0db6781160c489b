package io.ccl4j.internal.util;

import io.ccl4j.spi.Task.Progress;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * The one loop in which ccl4j waits. It polls a condition until that is done, a limit has passed or the thread is
 * interrupted. A condition that belongs to a group also ends the wait when the group fails.
 *
 * <p>Between polls the thread spins, then yields so that ranks may outnumber cores, and then sleeps for an eighth of
 * the time that it has waited. That is a millisecond at most, unless the condition can wake the thread.
 */
public final class Wait {
    public static final long FOREVER = Long.MAX_VALUE;

    /** How many polls a wait spins for. Within them, reading a clock would be a noticeable part of the wait. */
    public static final int SPINS = 200;

    private static final int POLLS_WITHOUT_PAUSE = 50;
    private static final long YIELD_NANOS = 500_000;
    private static final long LONGEST_SLEEP_NANOS = 1_000_000;

    /** What is waited for. A poll does whatever work it can, and throws to end the wait with a failure. */
    @FunctionalInterface
    public interface Condition {
        Progress poll();
    }

    /** A condition that can unpark the waiting thread, which then need not keep polling. */
    public interface Wakeable extends Condition {
        /** Returns how long this thread may sleep, or 0 if it has to poll. {@link #endSleep()} follows a sleep. */
        long beginSleep();

        void endSleep();
    }

    public enum Outcome {
        DONE,
        TIMED_OUT,
        INTERRUPTED
    }

    private Wait() {}

    /** Polls at least once. An interrupt ends the wait, and the thread stays interrupted. */
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only helps speed, and nothing relies on it.
    public static Outcome until(Condition condition, Clock clock, long limitNanos) {
        long start = limitNanos == FOREVER ? 0 : clock.nanoTime();
        long idleSince = 0;
        int polls = 0;
        int idlePolls = 0;
        for (Progress progress = condition.poll(); progress != Progress.DONE; progress = condition.poll()) {
            // As with a lock that is free, a wait that is over almost at once does not mind an interrupt.
            if (polls < SPINS) polls++;
            else if (Thread.currentThread().isInterrupted()) return Outcome.INTERRUPTED;
            if (limitNanos != FOREVER && clock.nanoTime() - start >= limitNanos) return Outcome.TIMED_OUT;
            if (progress == Progress.MOVED) {
                idlePolls = 0;
            } else if (idlePolls < SPINS) {
                if (++idlePolls == SPINS) idleSince = System.nanoTime();
                // A pause takes longer than a poll, and would delay a reply from the next core.
                if (idlePolls > POLLS_WITHOUT_PAUSE) Thread.onSpinWait();
            } else {
                long idleNanos = System.nanoTime() - idleSince;
                if (idleNanos < YIELD_NANOS) Thread.yield();
                else
                    sleep(
                            condition,
                            idleNanos / 8,
                            limitNanos == FOREVER ? FOREVER : limitNanos - (clock.nanoTime() - start));
            }
        }
        return Outcome.DONE;
    }

    private static void sleep(Condition condition, long nanos, long nanosLeft) {
        if (nanos > 2 * LONGEST_SLEEP_NANOS && condition instanceof Wakeable wakeable) {
            long allowed = wakeable.beginSleep();
            if (allowed > 0) {
                LockSupport.parkNanos(Math.min(Math.min(nanos, allowed), nanosLeft));
                wakeable.endSleep();
                return;
            }
        }
        LockSupport.parkNanos(Math.min(nanos, LONGEST_SLEEP_NANOS));
    }

    /** For a wait that must not be cut short, such as a close. Returns false at the limit, and keeps an interrupt. */
    public static boolean uninterruptibly(Condition condition, Clock clock, long limitNanos) {
        long start = clock.nanoTime();
        boolean interrupted = false;
        try {
            Outcome outcome = until(condition, clock, limitNanos);
            while (outcome == Outcome.INTERRUPTED) {
                interrupted |= Thread.interrupted();
                outcome = until(condition, clock, limitNanos - (clock.nanoTime() - start));
            }
            return outcome == Outcome.DONE;
        } finally {
            if (interrupted) Thread.currentThread().interrupt();
        }
    }

    /** Like {@link #isTrue}, for what may take minutes and is not urgent. The thread sleeps for up to 50 ms at a time. */
    public static Condition isTrueLater(BooleanSupplier test) {
        return new Wakeable() {
            @Override
            public Progress poll() {
                return test.getAsBoolean() ? Progress.DONE : Progress.IDLE;
            }

            @Override
            public long beginSleep() {
                return 50 * LONGEST_SLEEP_NANOS;
            }

            @Override
            public void endSleep() {}
        };
    }

    /** Turns a test that does no work into a condition. */
    public static Condition isTrue(BooleanSupplier test) {
        return () -> test.getAsBoolean() ? Progress.DONE : Progress.IDLE;
    }
}
