package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Work;
import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One operation from start to end. Whoever waits for it drives it, and the {@link Watcher} does when nobody waits. */
public final class Operation implements Work {
    private static final VarHandle POLLING = field("polling", int.class);
    private static final VarHandle DRIVERS = field("drivers", int.class);
    private static final Execution NOTHING = Execution.of(Task.done());
    private static final int POLLS_PER_CLOCK = 1024;

    private final Operations group;
    private final Ticket ticket;
    private final Scratch held;
    private final Mark after;
    private final boolean async;
    private Execution execution = NOTHING;

    // These belong to the thread that has set `polling`.
    private boolean timed;
    private long deadline;
    private @Nullable RollCall rollCall;
    private @Nullable CclException failure;

    /** Starts out set, since an engine may show the operation to other threads before it has an execution. */
    @SuppressWarnings("UnusedVariable") // used through POLLING
    private int polling = 1;

    private volatile int drivers;
    private volatile boolean done;
    private volatile @Nullable CompletableFuture<@Nullable Void> future;

    Operation(Operations group, Ticket ticket, Scratch held, Mark after, boolean async) {
        this.async = async;
        this.after = after;
        this.group = group;
        this.ticket = ticket;
        this.held = held;
    }

    private static VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(Operation.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(name, e);
        }
    }

    /** Memory that is let go when the operation ends. */
    public Scratch held() {
        return held;
    }

    /** The work on an engine's stream that the operation follows. */
    public Mark after() {
        return after;
    }

    /** For what runs when the held memory is let go. */
    public boolean hasFailed() {
        return failure != null;
    }

    /** Fails the group in this operation's name, and returns the group's first cause. */
    public CclException fail(Throwable cause) {
        return group.fail(Failures.restate(this + ": ", cause));
    }

    @Override
    public void await() {
        await(Long.MAX_VALUE);
    }

    @Override
    public void await(Duration limit) {
        if (limit.isNegative()) throw new IllegalArgumentException("the limit " + limit + " is negative");
        if (!await(TimeUnit.NANOSECONDS.convert(limit))) {
            throw new CclTimeoutException(this + " is still running after " + Words.duration(limit), awaited());
        }
    }

    /** An event that has not been recorded orders nothing, so this waits for the launch. */
    @Override
    public void awaitOn(long stream) {
        var idle = new Idle();
        for (Progress progress = advance(true); progress != Progress.DONE; progress = advance(true)) {
            if (exclusively(() -> !done && execution.tryDelay(stream))) break;
            if (Thread.currentThread().isInterrupted()) throw interrupted();
            if (progress == Progress.MOVED) idle.reset();
            else idle.pause();
        }
        if (done) checkSucceeded();
    }

    @Override
    public boolean isDone() {
        return done;
    }

    @Override
    public synchronized CompletableFuture<?> toFuture() {
        CompletableFuture<@Nullable Void> source = future;
        if (source == null) {
            source = new CompletableFuture<>();
            future = source;
        }
        if (done && !source.isDone()) complete(source);
        return source.copy();
    }

    @Override
    public String toString() {
        return ticket.toString();
    }

    void start(Function<Operation, Execution> start) {
        try {
            execution = start.apply(this);
        } catch (RuntimeException | Error e) {
            end(fail(e));
        } finally {
            POLLING.setRelease(this, 0);
        }
    }

    boolean canAdvanceHere() {
        return execution.canAdvanceHere();
    }

    boolean hasSucceeded() {
        return done && failure == null;
    }

    boolean isAsync() {
        return async;
    }

    boolean isDriven() {
        return drivers > 0;
    }

    /** Waits as a blocking call does. Its caller has no handle to wait on again, so an interrupt fails the operation. */
    void awaitAsCall() {
        while (!drive(Long.MAX_VALUE)) {
            fail(new CclException("the thread was interrupted", new InterruptedException()));
            advance(false);
        }
        checkSucceeded();
    }

    /** Polls once, unless another thread is doing so. The timeout runs from the first poll that reads the clock. */
    Progress advance(boolean readClock) {
        if (done) return Progress.DONE;
        if (!POLLING.compareAndSet(this, 0, 1)) return Progress.IDLE;
        try {
            if (done) return Progress.DONE;
            Progress progress = execution.advance();
            if (progress == Progress.DONE) return end(null);
            CclException earlier = group.failure();
            if (earlier != null) return end(earlier);
            if (readClock && ticket.isCollective && group.isChecked())
                group.peers().checkComplete(ticket.sequence());
            if (readClock) checkDeadline();
            return progress;
        } catch (RuntimeException | Error e) {
            return end(fail(e));
        } finally {
            POLLING.setRelease(this, 0);
        }
    }

    private boolean await(long limitNanos) {
        int driver = canAdvanceHere() ? 1 : 0;
        DRIVERS.getAndAdd(this, driver);
        try {
            if (!drive(limitNanos)) {
                if (!Thread.currentThread().isInterrupted()) return false;
                throw interrupted();
            }
        } finally {
            DRIVERS.getAndAdd(this, -driver);
        }
        checkSucceeded();
        return true;
    }

    /** Polls until the operation ends. Returns false at the limit, or if the thread is interrupted. */
    private boolean drive(long limitNanos) {
        long since = limitNanos == Long.MAX_VALUE ? 0 : System.nanoTime();
        var idle = new Idle();
        for (int polls = 1; ; polls++) {
            boolean slow = !idle.isSpinning() || polls % POLLS_PER_CLOCK == 0;
            Progress progress = advance(slow);
            if (progress == Progress.DONE) return true;
            if (slow && Thread.currentThread().isInterrupted()) return false;
            if (limitNanos != Long.MAX_VALUE && System.nanoTime() - since >= limitNanos) return false;
            if (progress == Progress.MOVED) idle.reset();
            else idle.pause();
        }
    }

    private void checkDeadline() {
        long now = System.nanoTime();
        if (!timed) deadline = now + ticket.timeout.toNanos();
        timed = true;
        if (now - deadline < 0) return;
        if (rollCall == null) rollCall = new RollCall(group.peers());
        if (!rollCall.isOver()) return;
        String expiry = "timed out after " + Words.duration(ticket.timeout);
        List<Integer> absent = ticket.isCollective ? rollCall.absentFrom(ticket.sequence()) : List.of();
        if (!absent.isEmpty()) {
            throw new CclTimeoutException(expiry + ": " + Words.ranks(absent) + " never arrived", absent);
        }
        List<Integer> awaited = execution.awaited();
        List<Integer> silent = rollCall.silent();
        if (!awaited.isEmpty()) expiry += " waiting for " + Words.ranks(awaited);
        throw new CclTimeoutException(
                expiry + (silent.isEmpty() ? execution.advice() : "; frozen or cut off: " + Words.ranks(silent)),
                Stream.concat(awaited.stream(), silent.stream()).toList());
    }

    private CclException interrupted() {
        return new CclException(
                "the wait for " + this + " was interrupted; it is still running", new InterruptedException());
    }

    private List<Integer> awaited() {
        return exclusively(() -> done ? List.of() : execution.awaited());
    }

    /** Asks the execution something between two polls. */
    private <T> T exclusively(Supplier<T> question) {
        var idle = new Idle();
        while (!POLLING.compareAndSet(this, 0, 1)) idle.pause();
        try {
            return question.get();
        } finally {
            POLLING.setRelease(this, 0);
        }
    }

    private Progress end(@Nullable CclException cause) {
        failure = cause;
        try {
            if (cause != null) execution.abandon();
            held.close();
            group.recorder().onEnd(ticket, cause);
        } finally {
            done = true;
            group.onEnd();
        }
        CompletableFuture<@Nullable Void> source = future;
        // On a thread of its own, since completing a future runs the user's code.
        if (source != null) Thread.startVirtualThread(() -> complete(source));
        return Progress.DONE;
    }

    private void complete(CompletableFuture<@Nullable Void> source) {
        if (failure == null) source.complete(null);
        else source.completeExceptionally(failure);
    }

    private void checkSucceeded() {
        if (failure != null) throw Failures.restate("", failure);
    }
}
