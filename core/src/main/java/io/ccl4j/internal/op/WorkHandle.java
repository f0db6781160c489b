package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Work;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run of an {@link Operation} that several threads may see. It lets them poll that one at a time, and keeps the
 * outcome. Once it has ended it leaves the operation alone, which may by then be carrying out another call.
 */
public final class WorkHandle extends Awaited implements Work {
    /** Whether the progress thread has put it aside. Whoever clears this hands it back. */
    final AtomicBoolean putAside = new AtomicBoolean();

    final Cancellation cancellation = new Cancellation();

    private final Operation<?> operation;
    private final OperationInfo info;
    private final boolean cancellable;

    /** Set by the thread that may touch the operation, which is at first the one that starts it. */
    private final AtomicBoolean polling = new AtomicBoolean(true);

    private final AtomicInteger waiters = new AtomicInteger();

    /** A {@link CclException} or a {@link CancellationException}, once it has ended without success. */
    private @Nullable RuntimeException thrown;

    private volatile boolean done;
    private volatile @Nullable List<CompletableFuture<@Nullable Void>> futures;

    WorkHandle(Operation<?> operation) {
        super(operation.tracker);
        this.operation = operation;
        info = operation.describe();
        cancellable = operation.isCancellable();
    }

    /** Called by the thread that has started the operation. From now on, others poll it too. */
    void share() {
        boolean canPoll = operation.canPollHere();
        try {
            if (canPoll && operation.poll() == Progress.DONE) return;
        } finally {
            polling.setRelease(false);
        }
        tracker.progressThread().add(this, canPoll);
    }

    @Override
    public Progress poll() {
        if (done) return Progress.DONE;
        if (isPolledElsewhere() || !polling.compareAndSet(false, true)) return Progress.IDLE;
        try {
            return done ? Progress.DONE : operation.poll();
        } finally {
            polling.setRelease(false);
        }
    }

    @Override
    public boolean isPolledElsewhere() {
        return !operation.canPollHere();
    }

    /** Asks the operation something while no thread polls. It is empty if that is ending, or a poll is stuck. */
    private <T> Optional<T> betweenPolls(Supplier<T> question) {
        Wait.Condition turn = Wait.isTrue(() -> polling.compareAndSet(false, true));
        if (!Wait.uninterruptibly(turn, Clock.SYSTEM, TimeUnit.MILLISECONDS.toNanos(100))) return Optional.empty();
        try {
            return done || operation.isEnding() ? Optional.empty() : Optional.of(question.get());
        } finally {
            polling.setRelease(false);
        }
    }

    // Waiting.

    @Override
    public void await() {
        await(Wait.FOREVER);
    }

    @Override
    public void await(Duration limit) {
        if (limit.isNegative()) throw new IllegalArgumentException("the limit " + limit + " is negative");
        if (await(TimeUnit.NANOSECONDS.convert(limit))) return;
        List<Integer> ranks = betweenPolls(operation::awaited).orElse(List.of());
        String message = this + " is still running after " + ErrorText.duration(limit);
        throw new CclTimeoutException(message + tracker.control().members().inWorld(ranks), ranks);
    }

    private boolean await(long limitNanos) {
        if (isPolledElsewhere()) {
            tracker.progressThread().hurry(null);
            return await(this, limitNanos);
        }
        waiters.incrementAndGet();
        try {
            return await(this, limitNanos);
        } finally {
            if (!done) waiters.decrementAndGet();
        }
    }

    /** Waits until the call is launched, since a stream can only wait for an event that has been recorded. */
    @Override
    public void awaitOn(long stream) {
        Wait.Condition launched = () -> {
            Progress progress = poll();
            if (progress == Progress.DONE) return progress;
            return betweenPolls(() -> operation.tryMakeWait(stream)).orElse(false) ? Progress.DONE : progress;
        };
        await(launched, Wait.FOREVER);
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

    @Override
    public boolean cancel() {
        if (!done && cancellable) {
            cancellation.askForUser();
            wake();
            Wait.Condition decided = () -> cancellation.isRefused() ? Progress.DONE : poll();
            var _ = Wait.uninterruptibly(decided, tracker.clock(), Wait.FOREVER);
        }
        return done && thrown instanceof CancellationException;
    }

    /** Whether it has ended, or a thread that awaits it is polling it. The progress thread then need not. */
    boolean isAttended() {
        return done || waiters.get() > 0;
    }

    @Override
    long watch() {
        if (isPolledElsewhere()) return done ? 0 : Wait.FOREVER;
        if (!polling.compareAndSet(false, true)) return 0;
        try {
            return done ? 0 : operation.watch();
        } finally {
            polling.setRelease(false);
        }
    }

    @Override
    void wake() {
        super.wake();
        if (putAside.get() && putAside.getAndSet(false))
            tracker.progressThread().resume(this);
    }

    // The outcome.

    /** A caller that asks may be waiting without polling, and then needs the progress thread. */
    @Override
    public boolean isDone() {
        if (!done) tracker.progressThread().hurry(null);
        return done;
    }

    boolean hasEnded() {
        return done;
    }

    /** Shows the outcome, which is null for a success, to all who wait. Nothing here throws. */
    void end(@Nullable RuntimeException outcome) {
        thrown = outcome;
        done = true;
        wake();
        if (futures != null) Log.ifFails("A future was not completed", this::completeFutures);
    }

    @Override
    public CompletableFuture<?> toFuture() {
        var future = new WorkFuture<@Nullable Void>(this);
        if (!done) addFuture(future);
        if (isDone()) complete(future);
        return future;
    }

    private synchronized void addFuture(CompletableFuture<@Nullable Void> future) {
        List<CompletableFuture<@Nullable Void>> waiting = futures;
        if (waiting == null) waiting = new ArrayList<>(1);
        waiting.add(future);
        futures = waiting;
    }

    /** Completing a future runs the user's code, which must not hold up the thread that polls. */
    private synchronized void completeFutures() {
        List<CompletableFuture<@Nullable Void>> waiting = futures;
        futures = null;
        if (waiting == null) return;
        for (CompletableFuture<@Nullable Void> future : waiting) Thread.startVirtualThread(() -> complete(future));
    }

    private void complete(CompletableFuture<@Nullable Void> future) {
        if (thrown == null) future.complete(null);
        else future.completeExceptionally(thrown);
    }

    void requireSuccess() {
        if (thrown instanceof CancellationException) throw new CancellationException(thrown.getMessage());
        if (thrown != null) throw Failures.restate("", thrown);
    }

    @Override
    public String toString() {
        return info.toString();
    }
}
