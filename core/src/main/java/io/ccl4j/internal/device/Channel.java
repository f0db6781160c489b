package io.ccl4j.internal.device;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.op.Idle;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A vendor's communicator with its stream, made on first use by its members alone. */
final class Channel {
    private static final Duration POLL = Duration.ofMillis(100);

    /** The steps that have been launched and have not succeeded yet. */
    final AtomicInteger inFlight = new AtomicInteger();

    private final Accelerator device;
    private final Driver driver;
    private final CommunicatorFactory factory;
    private final Operations group;
    private final List<Integer> members;
    private final boolean isPair;
    private final Set<Object> quickKinds = ConcurrentHashMap.newKeySet();
    private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();

    // Launches write these, one at a time.
    private volatile boolean launching;
    private volatile long reservedBytes;
    private volatile @Nullable Communicator communicator;
    private volatile long stream;

    /** What a vendor that aborts queued work has reported. It may have done so by itself. */
    private volatile @Nullable NativeCallException vendorFailure;

    /** {@code members} are ranks of the group, in the communicator's order. */
    Channel(Accelerator device, CommunicatorFactory factory, Operations group, List<Integer> members, boolean isPair) {
        this.device = device;
        this.driver = device.driver;
        this.factory = factory;
        this.group = group;
        this.members = members;
        this.isPair = isPair;
    }

    /** The rank in the communicator of a rank of the group. */
    int rankOf(int member) {
        return isPair ? members.indexOf(member) : member;
    }

    boolean hasGroupFailed() {
        return group.failure() != null;
    }

    Peers peers() {
        return group.peers();
    }

    /** Whether a call of this kind has been queued before without the host having to do part of it. */
    boolean isQuick(Object kind) {
        return quickKinds.contains(kind);
    }

    void markQuick(Object kind) {
        quickKinds.add(kind);
    }

    long reservedBytes() {
        return reservedBytes;
    }

    long stream() {
        if (stream == 0) stream = driver.createStream();
        return stream;
    }

    /** Waits until the stream is idle or the group has failed, as it does at the operation's timeout. */
    void awaitStream() {
        while (!isIdleWithin(POLL)) {
            if (hasGroupFailed()) throw new CclException("the group has failed");
        }
    }

    /** The first call waits for the other members. */
    Communicator connect() {
        Communicator made = communicator;
        if (made != null) return made;
        // The vendor takes its buffers from the same memory, and a failure here cannot be tried again alone.
        device.memory.pool().trim(0);
        int rank = rankOf(group.peers().rank());
        byte[] id = rank == 0 ? announce(factory.newId(isPair)) : learnId();
        made = isPair ? factory.joinPair(id, rank) : factory.joinGroup(id, members.size(), rank);
        communicator = made;
        made.awaitReady();
        reservedBytes = made.reservedBytes();
        return made;
    }

    /** For memory that work on the stream may still touch. */
    void releaseWhenIdle(Runnable release) {
        releases.add(release);
    }

    void setLaunching(boolean underWay) {
        launching = underWay;
    }

    /** Throws if the stream's work has failed, or the vendor knows that it will. */
    boolean isIdleWithin(Duration limit) {
        if (isStreamIdleWithin(limit)) return true;
        Communicator made = communicator;
        try {
            if (made != null) made.checkHealth();
        } catch (NativeCallException e) {
            throw explain(e);
        }
        return false;
    }

    /** A vendor that notices a peer's death does so about when the links do, but cannot say who has died. */
    CclException explain(NativeCallException failure) {
        if (!abortsQueuedWork()) return failure;
        vendorFailure = failure;
        long deadline = System.nanoTime() + POLL.toNanos();
        try {
            for (var idle = new Idle(); !hasGroupFailed() && deadline - System.nanoTime() > 0; idle.pause()) {
                checkMembers();
            }
            return failure;
        } catch (CclException gone) {
            gone.addSuppressed(failure);
            return gone;
        }
    }

    /**
     * Throws if work that has finished may owe that to an abort, here or at a peer, which lets it run on with wrong values.
     * A rank fails and says so well before it aborts, so work that finishes quickly is above suspicion.
     */
    void checkFinished(long launchedAt) {
        NativeCallException failure = vendorFailure;
        if (failure != null) throw explain(failure);
        if (!abortsQueuedWork() || System.nanoTime() - launchedAt < Teardown.PATIENCE.toNanos() / 2) return;
        if (hasGroupFailed()) throw new CclException("the group has failed");
        // A sole partner that is simply gone has aborted nothing, and may have done its part. With more, one that
        // this rank has no link to may have given up on it.
        if (members.size() > 2 || peers().hasFailed(members.get(1 - rankOf(peers().rank())))) checkMembers();
    }

    /** Waits until no launch is under way and the stream is idle, and tells whether that came about. */
    boolean settlesBy(long deadline) {
        var idle = new Idle();
        while (launching && deadline - System.nanoTime() > 0) idle.pause();
        return !launching && isStreamIdleWithin(Duration.ofNanos(Math.max(deadline - System.nanoTime(), 1)));
    }

    /** Tries to free the launches and the streams that are stuck in these channels of one group. */
    static void abort(List<Channel> stuck) {
        List<Communicator> communicators = new ArrayList<>();
        for (Channel channel : stuck) {
            Communicator made = channel.communicator;
            if (made != null && (made.abortsQueuedWork() || channel.isStreamIdleWithin(POLL))) communicators.add(made);
        }
        if (!communicators.isEmpty()) stuck.getFirst().factory.abort(communicators);
    }

    /** Gives everything back. No launch is under way, and the stream is idle. */
    void close() {
        Communicator made = communicator;
        reservedBytes = 0;
        try {
            releases.forEach(Runnable::run);
            if (made != null) made.destroy();
        } finally {
            if (stream != 0) driver.destroyStream(stream);
        }
    }

    private boolean isStreamIdleWithin(Duration limit) {
        return stream == 0 || driver.synchronize(stream, limit);
    }

    private boolean abortsQueuedWork() {
        Communicator made = communicator;
        return made != null && made.abortsQueuedWork();
    }

    private void checkMembers() {
        for (int member : members) {
            if (member != peers().rank()) peers().checkSound(member);
        }
    }

    private byte[] announce(byte[] id) {
        Peers peers = group.peers();
        await(Task.all(members.stream()
                .skip(1)
                .map(member -> peers.tell(member, Topic.COMMUNICATOR_ID, id))
                .toList()));
        return id;
    }

    private byte[] learnId() {
        Peers.Message id = group.peers().listen(members.getFirst(), Topic.COMMUNICATOR_ID);
        await(id);
        return id.bytes();
    }

    /** This wait ends with the operation's, whose timeout fails the group and with it the group's messages. */
    private static void await(Task messages) {
        var idle = new Idle();
        while (messages.advance() != Task.Progress.DONE) idle.pause();
    }
}
