package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.util.Wait;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * What a thread waits for: its own {@link Operation}, or the {@link WorkHandle} of one. While the operation only waits
 * for its partner, the thread sleeps until the link {@linkplain #wake() wakes} it.
 */
abstract class Awaited implements Wait.Wakeable {
    /** How long a thread sleeps at most, after which it looks at the operation's deadline. */
    private static final long LONGEST_SLEEP_NANOS = TimeUnit.SECONDS.toNanos(1);

    protected final OperationTracker tracker;

    private final AtomicReference<@Nullable Thread> sleeper = new AtomicReference<>();

    Awaited(OperationTracker tracker) {
        this.tracker = tracker;
    }

    /** Has {@link #wake()} called when a poll is next worth making. Returns how long that may take, or 0 if it is now. */
    abstract long watch();

    /** Has the operation polled again. Any thread may call, and it does not block. */
    void wake() {
        LockSupport.unpark(sleeper.get());
    }

    @Override
    public final long beginSleep() {
        if (!sleeper.compareAndSet(null, Thread.currentThread())) return 0;
        long allowed = watch();
        if (allowed == 0) sleeper.set(null);
        else if (!isPolledElsewhere()) tracker.progressThread().watch(tracker.control());
        return Math.min(allowed, LONGEST_SLEEP_NANOS);
    }

    @Override
    public final void endSleep() {
        if (!isPolledElsewhere()) tracker.progressThread().unwatch(tracker.control());
        sleeper.set(null);
    }

    /** The wait of a blocking call. Its caller has no handle to wait on again, so an interrupt fails the operation. */
    final void awaitEnd() {
        if (Wait.until(this, tracker.clock(), Wait.FOREVER) != Wait.Outcome.INTERRUPTED) return;
        fail(new CclException("the thread was interrupted", new InterruptedException()));
        var _ = Wait.uninterruptibly(this, tracker.clock(), Wait.FOREVER);
    }

    /** Fails the group in this operation's name, and returns the group's first cause. Any thread may call. */
    public final CclException fail(Throwable cause) {
        return tracker.fail(Failures.restate(this + ": ", cause));
    }
}
