package io.ccl4j.internal.util;

import io.ccl4j.spi.Task.Progress;
import java.util.function.BooleanSupplier;

/**
 * The one loop in which ccl4j waits. It polls a condition until that is done, a limit has passed or the thread is
 * interrupted. A condition that belongs to a group also ends the wait when the group fails.
 *
 * <p>Between polls the thread spins at first, and then leaves its core to others: see {@link Backoff}.
 */
public final class Wait {
    public static final long FOREVER = Long.MAX_VALUE;

    /** How many polls a wait spins for. Within them, reading a clock would be a noticeable part of the wait. */
    public static final int SPINS = 200;

    private static final int POLLS_WITHOUT_PAUSE = 50;
    private static final long UNHURRIED_SLEEP_NANOS = 50_000_000;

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

        /** Whether another thread does all the work, which this one would only slow by spinning. */
        default boolean isPolledElsewhere() {
            return false;
        }
    }

    public enum Outcome {
        DONE,
        TIMED_OUT,
        INTERRUPTED
    }

    private Wait() {}

    /** Polls at least once. An interrupt ends the wait, and the thread stays interrupted. */
    public static Outcome until(Condition condition, Clock clock, long limitNanos) {
        long start = limitNanos == FOREVER ? 0 : clock.nanoTime();
        int polls = 0;
        int idlePolls = 0;
        long idleSince = 0;
        boolean isCrowded = false;
        for (Progress progress = condition.poll(); progress != Progress.DONE; progress = condition.poll()) {
            // As with a lock that is free, a wait that is over almost at once does not mind an interrupt.
            if (polls < SPINS) polls++;
            else if (Thread.currentThread().isInterrupted()) return Outcome.INTERRUPTED;
            long nanosLeft = limitNanos == FOREVER ? FOREVER : limitNanos - (clock.nanoTime() - start);
            if (nanosLeft <= 0) return Outcome.TIMED_OUT;
            if (progress == Progress.MOVED) {
                idlePolls = 0;
                isCrowded = false;
            } else if (idlePolls < SPINS) {
                if (++idlePolls == SPINS) idleSince = System.nanoTime();
                // A pause takes longer than a poll, and would delay a reply from the next core.
                if (idlePolls > POLLS_WITHOUT_PAUSE) Thread.onSpinWait();
            } else {
                isCrowded = Backoff.pause(condition, idleSince, isCrowded, nanosLeft);
            }
        }
        return Outcome.DONE;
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
                return UNHURRIED_SLEEP_NANOS;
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
