package io.ccl4j.internal.dispatch.device;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Exchange;
import io.ccl4j.internal.dispatch.device.lowering.SingleRankCommunicator;
import io.ccl4j.internal.dispatch.device.memory.StreamHandle;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.util.AtomicEnum;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One call on one communicator. At the head of the {@link LaunchQueue} it takes its scratch memory, commits with its
 * peers and is launched. Its operation then polls the event that was recorded behind it.
 *
 * <p>A call is <em>direct</em> if it is one vendor call on the user's own buffers. Only a direct call is ever launched
 * by a thread that polls. Any other may allocate, or wait for the stream, and is left to the device's own thread.
 */
abstract class DeviceCall implements StreamHandle {
    /** The {@link #connectionKey()} of a call that is not direct. */
    static final long NOT_DIRECT = 0;

    /** A partner that has gone may have done its part, so the call gets this many more checks in which to finish. */
    private static final int CHECKS_OF_GRACE = 6;

    /** How long an attempt with one peer waits, since that peer may be making another kind of call. */
    private static final long ATTEMPT_NANOS = 1_000_000;

    private enum State {
        QUEUED,
        PREPARING,
        LAUNCHING,
        RUNNING,
        SUCCEEDED,
        /** Its attempt has failed, and it has left the queue. It may be scheduled again. */
        RETURNED,
        DROPPED
    }

    final DeviceDispatcher dispatcher;
    final ControlPlane control;
    final Driver driver;
    final StreamWork work;

    private final Call call;
    private final AtomicEnum<State> state = new AtomicEnum<>(State.DROPPED);
    private @Nullable Operation<?> operation;
    private CommStream stream;
    private int peer;

    // These belong to the thread that has the head of the queue, and from RUNNING on to the operation.
    private long connectionKey;
    private boolean mayBlock;
    private boolean staged;
    private boolean isAttempt;
    private @Nullable Exchange firmProposal;
    private ControlPlane.@Nullable Attempt attempt;
    private @Nullable Task agreement;
    /** This is an {@link AtomicEnum} only so that a poll stores no reference. */
    private final AtomicEnum<State> outcome = new AtomicEnum<>(State.DROPPED);

    private long startedAt;
    private long waitingSince;
    private long event;
    private long abortMark;
    private int checksWithoutPeer;
    private int idlePolls;

    /** Whom the agreement was waiting for a moment ago. Other threads must not ask the agreement itself. */
    private volatile List<Integer> awaited = List.of();

    DeviceCall(DeviceDispatcher dispatcher, Call call) {
        this.dispatcher = dispatcher;
        this.call = call;
        control = dispatcher.control;
        driver = dispatcher.device.driver;
        stream = dispatcher.whole;
        work = new StreamWork(driver, dispatcher.device.memory, this, call.memory());
    }

    /** Completes the fingerprint, which a rank may compare before it has staged the call, or after. */
    void onSubmitted() {}

    /** The other rank, or {@link ControlPlane#ALL}. */
    abstract int partner();

    /** What the ranks must agree on, or null if they launch without a check. */
    abstract @Nullable CallFingerprint fingerprint();

    /**
     * A number that is equal only for direct calls that need the same links in the vendor's library, or
     * {@link #NOT_DIRECT}.
     */
    abstract long connectionKey();

    /**
     * Takes the scratch memory that the call will need. That comes before the agreement, so that a rank which is short
     * of memory leaves no peer waiting in the vendor's library.
     */
    abstract void stage();

    /** Queues the copies and the vendor's calls. */
    abstract void enqueue(Communicator communicator);

    /** Drops what refers to the user's tensors, which may be waiting to become unreachable. */
    void forgetTensors() {}

    /** Whether a partner's failure can still spoil the call, once that has been launched. */
    boolean dependsOnPartners() {
        return true;
    }

    /** A {@code binding} check commits the ranks to launch. Without a fingerprint, only a known failure stops the call. */
    Task agree(boolean binding) {
        CallFingerprint fingerprint = fingerprint();
        if (fingerprint != null)
            return binding ? control.commit(fingerprint, peer) : control.compare(fingerprint, peer);
        control.requireNotFailed(peer);
        return Task.done();
    }

    /** The rank of the peer in the communicator. */
    final int vendorPeer() {
        return stream.rankOf(peer);
    }

