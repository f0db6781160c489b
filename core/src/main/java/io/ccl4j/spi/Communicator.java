package io.ccl4j.spi;

import io.ccl4j.ReduceOp;
import java.util.List;

/**
 * One rank of a vendor's communicator. Its calls queue work, and may wait for the peer the first time.
 *
 * <p>On one device no two calls overlap, and the calling thread is bound to it. Buffers are not empty, have a type that
 * the driver {@linkplain Driver#carries carries} or {@linkplain Driver#reduces reduces}, and do not overlap unless
 * stated.
 */
public interface Communicator {
    /** A send or a receive, with a rank of this communicator. */
    record Message(boolean isSend, Buffer buffer, int peer) {}

    /**
     * A part of one buffer for each rank, counted in elements. Parts may be empty, and those that are read may overlap.
     */
    @SuppressWarnings("ArrayRecordComponent") // handed over for one call, and never compared
    record Parts(Buffer buffer, long[] counts, long[] offsets) {}

    /** Waits for the other members, if joining has not. Called once, before any work, and {@link #abort()} ends it. */
    default void awaitReady() {}

    void send(Message message, Launch launch);

    void recv(Message message, Launch launch);

    /** Queues messages that do not wait for each other. */
    void batch(List<Message> messages, Launch launch);

    /** {@link Primitive#GROUPED_MESSAGES}: like {@link #batch}, for peers that make plain calls inside a group. */
    default void grouped(List<Message> messages, Launch launch) {
        throw new UnsupportedOperationException("this communicator has no groups of calls");
    }

    void broadcast(Buffer buffer, int root, Launch launch);

    /** {@code out} may be {@code in}. */
    void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch);

    /** {@code out} may be {@code in}. Off the root it is scratch, or {@code in} if the driver {@linkplain Driver#needsResultOffRoot() needs none}. */
    void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch);

    void allGather(Buffer out, Buffer in, Launch launch);

    void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch);

    /** Also serves gather, scatter and whatever is uneven. */
    void allToAll(Parts out, Parts in, Launch launch);

    /** {@link Primitive#EVEN_ALL_TO_ALL}: on every rank, all parts have one size. */
    default void allToAll(Buffer out, Buffer in, Launch launch) {
        throw new UnsupportedOperationException("this communicator has no even all-to-all");
    }

    /** {@link Primitive#SCATTER}, of parts that have one size. Off the root, {@code in} is empty. */
    default void scatter(Buffer out, Buffer in, int root, Launch launch) {
        throw new UnsupportedOperationException("this communicator has no scatter");
    }

    /** {@link Primitive#UNEVEN_ALL_GATHER}. No part is empty. */
    default void allGather(Parts out, Buffer in, Launch launch) {
        throw new UnsupportedOperationException("this communicator has no uneven all-gather");
    }

    /** For the reductions that {@link CommunicatorFactory#reducesUneven} names. No part is empty. */
    default void reduceScatter(Buffer out, Parts in, ReduceOp op, Launch launch) {
        throw new UnsupportedOperationException("this communicator has no uneven reduce-scatter");
    }

    /**
     * Whether this thread can repeat a send, a receive, a batch or an even collective without waiting for anything. If
     * not, the device's own thread makes the call. The thread need not be bound.
     */
    default boolean repeatsCallsWithoutBlocking() {
        return true;
    }

    /** The vendor's own handle, for an engine that makes calls on it. */
    default long nativeHandle() {
        throw new UnsupportedOperationException("this backend does not give out its communicators");
    }

    /** The name by which the vendor knows the communicator. Any thread may ask, bound or not. */
    default String name() {
        throw new UnsupportedOperationException("this backend's communicators have no names");
    }

    /** The device memory that the vendor holds for it. */
    long reservedBytes();

    /** Throws if the vendor knows that queued work will never finish. It may overlap any call but {@link #destroy()}. */
    default void checkHealth() {}

    /**
     * Whether {@link #abort()} also ends queued work. The peers' part of that work may then finish with wrong values.
     */
    default boolean abortsQueuedWork() {
        return false;
    }

    /**
     * Tries to end another thread's call, which is stuck waiting for a peer. The stream is idle, unless the
     * communicator {@linkplain #abortsQueuedWork() aborts queued work}. It then serves for nothing but
     * {@link #destroy()}.
     */
    void abort();

    /** Gives the communicator up. Its stream is idle. */
    void destroy();

    /** Like {@link #destroy()}, once the group has failed, so that its other ranks may never give theirs up. */
    default void destroyAfterFailure() {
        destroy();
    }
}
