package io.ccl4j.transport.link;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * A reentrant lock for short sections that never block.
 *
 * <p>Unlocking is one release store, where the JDK's locks need a full fence to look for sleepers. A small message
 * takes the lock three times, so that fence would be a large part of its cost. In exchange, a waiter has to poll.
 */
public final class SpinLock {
    private static final int SPINS = 200;
    private static final long SLEEP_NANOS = 20_000;

    /** The id of the thread that holds the lock, or 0. */
    private final AtomicLong owner = new AtomicLong();

    private final AtomicInteger waiters = new AtomicInteger();
    private int reentries;

    public void lock() {
        long self = Thread.currentThread().threadId();
        if (!owner.compareAndSet(0, self)) lockContended(self);
    }

    /** Takes the lock only if no thread holds it or waits for it, so that pollers cannot starve a waiter. */
    boolean tryLock() {
        return waiters.get() == 0
                && owner.compareAndSet(0, Thread.currentThread().threadId());
    }

    public void unlock() {
        if (reentries > 0) reentries--;
        else owner.setRelease(0);
    }

    private void lockContended(long self) {
        if (owner.get() == self) {
            reentries++;
            return;
        }
        // A pending interrupt would turn the sleeps into spins.
        boolean interrupted = Thread.interrupted();
        waiters.incrementAndGet();
        for (long tries = 0; owner.get() != 0 || !owner.compareAndSet(0, self); tries++) {
            if (tries < SPINS) Thread.onSpinWait();
            else LockSupport.parkNanos(SLEEP_NANOS);
        }
        waiters.decrementAndGet();
        if (interrupted) Thread.currentThread().interrupt();
    }
}