    /** Makes the call ready to be queued, for the first time or again. */
    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    final void reset(Operation<?> owner, CommStream on) {
        if (operation != owner) operation = owner;
        if (stream != on) stream = on;
        peer = partner();
        staged = false;
        isAttempt = false;
        firmProposal = null;
        attempt = null;
        agreement = null;
        checksWithoutPeer = 0;
        idlePolls = 0;
        if (!awaited.isEmpty()) awaited = List.of();
        state.setRelease(State.QUEUED);
    }

    /** Makes a call whose attempt has failed ready to be scheduled. It keeps its scratch memory. */
    final void requeue() {
        isAttempt = false;
        firmProposal = null;
        attempt = null;
        agreement = null;
        state.compareAndSet(State.RETURNED, State.QUEUED);
    }

    // What the launch queue calls, in this order.

    final void makeAttempt() {
        isAttempt = true;
    }

    /** The call commits by a proposal, and is returned like a failed attempt if the peer declines that. */
    final void commitBy(Exchange proposal) {
        firmProposal = proposal;
    }

    /** Takes the call's turn. Tells whether what it will do may block the host, and so needs the device's thread. */
    final boolean begin() {
        if (state.get() == State.QUEUED && state.compareAndSet(State.QUEUED, State.PREPARING)) {
            stream.setInUse(true);
            mayBlock = false;
            try {
                connectionKey = connectionKey();
                mayBlock = connectionKey == NOT_DIRECT || !stream.canEnqueueWithoutBlocking(connectionKey);
            } catch (RuntimeException | Error e) {
                drop(e);
            }
        }
        return mayBlock && state.get() == State.PREPARING;
    }

    /** Polls the staging and the agreement. It is done when the call is to be launched, or is to leave the queue. */
    final Progress prepare() {
        outcome.setRelease(State.DROPPED);
        if (state.get() != State.PREPARING) return Progress.DONE;
        try {
            if (agreement == null) {
                if (dispatcher.tracker.failure() != null) return Progress.DONE;
                stageOnce();
                agreement = startAgreement();
            }
            Progress progress = agreement.advance();
            if (attempt != null) startedAt = attempt.startedAt();
            if (attempt != null && !attempt.isBinding()) {
                outcome.setRelease(State.RETURNED);
                return Progress.DONE;
            }
            if (isAttempt && attempt != null && progress == Progress.IDLE && shouldGiveWay()) attempt.askForRelease();
            if (progress == Progress.IDLE && ++idlePolls % Wait.SPINS == 0) awaited = agreement.awaited();
            if (progress != Progress.DONE) return progress;
            outcome.setRelease(State.LAUNCHING);

        } catch (RuntimeException | Error e) {
            drop(e);
        }
        return Progress.DONE;
    }

    /** The id of a new communicator travels before the commitment, after which nothing may wait for the links. */
    private Task startAgreement() {
        if (isAttempt) attempt = control.attempt(Objects.requireNonNull(fingerprint()), peer, true);
        else if (firmProposal != null) attempt = control.matching().commitBy(firmProposal, peer);
        if (attempt != null) return attempt;
        startedAt = dispatcher.tracker.clock().nanoTime();
        if (stream.isConnected() || control.members().size() == 1) return agree(true);
        return agree(false)
                .then(() -> stream.exchangeId(fingerprint() != null))
                .then(() -> agree(true))
                .thenRun(stream::onCommitted);
    }

    private void stageOnce() {
        if (mayBlock) {
            stream.onMayBlock();
            driver.bind();
            stream.create();
        }
        if (!staged) stage();
        staged = true;
    }

    private boolean shouldGiveWay() {
        LaunchQueue queue = dispatcher.device.queue;
        if (queue.isContended()) {
            queue.onAttemptGaveWay();
            return true;
        }
        if (peer == ControlPlane.ALL || idlePolls < Wait.SPINS) return false;
        long now = dispatcher.tracker.clock().nanoTime();
        if (idlePolls == Wait.SPINS) waitingSince = now;
        return now - waitingSince > ATTEMPT_NANOS;
    }

    /** Gives the call up before it has reached the vendor, and fails the group. */
    final void drop(Throwable cause) {
        outcome.setRelease(State.DROPPED);

        Objects.requireNonNull(operation).fail(cause);
    }

    final boolean mayLaunchOnThisThread() {
        return stream.takesCallsFromThisThread();
    }

    final boolean isToBeLaunched() {
        return outcome.get() == State.LAUNCHING;
    }

    /** Ends the call's turn. The last step is a change of state, after which the operation may use the call again. */
    final void finishTurn() {
        if (state.get() != State.PREPARING) return;
        State reached = outcome.get();
        try {
            if (reached == State.LAUNCHING) reached = launch();
        } finally {
            stream.setInUse(false);
            state.setRelease(reached);
        }
    }

