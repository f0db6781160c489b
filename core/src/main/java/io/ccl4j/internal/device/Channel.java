package io.ccl4j.internal.device;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.op.Idle;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A vendor's communicator with its stream, made on first use by its members alone. */
final class Channel {
    private static final Duration POLL = Duration.ofMillis(100);

    private final Accelerator device;
    private final Driver driver;
    private final CommunicatorFactory factory;
    private final Operations group;
    private final List<Integer> members;
    private final boolean isPair;
    private final Set<Object> quickKinds = ConcurrentHashMap.newKeySet();
    private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();

    private volatile long reservedBytes;

    // These are guarded by the launch queue.
    private @Nullable Communicator communicator;
    private long stream;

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

    void checkSound(List<Integer> ranks) {
        ranks.forEach(group.peers()::checkSound);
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
        while (!driver.synchronize(stream, POLL)) {
            if (hasGroupFailed()) throw new CclException("the group has failed");
        }
    }

    /** The first call waits for the other members. */
    Communicator connect() {
        if (communicator != null) return communicator;
        // The vendor takes its buffers from the same memory, and a failure here cannot be tried again alone.
        device.memory.pool().trim(0);
        int rank = rankOf(group.peers().rank());
        byte[] id = rank == 0 ? announce(factory.newId(isPair)) : learnId();
        communicator = isPair ? factory.joinPair(id, rank) : factory.joinGroup(id, members.size(), rank);
        reservedBytes = communicator.reservedBytes();
        return communicator;
    }

    /** For memory that work on the stream may still touch. */
    void releaseWhenIdle(Runnable release) {
        releases.add(release);
    }

    /** Gives everything back. If the stream stays busy it gives nothing back, since the device may still use it. */
    void close(Duration limit) {
        if (stream != 0 && !driver.synchronize(stream, limit)) {
            throw new CclTimeoutException("the stream of " + driver.name() + " is stuck", List.of());
        }
        releases.forEach(Runnable::run);
        if (communicator != null) communicator.destroy();
        reservedBytes = 0;
        if (stream != 0) driver.destroyStream(stream);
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
