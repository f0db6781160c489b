package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.Wait;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The operations of one group on one rank: numbers and counts them, and keeps the group's first failure. */
public final class OperationTracker {
    /** How long operations get to wind down once the group has failed. It covers the grace of a commitment. */
    private static final Duration WIND_DOWN = Duration.ofSeconds(4);

    /** After this many calls in a row, a thread is taken to have the group to itself again. */
    private static final int LONG_RUN = 64;

    private static final int RUNNING_BITS = 24;

    private final ControlPlane control;
    private final GroupSettings settings;
    private final ProgressThread progressThread;
    private final Recorder recorder;
    private final Clock clock;
    private final String name;
    private final SlowOperations slowOperations = new SlowOperations();
    /** How many transfers there have been and, in the low bits, how many operations are running. */
    private final AtomicLong counts = new AtomicLong();

    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable CclException failure;

    /** The id of the only thread that has made calls since the group was made, 0 before the first, or -1 for several. */
    private volatile long caller;

    // Threads race for these, which only steer a guess.
    private long latestCaller;
    private int callsInARow = LONG_RUN;

    public OperationTracker(
            ControlPlane control,
            GroupSettings settings,
            ProgressThread progressThread,
            Recorder recorder,
            Clock clock) {
        this.control = control;
        this.settings = settings;
        this.progressThread = progressThread;
        this.recorder = recorder;
        this.clock = clock;
        name = control.members().name();
    }

    public ControlPlane control() {
        return control;
    }

    public GroupSettings settings() {
        return settings;
    }

    public Recorder recorder() {
        return recorder;
    }

    public SlowOperations slowOperations() {
        return slowOperations;
    }

    public Clock clock() {
        return clock;
    }

    ProgressThread progressThread() {
        return progressThread;
    }

    public @Nullable CclException failure() {
        return failure;
    }

    public void requireNotClosed() {
        if (closed.get()) throw new IllegalStateException("group " + name + " is closed");
    }

    public void requireUsable() {
        requireNotClosed();
        CclException cause = failure;
        if (cause != null) throw Failures.restate("the group has failed earlier: ", cause);
    }

    String name() {
        return name;
    }

    /** Counts an operation as running, and returns its number. If the group has just closed, it releases the call. */
    long begin(Call call) {
        // The count comes first, so that either close() waits for the operation or the operation sees the close.
        boolean isTransfer = !call.isCollective() && call.isNumbered();
        long transfers = counts.addAndGet(isTransfer ? (1L << RUNNING_BITS) + 1 : 1) >>> RUNNING_BITS;
        if (closed.get()) {
            onEnd();
            Block.freeAll(call.release(true));
            requireNotClosed();
        }
        long number = call.isCollective() ? control.nextCollective() : isTransfer ? transfers : 0;
        if (number > 0) noteCaller();
        return number;
    }

    /** Records that this thread uses the group. */
    public void noteCaller() {
        long known = caller;
        long self = Thread.currentThread().threadId();
        if (known == self) return;
        if (known != -1) noteCaller(self);
        if (caller != -1) return;
        callsInARow = latestCaller == self ? Math.min(callsInARow + 1, LONG_RUN) : 0;
        latestCaller = self;
    }

    private synchronized void noteCaller(long thread) {
        caller = caller == 0 ? thread : -1;
    }

    /** Whether all the group's calls have come from one thread. */
    public boolean hasOneCaller() {
        return caller != -1;
    }

    /** Whether the group's latest calls have come from one thread, so that no other is likely to be using it. */
    public boolean hasOneCallerLately() {
        return callsInARow == LONG_RUN;
    }

    /** For a running operation, whether any other of the group is running too. */
    public boolean hasOtherOperations() {
        return running() > 1;
    }

    void onEnd() {
        counts.decrementAndGet();
    }

    public boolean isIdle() {
        return running() == 0;
    }

    private long running() {
        return counts.get() & ((1L << RUNNING_BITS) - 1);
    }

    /** Fails the group, unless it has failed before, and returns the first cause. Links touch no tensor afterwards. */
    public synchronized CclException fail(CclException cause) {
        CclException first = failure;
        if (first != null) return first;
        control.leave(cause);
        first = Failures.append(cause, control.members().inWorld(cause.ranks()) + recorder.log.summary());
        failure = first;
        Log.log(Level.DEBUG, "Group " + name + " has failed: " + cause.getMessage(), null);
        return first;
    }

    /** Refuses all further operations. Returns false if the group was closed already. */
    public boolean beginClose() {
        return closed.compareAndSet(false, true);
    }

    /** Lets the running operations finish until {@code deadline}, and then fails those that are left. */
    public void finishOperations(long deadline) {
        if (!awaitIdle(deadline - clock.nanoTime()) && failure == null) {
            String message = "group " + name + " was closed while operations were still running";
            Log.log(Level.WARNING, message, null);
            fail(new CclException(message));
        }
        var _ = awaitIdle(WIND_DOWN.toNanos());
    }

    private boolean awaitIdle(long limitNanos) {
        return Wait.uninterruptibly(Wait.isTrue(this::isIdle), clock, limitNanos);
    }
}
