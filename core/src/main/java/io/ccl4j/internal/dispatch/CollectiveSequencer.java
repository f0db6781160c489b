package io.ccl4j.internal.dispatch;

import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.WorkHandle;
import io.ccl4j.spi.Task.Progress;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Lets a group's collectives run one at a time, in the order of their numbers. */
public final class CollectiveSequencer {
    /** The number of the collective whose turn it is. Number 0, the making of the group, is over by now. */
    private final AtomicLong turn = new AtomicLong(1);

    private final AtomicReference<@Nullable WorkHandle> runningAsync = new AtomicReference<>();

    /**
     * Tells whether it is this collective's turn, and if so, lets the collectives behind an asynchronous one poll it.
     */
    public boolean tryBegin(Operation<?> collective, long number) {
        if (turn.getAcquire() != number) {
            collective.onQueued();
            return false;
        }
        collective.onTurn();
        if (collective.call().isAsync()) runningAsync.setRelease(collective.handle());
        return true;
    }

    /** Polls the collective that is running, so that a thread which waits behind it does not merely take its core. */
    public Progress helpRunning() {
        WorkHandle running = runningAsync.getAcquire();
        return running == null || running.poll() == Progress.IDLE ? Progress.IDLE : Progress.MOVED;
    }

    /** After a failure the turn stays where it is, since no later collective of the group may start. */
    public void end(long number, boolean failed) {
        runningAsync.setRelease(null);
        if (!failed) turn.setRelease(number + 1);
    }
}
