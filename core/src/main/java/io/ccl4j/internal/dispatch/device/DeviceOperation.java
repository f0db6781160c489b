package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * An operation on an accelerator. A subclass negotiates with the peers on the host, and puts the resulting {@link
 * DeviceCall}s, mostly just one, into the launch queue. This class polls those until all are done.
 */
abstract class DeviceOperation<C extends Call> extends Operation<C> {
    private static final long CHECK_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    final DeviceDispatcher dispatcher;
    final LaunchQueue queue;
    private final List<DeviceCall> parts = new ArrayList<>(1);
    private boolean checked = true;
    private final Tickets.Ticket ticket = new Tickets.Ticket();
    private boolean negotiated;
    private int finished;

    private long checkedAt;
    private long abandonedAt;

    DeviceOperation(DeviceDispatcher dispatcher, C call) {
        super(dispatcher.tracker, call);
        this.dispatcher = dispatcher;
        this.queue = dispatcher.device.queue;
    }

    /** Does what can be done on the host without waiting. It is done when all the calls are in the launch queue. */
    abstract Progress negotiate();

    /** Ends the proposals that are still open, and whatever else of the negotiation would hold up other calls. */
    abstract void closeProposals();

    /** Called now and then while the operation is slow. It throws if the wait for a partner can never end. */
    void checkWaiting() {}

    /** The first step of {@link #start()}. Unless the call is {@code checked}, its ranks launch it without a word. */
    final void begin(boolean isChecked) {
        checked = isChecked;
        if (!isChecked) dispatcher.device.submissions.uncheckedCalls.incrementAndGet();
        negotiated = false;
        finished = 0;
        checkedAt = 0;
        parts.clear();
    }

    final void takeTicket() {
        dispatcher.device.submissions.handOut(ticket, checked);
    }

    final void giveTicketBack() {
        if (ticket.isOut()) dispatcher.device.submissions.takeBack(ticket, checked);
    }

    /** See {@link SubmissionOrder}. */
    final boolean mayEnterQueue() {
        return dispatcher.device.submissions.mayEnterQueue(ticket, checked);
    }

    /** Adds a call, which the subclass then puts into the launch queue. */
    final void add(DeviceCall part, CommStream stream) {
        part.reset(this, stream);
        parts.add(part);
    }

    /** Forgets calls that are not in the launch queue. */
    final void removeLaunches() {
        parts.forEach(DeviceCall::release);
        parts.clear();
    }

    /** Whether any call is in the launch queue or on a stream. */
    final boolean hasLaunches() {
        return finished < parts.size();
    }

    @Override
    protected Progress advance() {
        boolean moved = queue.advance();
        if (!negotiated) {
            Progress progress = negotiate();
            negotiated = progress == Progress.DONE;
            if (negotiated) giveTicketBack();
            moved |= progress != Progress.IDLE;
        }
        while (finished < parts.size() && parts.get(finished).hasSucceeded()) {
            finished++;
            moved = true;
        }
        return negotiated && finished == parts.size() ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    protected final void checkPeersAlive() {
        long now = tracker.clock().nanoTime();
        if (checkedAt == 0) checkedAt = now;
        if (now - checkedAt < CHECK_INTERVAL_NANOS) return;
        checkedAt = now;
        for (int i = finished; i < parts.size(); i++) parts.get(i).requireCanFinish();
        checkWaiting();
    }

    @Override
    protected final boolean needsPeerToMove() {
        return !hasLaunches();
    }

    @Override
    protected List<Integer> awaited() {
        return hasLaunches() ? parts.get(finished).awaited() : List.of();
    }

    /**
     * A call that the ranks have agreed on is still launched. The operation then gives the device a moment to finish,
     * since the caller may change an input as soon as it has its exception, and a peer that finishes quickly trusts its
     * result.
     */
    @Override
    protected boolean abandon() {
        parts.forEach(DeviceCall::dropIfQueued);
        closeProposals();
        giveTicketBack();
        queue.advance();
        if (dispatcher.control.isCommitted()) return false;
        // The teardown is not left until close, since a stuck launch holds up every group on the device.
        if (parts.stream().anyMatch(DeviceCall::needsTeardown)) dispatcher.teardown.start();
        long now = tracker.clock().nanoTime();
        if (abandonedAt == 0) abandonedAt = now;
        return now - abandonedAt >= Teardown.INPUT_HOLD_NANOS || parts.stream().noneMatch(DeviceCall::mayReachPeer);
    }

    /** What the device may still touch is released by the teardown, once the group's streams are idle. */
    @Override
    protected final List<Block> release(boolean failed) {
        closeProposals();
        giveTicketBack();
        if (!failed || parts.stream().noneMatch(DeviceCall::isUnderWay)) return releaseNow(failed);
        dispatcher.teardown.runWhenIdle(() -> Block.freeAll(releaseNow(true)));
        return List.of();
    }

    private List<Block> releaseNow(boolean failed) {
        if (!checked) dispatcher.device.submissions.uncheckedCalls.decrementAndGet();
        checked = true;
        for (int i = 0; i < parts.size(); i++) parts.get(i).release();
        return releaseCall(failed);
    }

    List<Block> releaseCall(boolean failed) {
        return call.release(failed);
    }

    /** Vendors keep state for each thread of the operating system, which a virtual thread can change. */
    @Override
    protected boolean canPollHere() {
        return !Thread.currentThread().isVirtual();
    }

    @Override
    protected boolean tryMakeWait(long stream) {
        dispatcher.device.health.noteEngine();
        if (!negotiated || !parts.stream().allMatch(DeviceCall::isOnStream)) return false;
        return PlatformThreads.call(() -> {
            dispatcher.device.memory.requireNotCapturing(stream);
            parts.forEach(part -> part.makeWait(stream));
            return true;
        });
    }

    @Override
    protected String advice() {
        if (parts.stream().anyMatch(DeviceCall::isLaunched)) return ", inside the vendor's library";
        if (mayEnterQueue()) return "";
        return ". With " + Options.CHECKS
                + "=off, a collective waits for the device's earlier calls, and later ones for it";
    }
}
