package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Work;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Spare;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A call in progress, from its start to its one end. A dispatcher's subclass says how the call is carried out. This
 * class applies the timeout, fails the group, releases the memory and tells the recorder.
 *
 * <p>An operation moves on by being polled. A blocking call's own thread polls it, and no other thread ever sees it, so
 * the group uses the same object for its next call. An asynchronous one is polled by whoever awaits it, and otherwise
 * by the rank's {@link ProgressThread}.
 */
public abstract class Operation<C extends Call> implements Work, Wait.Condition {
    protected final OperationTracker tracker;
    protected final C call;

    private final AtomicBoolean polling = new AtomicBoolean();
    private final AtomicInteger waiters = new AtomicInteger();
    private final Deadline deadline;
    private @Nullable Spare<Operation<C>> reuse;

    private long sequence;
    private int logEntry;

    /** What the listeners are told, or null if nobody is listening. */
    private @Nullable OperationInfo observed;

    /** Whether several threads may poll it, which they then do one at a time, by setting {@link #polling}. */
    private boolean shared;

    // These belong to the thread that polls.
    private int polls;

    private boolean released;
    private @Nullable CompletableFuture<?> freeing;
    private @Nullable Throwable thrown;
    private @Nullable CclException failure;

    /** It is never set in a blocking operation that is used again, on which no caller has a handle. */
    private volatile boolean done;

    private volatile @Nullable CompletableFuture<@Nullable Void> future;

    protected Operation(OperationTracker tracker, C call) {
        this.tracker = tracker;
        this.call = call;
        deadline = new Deadline(tracker.clock(), tracker.control());
    }

    /** Begins to carry out the call, without waiting. Like {@link #advance()}, it throws to fail. */
    protected abstract void start();

    /**
     * Does what can be done without waiting. It is not called after {@code DONE}, or once {@link #abandon()} has been.
     */
    protected abstract Progress advance();

    /** The ranks that it is waiting for, which a timeout names. */
    protected abstract List<Integer> awaited();

    /** Called at each poll once the operation is slow. It throws if the operation can no longer finish. */
    protected void checkPeersAlive() {}

    /** Winds down after the group has failed. It is polled until it returns true, which it must within a bound. */
    protected boolean abandon() {
        return true;
    }

    /** Called once, at the end. Returns the blocks that must now be freed. */
    protected List<Block> release(boolean failed) {
        return call.release(failed);
    }

    /** Whether this thread can poll it. If not, the progress thread does. */
    protected boolean canPollHere() {
        return true;
    }

    /** Makes an engine's stream wait for the result, or returns false if the work is not on a stream yet. */
    protected boolean tryMakeWait(long stream) {
        return false;
    }

    /** What to add to the message of a timeout. */
    protected String advice() {
        return "";
    }

    /** The operation's number among the group's collectives, or among its other calls. */
    protected final long sequence() {
        return sequence;
    }

    public final C call() {
        return call;
    }

    /** Has the operation go back to {@code spare} each time that it succeeds as a blocking call. */
    public final Operation<C> reusedThrough(Spare<Operation<C>> spare) {
        reuse = spare;
        return this;
    }

    /** Starts the operation. Unless the call is asynchronous, it has succeeded when this returns. */
    public final Work run() {
        sequence = tracker.begin(call);
        polls = 0;

        released = false;
        shared = call.isAsync() || !canPollHere();
        // The start may show the operation to other threads, which must not poll it yet.
        polling.setPlain(shared);
        try {
            observed = tracker.recorder().isObserved() ? describe() : null;
            if (observed != null) tracker.recorder().onStart(observed);
            start();
        } catch (RuntimeException | Error e) {
            thrown = e;
        }
        // The first message is on its way by now, so this costs the peer nothing.
        logEntry = tracker.recorder().log.add(tracker.name(), call, sequence);
        if (shared) {
            polls = Wait.SPINS;
            polling.setRelease(false);
            if (poll() != Progress.DONE) tracker.progressThread().add(this);
            if (call.isAsync()) return this;
        }
        if (Wait.until(this, tracker.clock(), Wait.FOREVER) == Wait.Outcome.INTERRUPTED) {
            // The caller has no handle to wait on again, so an interrupt fails the operation.
            fail(new CclException("the thread was interrupted", new InterruptedException()));
            var _ = Wait.uninterruptibly(this, tracker.clock(), Wait.FOREVER);
        }
        requireSuccess();
        if (reuse != null && !shared) reuse.put(this);
        else done = true;
        return this;
    }

    @Override
    public final Progress poll() {
        if (done) return Progress.DONE;
        if (!shared) return pollExclusively();
        if (!canPollHere() || !polling.compareAndSet(false, true)) return Progress.IDLE;
        try {
            return done ? Progress.DONE : pollExclusively();
        } finally {
            polling.setRelease(false);
        }
    }

