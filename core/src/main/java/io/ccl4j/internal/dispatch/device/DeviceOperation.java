package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Task.Progress;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * An operation on an accelerator: it queues its {@link DeviceCall}s, mostly just one, and polls them until all are
 * done.
 */
final class DeviceOperation<C extends Call> extends Operation<C> {
    private static final long CHECK_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final DeviceDispatcher dispatcher;
    private final LaunchQueue queue;
    private final List<DeviceCall> parts;
    private int finished;
    private long checkedAt;
    private long abandonedAt;

    DeviceOperation(DeviceDispatcher dispatcher, C call, List<DeviceCall> parts) {
        super(dispatcher.tracker, call);
        this.dispatcher = dispatcher;
        this.queue = dispatcher.device.queue;
        this.parts = parts;
    }

    @Override
    protected void start() {
        finished = 0;
        checkedAt = 0;
        for (int i = 0; i < parts.size(); i++) parts.get(i).reset(this);
        queue.add(parts);
    }

    @Override
    protected Progress advance() {
        boolean moved = queue.advance();
        while (finished < parts.size() && parts.get(finished).hasSucceeded()) {
            finished++;
            moved = true;
        }
        return finished == parts.size() ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    protected void checkPeersAlive() {
        long now = tracker.clock().nanoTime();
        if (checkedAt == 0) checkedAt = now;
        if (now - checkedAt < CHECK_INTERVAL_NANOS) return;
        checkedAt = now;
        for (int i = finished; i < parts.size(); i++) parts.get(i).requireCanFinish();
    }

    /** Later parts have not looked for their peers yet, so those peers are not to blame. */
    @Override
    protected List<Integer> awaited() {
        return finished < parts.size() ? parts.get(finished).awaited() : List.of();
    }

    /**
     * A call that the ranks have agreed on is still launched. The operation then gives the device a moment to finish,
     * since the caller may change an input as soon as it has its exception, and a peer that finishes quickly trusts its
     * result.
     */
    @Override
    protected boolean abandon() {
        parts.forEach(DeviceCall::dropIfQueued);
        queue.advance();
        if (dispatcher.control.isCommitted()) return false;
        // The teardown is not left until close, since a stuck launch holds up every group on the device.
        if (parts.stream().anyMatch(DeviceCall::isLaunched)) dispatcher.teardown.start();
        long now = tracker.clock().nanoTime();
        if (abandonedAt == 0) abandonedAt = now;
        return now - abandonedAt >= Teardown.INPUT_HOLD_NANOS || parts.stream().noneMatch(DeviceCall::mayReachPeer);
    }

    /** What the device may still touch is released by the teardown, once the group's streams are idle. */
    @Override
    protected List<Block> release(boolean failed) {
        if (!failed || parts.stream().noneMatch(DeviceCall::isUnderWay)) return releaseNow(failed);
        dispatcher.teardown.runWhenIdle(() -> Block.freeAll(releaseNow(true)));
        return List.of();
    }

    private List<Block> releaseNow(boolean failed) {
        for (int i = 0; i < parts.size(); i++) parts.get(i).release();
        return call.release(failed);
    }

    /** Vendors keep state for each thread of the operating system, which a virtual thread can change. */
    @Override
    protected boolean canPollHere() {
        return !Thread.currentThread().isVirtual();
    }

    @Override
    protected boolean tryMakeWait(long stream) {
        if (!parts.stream().allMatch(DeviceCall::isOnStream)) return false;
        return PlatformThreads.call(() -> {
            parts.forEach(part -> part.makeWait(stream));
            return true;
        });
    }

    @Override
    protected String advice() {
        if (parts.stream().anyMatch(DeviceCall::isLaunched)) return ", inside the vendor's library";
        return ". A device starts its calls in the order of submission, each once its peers have reached it;"
                + " sends and receives that depend on each other belong in one batch()";
    }
}
