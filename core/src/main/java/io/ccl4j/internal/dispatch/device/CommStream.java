package io.ccl4j.internal.dispatch.device;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A vendor's communicator with its stream. Both are made on first use, by the communicator's members alone. */
final class CommStream {
    private static final Duration POLL = Duration.ofMillis(100);

    /**
     * A stream that is full blocks whoever adds to it. Vendors' streams hold about a thousand tasks, and a call is a
     * few.
     */
    private static final int MOST_DIRECT_CALLS = 64;

    private static final int REMEMBERED_CALLS = 256;

    private final DeviceDispatcher dispatcher;
    private final ControlPlane control;
    private final Driver driver;
    private final Clock clock;

    /** The other rank of a pair, or {@link ControlPlane#ALL}. */
    private final int peer;

    /** How full the stream is, in direct calls. Any other call may be many tasks, and counts as filling it. */
    private final AtomicInteger load = new AtomicInteger();

    private final AtomicBoolean inUse = new AtomicBoolean();

    // Calls write these at the head of the launch queue, one at a time.
    private long[] connectionKeys = {};
    private byte[] id = {};
    private long idMadeAt;
    private volatile boolean hasUnusedId;
    private volatile boolean wasUsed;
    private volatile long handle;
    private volatile @Nullable Communicator communicator;
    private volatile boolean holdsMemory;

    /** What a vendor that aborts queued work has reported. It may have aborted by itself. */
    private volatile @Nullable NativeCallException vendorFailure;

    private final HealthProbe probe;
    private volatile boolean aborted;

    /** When the current call that may block began, or 0. */
    private volatile long blockingSince;

    CommStream(DeviceDispatcher dispatcher, int peer) {
        this.dispatcher = dispatcher;
        this.peer = peer;
        control = dispatcher.control;
        driver = dispatcher.device.driver;
        clock = dispatcher.tracker.clock();
        probe = new HealthProbe(dispatcher.tracker, () -> {
            driver.bind();
            var _ = isIdleWithin(Duration.ofMillis(1));
        });
    }

    /** The rank in the communicator of a rank of the group. */
    int rankOf(int member) {
        if (peer == ControlPlane.ALL) return member;
        return member == Math.min(peer, control.members().rank()) ? 0 : 1;
    }

    /** A vendor may take more as calls connect to further peers. */
    long reservedBytes() {
        Communicator made = communicator;
        return made != null && holdsMemory ? made.reservedBytes() : 0;
    }

    boolean wasUsed() {
        return wasUsed;
    }

    /** Whether a call is at the head of the launch queue, and may yet call the vendor. */
    void setInUse(boolean now) {
        if (!wasUsed) wasUsed = true;
        if (now) inUse.set(true);
        else inUse.setRelease(false);
        if (!now && blockingSince != 0) blockingSince = 0;
    }

    /** The call at the head of the launch queue is about to enter the vendor's library, and may stay there for long. */
    void onMayBlock() {
        blockingSince = clock.nanoTime();
    }

    void create() {
        if (handle != 0) return;
        handle = dispatcher.device.recovery.outsideAborts(() -> dispatcher.factory.createStream(driver));
        connectionKeys = new long[REMEMBERED_CALLS];
    }

    long handle() {
        return handle;
    }

    boolean isConnected() {
        return communicator != null;
    }

    /** The communicator, once all its members have joined. */
    Optional<Communicator> joined() {
        return Optional.ofNullable(holdsMemory ? communicator : null);
    }

    /**
     * Does all that may fail on one rank before a communicator is made, and brings its id from its first rank.
     *
     * @param needsCommitment whether the ranks join only after {@link #onCommitted()}
     */
    Task exchangeId(boolean needsCommitment) {
        // The vendor takes its buffers from the same memory, and a failure there cannot be tried again by one rank
        // alone.
        dispatcher.device.memory.pool().emptyCache();
        List<Integer> ranks = Stream.concat(
                        control.members().partners(peer).stream(),
                        Stream.of(control.members().rank()))
                .sorted()
                .toList();
        dispatcher.factory.requireCanConnect(ranks, peer != ControlPlane.ALL);
        if (ranks.getFirst() == control.members().rank()) {
            dispatcher.device.queue.betweenLaunches(() -> {
                idMadeAt = clock.nanoTime();
                id = dispatcher.factory.newId(peer != ControlPlane.ALL);
            });
            hasUnusedId = needsCommitment;
            return control.sendId(peer, id);
        }
        return control.recvId(peer, received -> id = received);
    }

    void onCommitted() {
        hasUnusedId = false;
    }

    /** The first call, which follows {@link #exchangeId}, waits for the other members. */
    Communicator connect() {
        Communicator made = communicator;
        return made != null ? made : dispatcher.device.recovery.outsideAborts(this::join);
    }

    private Communicator join() {
        int rank = rankOf(control.members().rank());
        Communicator made = peer == ControlPlane.ALL
                ? dispatcher.factory.joinGroup(id, control.members().size(), rank)
                : dispatcher.factory.joinPair(id, rank);
        communicator = made;
        made.awaitReady();
        holdsMemory = true;
        return made;
    }

    /**
     * Whether a direct call would be queued without waiting. A vendor sets up the links that a call needs inside that
     * call, so this holds only if the communicator has made the same call before, and the stream has room.
     */
    boolean canEnqueueWithoutBlocking(long connectionKey) {
        return connectionKeys.length > 0
                && connectionKeys[slot(connectionKey)] == connectionKey
                && load.get() < MOST_DIRECT_CALLS;
    }

    /** Whether the vendor lets this thread make such a call. */
    boolean takesCallsFromThisThread() {
        Communicator made = communicator;
        return made == null || made.repeatsCallsWithoutBlocking();
    }