    private Progress pollExclusively() {
        if (thrown == null) {
            try {
                Progress progress = released ? Progress.DONE : advance();
                if (progress == Progress.DONE) progress = releaseAfterSuccess();
                if (progress == Progress.DONE) return end(null);
                thrown = tracker.failure();
                if (thrown == null) {
                    if (polls < Wait.SPINS) polls++;
                    else supervise();
                    return progress;
                }
            } catch (RuntimeException | Error e) {
                thrown = e;
            }
        }
        CclException cause = tracker.failure();
        if (cause == null) cause = fail(thrown);
        return released || releaseAfterFailure() ? end(cause) : Progress.IDLE;
    }

    /**
     * A vendor's free may wait for the device, so another thread makes it, and this one goes on keeping the deadline.
     */
    private Progress releaseAfterSuccess() {
        if (!released) {
            released = true;
            List<Block> unused = release(false);
            freeing = unused.isEmpty() ? null : PlatformThreads.submit(() -> Block.freeAll(unused));
        }
        if (freeing == null) return Progress.DONE;
        if (!freeing.isDone()) return Progress.IDLE;
        if (freeing.isCompletedExceptionally()) throw Failures.restate("", freeing.exceptionNow());
        return Progress.DONE;
    }

    /** The operation has its exception already, so whatever else goes wrong is only logged. */
    private boolean releaseAfterFailure() {
        try {
            if (!abandon()) return false;
            released = true;
            List<Block> unused = release(true);
            if (!unused.isEmpty()) PlatformThreads.execute(() -> Block.freeAll(unused));
        } catch (RuntimeException | Error e) {
            Log.log(Level.WARNING, "The memory of " + this + " was not given back", e);
        }
        return true;
    }

    /** The timeout runs from the first of these calls, so that a quick operation never reads the clock. */
    private void supervise() {
        if (polls == Wait.SPINS) {
            polls++;
            deadline.start(call.timeout());
        }
        if (call.isCollective() && tracker.settings().checks())
            tracker.control().requireNoEarlyDeparture(sequence());
        if (!released) checkPeersAlive();

        if (deadline.hasExpired()) throw deadline.explain(call, sequence, released ? List.of() : awaited(), advice());
    }

    /** Nothing here throws, so that an operation ends exactly once. */
    private Progress end(@Nullable CclException cause) {
        failure = cause;
        tracker.recorder().log.end(logEntry, cause);
        if (observed != null) tracker.recorder().onEnd(observed, cause);
        if (shared) done = true;
        tracker.onEnd();
        CompletableFuture<@Nullable Void> source = future;
        // Completing a future runs the user's code, which must not hold up the thread that polls.
        if (source != null)
            Log.ifFails("A future was not completed", () -> Thread.startVirtualThread(() -> complete(source)));
        return Progress.DONE;
    }

    /** Fails the group in this operation's name, and returns the group's first cause. Any thread may call. */
    public final CclException fail(Throwable cause) {
        return tracker.fail(Failures.restate(this + ": ", cause));
    }

    @Override
    public final void await() {
        await(Wait.FOREVER);
    }

    @Override
    public final void await(Duration limit) {
        if (limit.isNegative()) throw new IllegalArgumentException("the limit " + limit + " is negative");
        if (await(TimeUnit.NANOSECONDS.convert(limit))) return;
        List<Integer> ranks = tryBetweenPolls(this::awaited).orElse(List.of());
        String message = this + " is still running after " + ErrorText.duration(limit);
        throw new CclTimeoutException(message + tracker.control().members().inWorld(ranks), ranks);
    }

    private boolean await(long limitNanos) {
        int polledHere = canPollHere() ? 1 : 0;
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
                    boolean ordered = progress != Progress.DONE
                            && tryBetweenPolls(() -> tryMakeWait(stream)).orElse(false);
                    return ordered ? Progress.DONE : progress;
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

    /**
     * Asks the subclass something while no thread polls. It is empty if the operation is ending, or a poll is stuck.
     */
    private <T> Optional<T> tryBetweenPolls(Supplier<T> question) {
        Wait.Condition turn = Wait.isTrue(() -> polling.compareAndSet(false, true));
        if (!Wait.uninterruptibly(turn, Clock.SYSTEM, TimeUnit.MILLISECONDS.toNanos(100))) return Optional.empty();
        try {
            return released || thrown != null ? Optional.empty() : Optional.of(question.get());
        } finally {
            polling.setRelease(false);
        }
    }

    @Override
    public final boolean isDone() {
        return done;
    }

    /** Whether a thread that awaits it is polling it, so that the progress thread need not. */
    final boolean isAwaited() {
        return waiters.get() > 0;
    }

    @Override
    public final synchronized CompletableFuture<?> toFuture() {
        CompletableFuture<@Nullable Void> source = future;
        if (source == null) {
            source = new CompletableFuture<>();
            future = source;
        }
        if (done && !source.isDone()) complete(source);
        return source.copy();
    }

    @Override
    public final String toString() {
        return describe().toString();
    }

    private OperationInfo describe() {
        return new OperationInfo().set(tracker.name(), call, sequence);
    }

    private void complete(CompletableFuture<@Nullable Void> source) {
        if (failure == null) source.complete(null);
        else source.completeExceptionally(failure);
    }

    private void requireSuccess() {
        if (failure != null) throw Failures.restate("", failure);
    }
}
