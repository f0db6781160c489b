package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Work;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The side of an {@link Operation} that its user sees: waiting for it, and its outcome.
 *
 * <p>An operation that only waits for its partner is not polled. The thread that awaits it, and the progress thread,
 * both sleep until the link {@linkplain #wake() wakes} them, so thousands of waiting receives cost nothing.
 */
abstract class WorkHandle implements Work, Wait.Wakeable {
    /** How long a thread sleeps at most, after which it looks at the operation's deadline. */
    private static final long LONGEST_SLEEP_NANOS = TimeUnit.SECONDS.toNanos(1);

    protected final OperationTracker tracker;

    /** Whether the progress thread has put it aside. Whoever clears this hands it back. */
    final AtomicBoolean putAside = new AtomicBoolean();

    private final AtomicInteger waiters = new AtomicInteger();
    private final AtomicReference<@Nullable Thread> sleeper = new AtomicReference<>();
    private boolean sleeperWatchesLinks;

    /** A {@link CclException} or a {@link CancellationException}, once it has ended without success. */
    private @Nullable RuntimeException thrown;

    /** It is never set in a blocking operation that is used again, on which no caller has a handle. */
    private volatile boolean done;

    private @Nullable List<CompletableFuture<@Nullable Void>> futures;

    WorkHandle(OperationTracker tracker) {
        this.tracker = tracker;
    }

    /** Whether this thread can poll it. If not, the progress thread does. */
    protected abstract boolean canPollHere();

    /** Has {@link #wake()} called when the operation is next worth polling. Returns false if that is now. */
    abstract boolean tryWatch();

    /** The time until the operation has to be polled again, whether or not it is woken. */
    abstract long nanosToDeadline();

    /** The ranks that it is waiting for, as far as another thread can find out. */
    abstract List<Integer> awaitedNow();

    /** Makes an engine's stream wait for the result, if the work is on a stream by now. */
    abstract boolean tryOrder(long stream);

    @Override
    public final void await() {
        await(Wait.FOREVER);
    }

    @Override
    public final void await(Duration limit) {
        if (limit.isNegative()) throw new IllegalArgumentException("the limit " + limit + " is negative");
        if (await(TimeUnit.NANOSECONDS.convert(limit))) return;
        List<Integer> ranks = awaitedNow();
        String message = this + " is still running after " + ErrorText.duration(limit);
        throw new CclTimeoutException(message + tracker.control().members().inWorld(ranks), ranks);
    }

    private boolean await(long limitNanos) {
        int polledHere = canPollHere() ? 1 : 0;
        if (polledHere == 0) tracker.progressThread().hurry(null);
        waiters.addAndGet(polledHere);
        try {
            return await(this, limitNanos);
        } finally {
            waiters.addAndGet(-polledHere);
        }
    }

    /** Waits until the call is launched, since a stream can only wait for an event that has been recorded. */
    @Override
    public final void awaitOn(long stream) {
        await(
                () -> {
                    Progress progress = poll();
                    return progress != Progress.DONE && tryOrder(stream) ? Progress.DONE : progress;
                },
                Wait.FOREVER);
    }

    private boolean await(Wait.Condition condition, long limitNanos) {
        Wait.Outcome outcome = Wait.until(condition, tracker.clock(), limitNanos);
        if (outcome == Wait.Outcome.INTERRUPTED) {
            throw new CclException(
                    "the wait for " + this + " was interrupted; it is still running", new InterruptedException());
        }
        if (done) requireSuccess();
        return outcome == Wait.Outcome.DONE;
    }

    /** Whether a thread that awaits it is polling it, so that the progress thread need not. */
    final boolean isAwaited() {
        return waiters.get() > 0;
    }

    // Sleeping.

    @Override
    public final boolean isPolledElsewhere() {
        return !canPollHere();
    }

    @Override
    public final long beginSleep() {
        if (!sleeper.compareAndSet(null, Thread.currentThread())) return 0;
        sleeperWatchesLinks = canPollHere();
        if (done || (sleeperWatchesLinks && !tryWatch())) {
            sleeper.set(null);
            return 0;
        }
        if (!sleeperWatchesLinks) return LONGEST_SLEEP_NANOS;
        tracker.progressThread().watch(tracker.control());
        return Math.clamp(nanosToDeadline(), 1, LONGEST_SLEEP_NANOS);
    }

    @Override
    public final void endSleep() {
        if (sleeperWatchesLinks) tracker.progressThread().unwatch(tracker.control());
        sleeper.set(null);
    }

    /** Has the operation polled again. Any thread may call, and it does not block. */
    final void wake() {
        LockSupport.unpark(sleeper.get());
        if (putAside.get() && putAside.getAndSet(false))
            tracker.progressThread().resume(this);
    }

    // The outcome.

    /** A caller that asks may be waiting without polling, and then needs the progress thread. */
    @Override
    public final boolean isDone() {
        if (!done) tracker.progressThread().hurry(null);
        return done;
    }

    final boolean hasEnded() {
        return done;
    }

    final boolean isCancelled() {
        return done && thrown instanceof CancellationException;
    }

    final void setOutcome(@Nullable RuntimeException failure) {
        thrown = failure;
    }

    /** Shows the outcome to all who wait. Nothing here throws. */
    final void publishOutcome() {
        List<CompletableFuture<@Nullable Void>> waiting;
        synchronized (this) {
            done = true;
            waiting = futures;
            futures = null;
        }
        wake();
        // Completing a future runs the user's code, which must not hold up the thread that polls.
        if (waiting != null) {
            Log.ifFails("A future was not completed", () -> {
                for (CompletableFuture<@Nullable Void> future : waiting)
                    Thread.startVirtualThread(() -> complete(future));
            });
        }
    }

    @Override
    public final synchronized CompletableFuture<?> toFuture() {
        var future = new WorkFuture<@Nullable Void>(this);
        if (done) {
            complete(future);
        } else {
            if (futures == null) futures = new ArrayList<>(1);
            futures.add(future);
            tracker.progressThread().hurry(null);
        }
        return future;
    }

    private void complete(CompletableFuture<@Nullable Void> future) {
        if (thrown == null) future.complete(null);
        else future.completeExceptionally(thrown);
    }

    final void requireSuccess() {
        if (thrown instanceof CancellationException) throw new CancellationException(thrown.getMessage());
        if (thrown != null) throw Failures.restate("", thrown);
    }
}
