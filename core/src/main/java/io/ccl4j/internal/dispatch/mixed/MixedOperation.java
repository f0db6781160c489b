package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An operation of a mixed group: it starts its task, a collective once its turn has come, and then polls it. */
abstract class MixedOperation<C extends Call> extends Operation<C> {
    /** How long the steps of a failed operation get to end. It covers what an operation on a device takes for that. */
    private static final long WIND_DOWN_NANOS = TimeUnit.MILLISECONDS.toNanos(3500);

    final MixedDispatcher dispatcher;
    private final Steps steps;

    private @Nullable Task task;
    private long abandonedAt;

    MixedOperation(MixedDispatcher dispatcher, C call) {
        super(dispatcher.tracker, call);
        this.dispatcher = dispatcher;

        steps = new Steps(dispatcher, call);
    }

    /** Starts the work. The task's success is the operation's. */
    abstract Task post(Steps steps);

    @Override
    protected void start() {
        if (!call.isCollective() || dispatcher.sequencer.tryBegin(this, sequence())) task = post(steps);
    }

    @Override
    protected final Progress advance() {
        if (task == null) start();
        return task == null ? dispatcher.sequencer.helpRunning() : task.advance();
    }

    @Override
    protected final List<Integer> awaited() {
        return task == null ? List.of() : task.awaited();
    }

    /** The island's group fails with the whole one, which frees the ranks that are waiting for this one there. */
    @Override
    protected final boolean abandon() {
        long now = tracker.clock().nanoTime();
        if (abandonedAt == 0) {
            abandonedAt = now;
            dispatcher
                    .island()
                    .tracker()
                    .fail(new CclException(String.valueOf(
                            Objects.requireNonNull(tracker.failure()).getMessage())));
        }
        return steps.haveEnded() || now - abandonedAt > WIND_DOWN_NANOS;
    }

    @Override
    protected final List<Block> release(boolean failed) {
        if (call.isCollective()) dispatcher.sequencer.end(sequence(), failed);
        task = null;
        return steps.release(() -> call.release(failed));
    }

    /** It may ask the vendor about an engine's stream. */
    @Override
    protected final boolean canPollHere() {
        return !dispatcher.isOnDevice() || !Thread.currentThread().isVirtual();
    }
}
