package io.ccl4j.internal.device;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The life of one call on one communicator: agree with the peers, pack, launch, unpack, and wait for the stream.
 *
 * <p>From its launch on, a step holds its memory itself, because a failed operation ends before the device is done.
 */
final class Step implements Task {
    enum Readiness {
        WAITING,
        SKIP,
        LAUNCH
    }

    private enum State {
        QUEUED,
        LAUNCHING,
        RUNNING,
        SUCCEEDED,
        DROPPED
    }

    private record Plan(StreamWork work, Staging staging, Consumer<Communicator> calls) {}

    private static final Duration CHECK_INTERVAL = Duration.ofMillis(200);
    private static final int CHECKS_OF_GRACE = 6;

    private final Accelerator device;
    private final Channel channel;
    private final Primitive primitive;
    private final Operation operation;
    private final boolean checked;
    private final Scratch scratch = new Scratch();
    private @Nullable Task agreement;
    private boolean begun;
    private boolean quick;
    private long event;
    private long launchedAt;
    private long checkedAt;
    private int checksWithoutPeer;
    private volatile @Nullable Plan plan;
    private volatile State state = State.QUEUED;

    Step(Accelerator device, Channel channel, Primitive primitive, Operation operation, boolean checked) {
        this.device = device;
        this.channel = channel;
        this.primitive = primitive;
        this.operation = operation;
        this.checked = checked;
    }

    /** Goes on with the agreement, at the head of the queue. */
    synchronized Readiness prepare() {
        if (state != State.QUEUED || channel.hasGroupFailed()) return Readiness.SKIP;
        begun = true;
        try {
            if (!primitive.isKnown()) return Readiness.WAITING;
            boolean empty = primitive.isEmpty();
            // No stream orders an empty step, yet a barrier follows all that came before it.
            if (empty && (channel.inFlight.get() > 0 || !operation.after().isReached())) return Readiness.WAITING;
            if (plan == null && !empty) plan = plan();

            if (checked && !hasAgreed()) return Readiness.WAITING;
            if (empty) {
                state = State.SUCCEEDED;
                return Readiness.SKIP;
            }
            // A peer may have agreed long ago and given up since. The vendor would wait for it in vain.
            checkPartners();
            operation.after().delay(channel.stream());
        } catch (RuntimeException | Error e) {
            operation.fail(e);
            return Readiness.SKIP;
        }
        List<View> views = primitive.views();
        for (int i = 0; i < views.size(); i++) scratch.keep(views.get(i).storage());
        quick = channel.isQuick(primitive.kind());
        channel.inFlight.incrementAndGet();
        channel.setLaunching(true);
        state = State.LAUNCHING;
        return Readiness.LAUNCH;
    }

    /** Before agreeing, so that a rank that is short of memory does not leave its peers waiting in the vendor. */
    private Plan plan() {
        device.driver.bind();
        var work = new StreamWork(device.driver, device.memory, channel.stream(), scratch, channel::awaitStream);
        var staging = new Staging(scratch);
        Consumer<Communicator> calls = primitive.stage(staging, work);
        // An operator's workspace is about as large as what it copies.
        if (device.driver.hasStridedCopy()) work.reserve(staging.largestBytes());
        return new Plan(work, staging, calls);
    }

    private void checkPartners() {
        List<Integer> partners = primitive.partners();
        for (int i = 0; i < partners.size(); i++) channel.peers().checkSound(partners.get(i));
    }

    private boolean hasAgreed() {
        if (agreement == null) agreement = primitive.agree();
        Progress progress = agreement.advance();
        while (progress == Progress.MOVED) progress = agreement.advance();
        return progress == Progress.DONE;
    }

    boolean mayBlock() {
        return !quick;
    }

    void launch() {
        try {
            device.driver.bind();
            Plan planned = Objects.requireNonNull(plan);
            StreamWork work = planned.work;
            Communicator communicator = primitive.partners().isEmpty() ? new Solo(work) : channel.connect();
            if (communicator.abortsQueuedWork()) launchedAt = System.nanoTime();
            planned.staging.pack(work::copy);
            planned.calls.accept(communicator);
            planned.staging.unpack(work::copy);
            event = device.events.record(work.stream());
            if (!quick && !work.hasBlocked()) channel.markQuick(primitive.kind());
            state = State.RUNNING;
        } catch (NativeCallException e) {
            operation.fail(channel.explain(e));
        } catch (RuntimeException | Error e) {
            operation.fail(e);
        } finally {
            channel.setLaunching(false);
        }
    }

    @Override
    public Progress advance() {
        if (state == State.RUNNING && device.driver.isReached(event)) {
            channel.checkFinished(launchedAt);
            release();
            state = State.SUCCEEDED;
            channel.inFlight.decrementAndGet();
        }
        if (hasSucceeded()) return Progress.DONE;
        long now = System.nanoTime();
        if (checkedAt == 0) checkedAt = now;
        if (now - checkedAt >= CHECK_INTERVAL.toNanos()) {
            checkedAt = now;
            checkProspects();
        }
        return Progress.IDLE;
    }

    /** Vendors report neither a peer that has gone nor, unless asked to synchronise, a task that has failed. */
    private void checkProspects() {
        if (isWaitingItsTurn()) {
            if (checked && primitive.partners().size() == 1)
                channel.peers().checkPresent(primitive.partners().getFirst());
            return;
        }
        if (state == State.RUNNING) {
            device.driver.bind();
            if (channel.isIdleWithin(Duration.ofMillis(1))) return;
        }
        Plan planned = plan;
        if (planned == null || !isLaunched()) return;
        try {
            checkPartners();
        } catch (CclException gone) {
            // The peer may have exited with its part done, and then this rank is about to finish too.
            checksWithoutPeer = planned.work.isOnHost() ? 0 : checksWithoutPeer + 1;
            if (checksWithoutPeer >= CHECKS_OF_GRACE) throw gone;
        }
    }

    private synchronized boolean isWaitingItsTurn() {
        return state == State.QUEUED && !begun;
    }

    boolean isLaunched() {
        return state == State.LAUNCHING || state == State.RUNNING;
    }

    /** Whether all of it has been queued, or is over. */
    boolean isOnStream() {
        return state == State.RUNNING || hasSucceeded();
    }

    /** Makes an engine's stream wait for it. Nobody polls meanwhile. */
    void delay(long stream) {
        if (state != State.RUNNING) return;
        device.driver.bind();
        device.driver.waitFor(stream, event);
    }

    boolean hasSucceeded() {
        return state == State.SUCCEEDED;
    }

    @Override
    public synchronized List<Integer> awaited() {
        return state == State.QUEUED && agreement != null ? agreement.awaited() : primitive.partners();
    }

    /** Keeps the step from launching or, if it is too late for that, leaves its memory to the channel and says so. */
    synchronized boolean abandon() {
        if (state == State.QUEUED) {
            state = State.DROPPED;
            scratch.close();
        }
        if (!isLaunched()) return false;
        channel.releaseWhenIdle(this::release);
        return true;
    }

    private void release() {
        scratch.close();
        long reached = event;
        event = 0;
        if (reached != 0) device.events.giveBack(reached);
    }
}