    void onLaunched(long connectionKey) {
        if (connectionKey != DeviceCall.NOT_DIRECT) connectionKeys[slot(connectionKey)] = connectionKey;
        load.addAndGet(weight(connectionKey));
    }

    void onFinished(long connectionKey) {
        load.addAndGet(-weight(connectionKey));
    }

    /** Whether every call that has been launched has also succeeded. */
    boolean isEmpty() {
        return load.get() == 0;
    }

    private static int slot(long connectionKey) {
        return (int) connectionKey & (REMEMBERED_CALLS - 1);
    }

    private static int weight(long connectionKey) {
        return connectionKey == DeviceCall.NOT_DIRECT ? MOST_DIRECT_CALLS : 1;
    }

    /**
     * Waits until the stream is idle. A failure of the group does not end the wait, because the partners need the rest
     * of the launch. The teardown ends it, by aborting the communicator or by finding that the device is lost.
     */
    void awaitIdle() {
        Wait.Condition idle = Wait.isTrue(() -> {
            dispatcher.device.health.requireNotLost();
            return isIdleWithin(POLL);
        });
        Wait.uninterruptibly(idle, clock, Wait.FOREVER);
    }

    /** Has another thread ask whether the stream's work has failed, which then fails the group. */
    void probeFor(Object operation) {
        probe.start(operation);
    }

    /** Throws if the stream's work has failed, or the vendor knows that it will. */
    private boolean isIdleWithin(Duration limit) {
        if (isStreamIdleWithin(limit)) return true;
        Communicator made = communicator;
        try {
            if (made != null) made.checkHealth();
        } catch (NativeCallException e) {
            throw explain(e);
        }
        return false;
    }

    /**
     * A vendor notices a peer's death at about the same time as the links do, but only the links can say who has died.
     */
    CclException explain(NativeCallException failure) {
        boolean mayHaveAborted = abortsQueuedWork();
        if (mayHaveAborted) vendorFailure = failure;
        Wait.Condition news = Wait.isTrue(() -> {
            if (mayHaveAborted || hasLostPartner()) control.requireNotFailed(peer);
            return dispatcher.tracker.failure() != null;
        });
        try {
            Wait.uninterruptibly(news, Clock.SYSTEM, POLL.toNanos());
            return failure;
        } catch (CclException gone) {
            gone.addSuppressed(failure);
            return gone;
        }
    }

    /**
     * Throws if a call that has finished may have wrong values. A partner that has failed may have aborted, which lets
     * the work run on, or its caller may have changed the input. It does neither until well after it has told its
     * peers, and it cannot have done that before this rank began the agreement at {@code startedAt}. So a quick call
     * needs no check.
     *
     * @return false while it is not yet clear whether a partner has failed
     */
    boolean confirmResult(int partner, long startedAt) {
        NativeCallException failure = vendorFailure;
        if (failure != null) throw explain(failure);
        if (aborted) throw new CclException("the communicator was aborted");
        if (clock.coarseNanoTime() - startedAt < Teardown.QUICK_CALL_NANOS) return true;
        if (dispatcher.tracker.failure() != null) throw new CclException("the group has failed");
        // With several partners, the death of one may have made another abort. A sole partner that has died aborted
        // nothing.
        if (abortsQueuedWork()
                && partner == ControlPlane.ALL
                && control.members().size() > 2) control.requireNotFailed(partner);
        return control.confirmNoFailure(partner);
    }

    // What the teardown calls.

    /** Whether a thread is in the vendor's library for this stream, or may be about to enter it. */
    boolean isInCall() {
        return inUse.get() || probe.isRunning();
    }

    /** When that began, or {@code otherwise} if nobody has read the clock for it. */
    long callStartedAt(long otherwise) {
        long since = blockingSince;
        return since != 0 ? since : probe.isRunning() ? probe.startedAt() : otherwise;
    }

    /** Whether a call is being launched, or has been and has not succeeded. It asks no vendor. */
    boolean hasWork() {
        return inUse.get() || !isEmpty();
    }

    /** Throws if the stream's work has failed. */
    boolean isIdleSoon() {
        return isStreamIdleWithin(POLL);
    }

    boolean hasLostPartner() {
        return control.hasDied(peer);
    }

    Optional<Communicator> communicator() {
        return Optional.ofNullable(communicator);
    }

    /** No call counts as a success from now on, whatever its event says. */
    void markAborted() {
        aborted = true;
    }

    boolean hasUnusedId() {
        return hasUnusedId;
    }

    /**
     * Joins with an id that this rank has made, and with which no other will ever join. An id that the vendor may have
     * stopped waiting for is left alone, since the init would wait in turn.
     */
    Optional<Communicator> joinAlone() {
        Duration limit = dispatcher.factory.connectLimit();
        boolean isOld = limit.isPositive() && clock.nanoTime() - idMadeAt > limit.toNanos() / 2;
        return isOld || control.isInDoubt(peer) ? Optional.empty() : dispatcher.factory.joinAlone(id);
    }

    /** Gives the communicator and the stream back. They are quiet. */
    void close() {
        Communicator made = communicator;
        holdsMemory = false;
        try {
            if (made != null && dispatcher.tracker.failure() != null) made.destroyAfterFailure();
            else if (made != null) made.destroy();
        } finally {
            if (handle != 0) driver.destroyStream(handle);
        }
    }

    private boolean isStreamIdleWithin(Duration limit) {
        return handle == 0 || driver.synchronize(handle, limit);
    }

    boolean abortsQueuedWork() {
        Communicator made = communicator;
        return made != null && made.abortsQueuedWork();
    }
}
