package io.ccl4j.internal.device;

import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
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

    private static final Duration CHECK_INTERVAL = Duration.ofMillis(200);

    private final Accelerator device;
    private final Channel channel;
    private final Primitive primitive;
    private final Operation operation;
    private final boolean checked;
    private final Scratch scratch = new Scratch();
    private @Nullable Task agreement;
    private long event;
    private long checkedAt;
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
        try {
            if (checked && !hasAgreed()) return Readiness.WAITING;
            if (primitive.isEmpty()) {
                state = State.SUCCEEDED;
                return Readiness.SKIP;
            }
            // A peer may have agreed long ago and given up since. The vendor would wait for it in vain.
            channel.checkSound(primitive.partners());
        } catch (RuntimeException | Error e) {
            operation.fail(e);
            return Readiness.SKIP;
        }
        primitive.views().forEach(view -> scratch.keep(view.storage()));
        state = State.LAUNCHING;
        return Readiness.LAUNCH;
    }

    private boolean hasAgreed() {
        if (agreement == null) agreement = primitive.agree();
        Progress progress = agreement.advance();
        while (progress == Progress.MOVED) progress = agreement.advance();
        return progress == Progress.DONE;
    }

    boolean mayBlock() {
        return !channel.isQuick(primitive.kind());
    }

    void launch() {
        try {
            device.driver.bind();
            var work = new StreamWork(device.driver, device.memory, channel.stream(), scratch, channel::awaitStream);
            var staging = new Staging(scratch, work::copy);
            primitive.enqueue(primitive.partners().isEmpty() ? new Solo(work) : channel.connect(), staging, work);
            staging.unpack();
            event = device.mark(work.stream());
            if (!work.hasBlocked()) channel.markQuick(primitive.kind());
            state = State.RUNNING;
        } catch (RuntimeException | Error e) {
            operation.fail(e);
        }
    }

    @Override
    public Progress advance() {
        if (state == State.RUNNING && device.driver.isReached(event)) {
            release();
            state = State.SUCCEEDED;
        } else if (state == State.RUNNING) {
            checkStream();
        }
        return hasSucceeded() ? Progress.DONE : Progress.IDLE;
    }

    /** An event behind a failed task is never reached, and only synchronising tells. */
    private void checkStream() {
        long now = System.nanoTime();
        if (checkedAt == 0) checkedAt = now;
        if (now - checkedAt < CHECK_INTERVAL.toNanos()) return;
        checkedAt = now;
        device.driver.bind();
        device.driver.synchronize(channel.stream(), Duration.ofMillis(1));
    }

    boolean hasSucceeded() {
        return state == State.SUCCEEDED;
    }

    @Override
    public synchronized List<Integer> awaited() {
        return state == State.QUEUED && agreement != null ? agreement.awaited() : primitive.partners();
    }

    /** Keeps the step from launching or, if it is too late for that, leaves its memory to the channel. */
    synchronized void abandon() {
        if (state == State.QUEUED) state = State.DROPPED;
        else if (state != State.SUCCEEDED) channel.releaseWhenIdle(this::release);
    }

    private void release() {
        scratch.close();
        long reached = event;
        event = 0;
        if (reached != 0) device.giveBack(reached);
    }
}