    private State launch() {
        state.setRelease(State.LAUNCHING);
        Operation<?> owner = Objects.requireNonNull(operation);
        try {
            if (mayBlock) stream.onMayBlock();
            abortMark = dispatcher.device.health.aborts().mark();
            driver.bind();
            call.after().makeWait(stream.handle());
            enqueue(control.members().size() == 1 ? new SingleRankCommunicator(work) : stream.connect());
            event = dispatcher.device.events.record(stream.handle());
            stream.onLaunched(connectionKey);
            return State.RUNNING;
        } catch (RuntimeException | Error e) {

            owner.fail(e instanceof NativeCallException vendors ? stream.explain(vendors) : e);
            return State.LAUNCHING;
        }
    }

    @Override
    public final long handle() {
        return stream.handle();
    }

    @Override
    public final void awaitIdle() {
        if (!mayBlock) throw new IllegalStateException("a direct call has tried to wait for its stream");
        stream.awaitIdle();
    }

    // What the operation calls.

    /** Polls the event. Throws if the work has failed, or has finished in a way that cannot be trusted. */
    final boolean hasSucceeded() {
        State now = state.get();
        if (now != State.RUNNING || !driver.isReached(event)) return now == State.SUCCEEDED;
        dispatcher.device.health.aborts().requireNoAbortSince(abortMark);
        if (dependsOnPartners() && !stream.confirmResult(peer, startedAt)) return false;
        stream.onFinished(connectionKey);
        giveEventBack();
        state.setRelease(State.SUCCEEDED);
        return true;
    }

    /**
     * Vendors report neither a peer that has gone nor, unless they are asked to synchronise, a task that has failed.
     */
    final void requireCanFinish() {
        State now = state.get();
        if (now == State.QUEUED && peer != ControlPlane.ALL) control.requirePresent(peer);
        if (now == State.RUNNING) {
            if (driver.isReached(event)) return;
            stream.probeFor(Objects.requireNonNull(operation));
        }
        if ((now != State.LAUNCHING && now != State.RUNNING) || !dependsOnPartners()) return;
        try {
            control.requireNotFailed(peer);
        } catch (CclException gone) {
            checksWithoutPeer = work.isOnHost() ? 0 : checksWithoutPeer + 1;
            if (checksWithoutPeer >= CHECKS_OF_GRACE) throw gone;
        }
    }

    final List<Integer> awaited() {
        List<Integer> latest = awaited;
        return state.get() == State.PREPARING && !latest.isEmpty()
                ? latest
                : control.members().partners(peer);
    }

    /** The attempt, if it has failed. With all ranks, it goes on until all have arrived. */
    final ControlPlane.@Nullable Attempt failedAttempt() {
        return state.get() == State.RETURNED ? attempt : null;
    }

    final void dropIfQueued() {
        state.compareAndSet(State.QUEUED, State.DROPPED);
    }

    final boolean isLaunched() {
        State now = state.get();
        return now == State.LAUNCHING || now == State.RUNNING;
    }

    /** Whether the vendor may be holding something for this call that only the teardown ends. */
    final boolean needsTeardown() {
        return isLaunched() || stream.hasUnusedId();
    }

    /** Whether the device, or the thread that launches, may still touch the call's memory. */
    final boolean isUnderWay() {
        return state.get() == State.PREPARING || isLaunched();
    }

    /** Whether a live partner may yet get values from this call. */
    final boolean mayReachPeer() {
        if (!isUnderWay() || (isLaunched() && control.hasDied(peer))) return false;
        try {
            return state.get() != State.RUNNING || !driver.isReached(event);
        } catch (CclException streamHasFailed) {
            return false;
        }
    }

    /** Whether all of it has been queued, or is over. */
    final boolean isOnStream() {
        State now = state.get();
        return now == State.RUNNING || now == State.SUCCEEDED;
    }

    /** Makes an engine's stream wait for the call. */
    final void makeWait(long engineStream) {
        if (state.get() != State.RUNNING) return;
        driver.bind();
        driver.waitFor(engineStream, event);
    }

    /** Called once neither the device nor the launching thread will touch the call again. */
    final void release() {
        giveEventBack();
        work.reset();
        forgetTensors();
    }

    private void giveEventBack() {
        if (event != 0) dispatcher.device.events.giveBack(event);
        event = 0;
    }
}
