package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.Work;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Spare;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A call in progress, from its start to its one end. A dispatcher's subclass says how the call is carried out. This
 * class fails the group, releases the memory and tells the recorder.
 *
 * <p>An operation moves on by being polled. A blocking call's own thread polls it, and no other thread ever sees it. An
 * asynchronous one is polled through a {@link WorkHandle}, by whoever awaits it and otherwise by the rank's {@link
 * ProgressThread}. After a success, the group uses the same object for its next call, so nothing may keep a
 * reference to it beyond its end.
 */
public abstract class Operation<C extends Call> extends Awaited {
    protected final C call;

    private final Supervisor supervisor;
    private @Nullable Spare<Operation<C>> reuse;

    private long sequence;
    private int logEntry;

    /** What the listeners are told, or null if nobody is listening. */
    private @Nullable Observation observed;

    /** Null unless several threads may see it. */
    private @Nullable WorkHandle handle;

    // These belong to the thread that starts it, and then to the one that polls.
    private int polls;
    private boolean wasQueued;
    private boolean released;
    private @Nullable CompletableFuture<?> freeing;
    private @Nullable Throwable thrown;

    @SuppressWarnings("this-escape") // The supervisor only keeps the reference.
    protected Operation(OperationTracker tracker, C call) {
        super(tracker);
        this.call = call;
        supervisor = new Supervisor(this, tracker, call);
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

    /** Whether this thread can poll it. If not, the progress thread does. Any thread may ask at any time. */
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

    /** Whether listeners hear of it. They do not of an operation that no call of the program has started. */
    protected boolean isReported() {
        return true;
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

    /** Has the operation go back to {@code spare} each time that it succeeds. */
    public final Operation<C> reusedThrough(Spare<Operation<C>> spare) {
        reuse = spare;
        return this;
    }

    /** Starts the operation. Unless the call is asynchronous, it has succeeded when this returns. */
    public final Work run() {
        if (call.isAsync()) return runShared();
        if (canPollHere()) {
            runAlone();
        } else {
            WorkHandle work = runShared();
            work.awaitEnd();
            work.requireSuccess();
        }
        return Succeeded.INSTANCE;
    }

    private void runAlone() {
        begin();
        startObserved();
        if (poll() != Progress.DONE) awaitEnd();
        if (thrown != null) throw Failures.restate("", thrown);
        if (reuse != null) reuse.put(this);
    }

    /** Starts the operation. From then on it is polled through the result alone. */
    public final WorkHandle runShared() {
        begin();
        var work = new WorkHandle(this);
        handle = work;
        startObserved();
        work.share();
        return work;
    }

    private void begin() {
        sequence = tracker.begin(call);
        polls = 0;
        wasQueued = false;
        released = false;
        logEntry = tracker.recorder().log.add(tracker.name(), call, sequence);
    }

    private void startObserved() {
        try {
            observed = tracker.recorder().isObserved() && isReported() ? new Observation(describe(), tracker) : null;
            if (observed != null) tracker.recorder().onStart(observed);
            if (sequence == 0 && call.isCollective()) onTurn();
            if (handle != null) supervisor.startTimeout();
            start();
        } catch (RuntimeException | Error e) {
            thrown = e;
        }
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

    /** Through what other threads may poll it, or null if they may not. */
    public final @Nullable WorkHandle handle() {
        return handle;
    }

    /** One thread calls at a time, and none after {@code DONE}. */
    @Override
    public final Progress poll() {
        if (thrown == null) {
            try {
                Progress progress = released ? Progress.DONE : observed == null ? step() : stepTimed(observed);
                if (progress == Progress.DONE) progress = releaseAfterSuccess();
                if (progress == Progress.DONE) return end(handle == null ? null : handle.cancellation.outcome(this));
                thrown = tracker.failure();
                if (thrown == null) {
                    if (polls == Wait.SPINS) supervisor.check();
                    // It may be waiting for what one of this rank's other operations has yet to do.
                    else if (++polls == Wait.SPINS) tracker.progressThread().hurry(handle);
                    return progress;
                }
            } catch (RuntimeException | Error e) {
                thrown = e;
            }
        }
        CclException cause = tracker.failure();
        if (cause == null) cause = fail(thrown);
        thrown = cause;
        return released || releaseAfterFailure() ? end(cause) : Progress.IDLE;
    }

    private Progress step() {
        return handle != null && handle.cancellation.isPending() ? handle.cancellation.advance(this) : advance();
    }

    private Progress stepTimed(Observation times) {
        times.beforePoll();
        Progress progress = step();
        if (progress == Progress.IDLE && needsPeerToMove()) times.onIdle(call.isCollective() ? List.of() : awaited());
        return progress;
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

    /** Nothing here throws, so that an operation ends exactly once. */
    private Progress end(@Nullable RuntimeException outcome) {
        supervisor.end();
        CclException cause = outcome == null
                ? null
                : outcome instanceof CclException failure ? failure : new CclException("it was cancelled", outcome);
        tracker.recorder().log.end(logEntry, cause);
        if (observed != null) tracker.recorder().onEnd(observed, call, cause);
        WorkHandle work = handle;
        if (work != null) {
            handle = null;
            if (outcome == null && reuse != null) reuse.put(this);
            work.end(outcome);
        }
        tracker.onEnd();
        return Progress.DONE;
    }

    /** Whether the subclass is through with the call, or has to give it up. */
    final boolean isEnding() {
        return released || thrown != null;
    }

    final @Nullable Cancellation cancellation() {
        return handle == null ? null : handle.cancellation;
    }

    final Awaited awaitedAs() {
        return handle == null ? this : handle;
    }

    @Override
    final long watch() {
        if (isEnding() || (handle != null && handle.cancellation.isPending()) || !maySleep()) return 0;
        // Whatever wakes it, its next poll has to look at the deadline.
        polls = Wait.SPINS;
        long allowed = supervisor.nanosToNextCheck();
        List<LinkMessage> messages = unmatched();
        return !messages.isEmpty() && LinkMessage.whenAnyIsDone(messages, awaitedAs()::wake) ? allowed : 0;
    }

    /** How long it is until the timeout. Only the thread that polls may ask. */
    public final long nanosLeft() {
        return supervisor.nanosLeft();
    }

    @Override
    public final String toString() {
        return describe().toString();
    }

    final OperationInfo describe() {
        return new OperationInfo().set(tracker.name(), call, sequence);
    }
}
