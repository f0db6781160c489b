package io.ccl4j.internal.op;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Work;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Spare;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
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
public abstract class Operation<C extends Call> extends WorkHandle {
    protected final C call;

    private final AtomicBoolean polling = new AtomicBoolean();
    private final Cancellation cancellation = new Cancellation();
    private final Deadline deadline;
    private @Nullable Spare<Operation<C>> reuse;

    private long sequence;
    private int logEntry;

    /** What the listeners are told, or null if nobody is listening. */
    private @Nullable Observation observed;

    /** Its place among the group's {@link SlowOperations}, which that class sets under its lock. */
    int slot = SlowOperations.NO_SLOT;

    /** Another thread's question, whom it is waiting for. The thread that polls answers. */
    private volatile @Nullable CompletableFuture<List<Integer>> question;

    /** Whether several threads may poll it, which they then do one at a time, by setting {@link #polling}. */
    private boolean shared;

    // These belong to the thread that starts it, and then to the one that polls.
    private int polls;
    private boolean isTimed;
    private boolean wasQueued;

    private boolean released;
    private @Nullable CompletableFuture<?> freeing;
    private @Nullable Throwable thrown;

    protected Operation(OperationTracker tracker, C call) {
        super(tracker);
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

    @Override
    protected boolean canPollHere() {
        return true;
    }

    /**
     * The messages that it has posted and is waiting for, if it needs no poll until one of them is done. Otherwise none.
     * Cancelling the operation cancels these.
     */
    protected List<LinkMessage> unmatched() {
        return List.of();
    }

    /** Whether it may go without polls while it has {@link #unmatched()} messages. */
    protected boolean maySleep() {
        return true;
    }

    /** Whether any of its messages has met its partner, beyond what those in {@link #unmatched()} show themselves. */
    protected boolean hasBegun() {
        return false;
    }

    /** Whether an idle poll means that it is waiting for a peer, and not for work of its own. */
    protected boolean needsPeerToMove() {
        return true;
    }

    /** Whether it may be cancelled, or expire at a limit of its own, while it has met no partner. */
    protected boolean isCancellable() {
        return call.isCancellable();
    }

    /** Takes back a message that is on no link, which needs no answer from the peer. Tells whether it has. */
    protected boolean tryTakeBack() {
        return false;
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
        isTimed = false;
        wasQueued = false;
        released = false;
        shared = call.isAsync() || !canPollHere();
        logEntry = tracker.recorder().log.add(tracker.name(), call, sequence);
        return shared ? runShared() : runAlone();
    }

    private Work runAlone() {
        startObserved();
        if (pollExclusively() != Progress.DONE) awaitEnd();
        requireSuccess();
        if (reuse != null) reuse.put(this);
        else publishOutcome();
        return this;
    }

    private Work runShared() {
        // The start may show the operation to other threads, which must not poll it yet.
        polling.setPlain(true);
        startObserved();
        polling.setRelease(false);
        if (poll() != Progress.DONE) tracker.progressThread().add(this, canPollHere());
        if (call.isAsync()) return this;
        awaitEnd();
        requireSuccess();
        return this;
    }

    private void startObserved() {
        try {
            observed = tracker.recorder().isObserved() ? new Observation(describe(), tracker) : null;
            if (observed != null) tracker.recorder().onStart(observed);
            if (sequence == 0 && call.isCollective()) onTurn();
            if (shared) startTimeout();
            start();
        } catch (RuntimeException | Error e) {
            thrown = e;
        }
    }

    private void awaitEnd() {
        if (Wait.until(this, tracker.clock(), Wait.FOREVER) != Wait.Outcome.INTERRUPTED) return;
        // The caller has no handle to wait on again, so an interrupt fails the operation.
        fail(new CclException("the thread was interrupted", new InterruptedException()));
        var _ = Wait.uninterruptibly(this, tracker.clock(), Wait.FOREVER);
    }

    /** Called when this collective finds an earlier one of its group in its way. */
    public final void onQueued() {
        wasQueued = true;
    }

    /** Called when the group's earlier collectives are out of this one's way. */
    public final void onTurn() {
        if (!wasQueued) tracker.control().markArrival();
        if (observed != null) observed.onTurn();
    }

    @Override
    public final Progress poll() {
        if (hasEnded()) return Progress.DONE;
        if (!shared) return pollExclusively();
        if (!canPollHere() || !polling.compareAndSet(false, true)) return Progress.IDLE;
        try {
            return hasEnded() ? Progress.DONE : pollExclusively();
        } finally {
            polling.setRelease(false);
        }
    }

    private Progress pollExclusively() {
        if (thrown == null) {
            try {
                Progress progress = released ? Progress.DONE : observed == null ? step() : stepTimed(observed);
                if (progress == Progress.DONE) progress = releaseAfterSuccess();
                if (progress == Progress.DONE) return end(cancelled());
                thrown = tracker.failure();
                if (thrown == null) {
                    if (polls == Wait.SPINS) supervise();
                    // It may be waiting for what one of this rank's other operations has yet to do.
                    else if (++polls == Wait.SPINS) tracker.progressThread().hurry(this);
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

    private Progress step() {
        return shared && cancellation.isPending() ? advanceCancelling() : advance();
    }

    private Progress stepTimed(Observation times) {
        times.beforePoll();
        Progress progress = step();
        if (progress == Progress.IDLE && needsPeerToMove()) times.onIdle(call.isCollective() ? List.of() : awaited());
        return progress;
    }

    /** It is done when the operation has succeeded, or has been cancelled. */
    private Progress advanceCancelling() {
        if (tryTakeBack()) {
            cancellation.succeed();
            return Progress.DONE;
        }
        // A message may succeed at any moment. In this order, one that the list lacks is sure to count as a beginning.
        List<LinkMessage> messages = unmatched();
        boolean decided = messages.isEmpty() || hasBegun() || LinkMessage.tryCancel(messages);
        try {
            Progress progress = advance();
            if (decided) cancellation.refuse();
            else
                cancellation.requireAnswerInTime(
                        tracker.clock().nanoTime(),
                        tracker.settings().timeout(),
                        messages.getFirst().peer());
            return progress;
        } catch (CancellationException e) {
            cancellation.succeed();
            return Progress.DONE;
        }
    }

    /** What a cancelled operation throws, or null if it was not cancelled. */
    private @Nullable RuntimeException cancelled() {
        if (!shared || !cancellation.hasSucceeded()) return null;
        if (cancellation.isAskedByUser()) return new CancellationException(this + " was cancelled");
        List<Integer> ranks = call.peer() < 0 ? List.of() : List.of(call.peer());
        return new CclTimeoutException(
                this + " met no partner within " + ErrorText.duration(call.timeout()) + ", and was cancelled"
                        + tracker.control().members().inWorld(ranks),
                ranks);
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

    private void startTimeout() {
        isTimed = true;
        deadline.start(call.timeout());
        tracker.slowOperations().add(this);
    }

    /** A blocking call's timeout runs from the first of these calls, so that a quick one never reads the clock. */
    private void supervise() {
        if (!isTimed) startTimeout();
        if (question != null) answerQuestion();
        if (call.isCollective() && tracker.settings().checks())
            tracker.control().requireNoEarlyDeparture(sequence());
        if (!released) checkPeersAlive();

        if (call.hasOwnLimit() && isCancellable() && !cancellation.hasExpired()) {
            // This limit only cancels, so the check below must not read the clock again and find it past.
            if (deadline.nanosLeft() > 0) return;
            // If it has met its partner after all, it may finish under the group's timeout.
            cancellation.askForExpiry();
            deadline.start(tracker.settings().timeout());
        }
        if (deadline.hasExpired()) throw deadline.explain(call, sequence, released ? List.of() : awaited(), advice());
    }

    /** Nothing here throws, so that an operation ends exactly once. */
    private Progress end(@Nullable RuntimeException outcome) {
        if (isTimed) tracker.slowOperations().remove(this);
        setOutcome(outcome);
        CclException cause = outcome == null
                ? null
                : outcome instanceof CclException failure ? failure : new CclException("it was cancelled", outcome);
        tracker.recorder().log.end(logEntry, cause);
        if (observed != null) tracker.recorder().onEnd(observed, call, cause);
        if (shared) publishOutcome();
        tracker.onEnd();
        return Progress.DONE;
    }

    /** Fails the group in this operation's name, and returns the group's first cause. Any thread may call. */
    public final CclException fail(Throwable cause) {
        return tracker.fail(Failures.restate(this + ": ", cause));
    }

    @Override
    public final boolean cancel() {
        if (hasEnded() || !isCancellable()) return isCancelled();
        cancellation.askForUser();
        wake();
        Wait.Condition decided = () -> cancellation.isRefused() ? Progress.DONE : poll();
        var _ = Wait.uninterruptibly(decided, tracker.clock(), Wait.FOREVER);
        return isCancelled();
    }

    @Override
    final boolean tryWatch() {
        if (!shared) return watchUnmatched();
        if (!polling.compareAndSet(false, true)) return false;
        try {
            return watchUnmatched();
        } finally {
            polling.setRelease(false);
        }
    }

    private boolean watchUnmatched() {
        if (released || thrown != null || !isTimed || cancellation.isPending() || !maySleep()) return false;
        if (question != null) return false;
        // Whatever wakes it, its next poll has to look at the deadline.
        polls = Wait.SPINS;
        List<LinkMessage> messages = unmatched();
        return !messages.isEmpty() && LinkMessage.whenAnyIsDone(messages, this::wake);
    }

    @Override
    final long nanosToDeadline() {
        return deadline.nanosLeft();
    }

    @Override
    final List<Integer> awaitedNow() {
        return tryBetweenPolls(this::awaited).orElse(List.of());
    }

    @Override
    final boolean tryOrder(long stream) {
        return tryBetweenPolls(() -> tryMakeWait(stream)).orElse(false);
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

    /** Any thread may call, as long as the operation is among the slow ones. */
    final SlowOperations.Unfinished describeUnfinished() {
        CompletableFuture<List<Integer>> answer = call.peer() < 0 ? question : completedFuture(List.of(call.peer()));
        if (answer == null) {
            answer = new CompletableFuture<>();
            question = answer;
            wake();
        }
        return new SlowOperations.Unfinished(
                call.name(), sequence, call.bytes(), call.isCollective(), toString(), deadline.age(), answer);
    }

    private void answerQuestion() {
        CompletableFuture<List<Integer>> asked = Objects.requireNonNull(question);
        question = null;
        asked.complete(released ? List.of() : awaited());
    }

    @Override
    public final String toString() {
        return describe().toString();
    }

    private OperationInfo describe() {
        return new OperationInfo().set(tracker.name(), call, sequence);
    }
}
