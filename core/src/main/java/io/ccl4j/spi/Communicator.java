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

    void broadcast(Buffer buffer, int root, Launch launch);

    /** {@code out} may be {@code in}. */
    void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch);

    /** {@code out} may be {@code in}. Off the root it is scratch. */
    void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch);

    void allGather(Buffer out, Buffer in, Launch launch);

    void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch);

    /** Also serves gather, scatter and whatever is uneven. */
    void allToAll(Parts out, Parts in, Launch launch);

    /** The device memory that the vendor holds for it. */
    long reservedBytes();

    /** Throws if the vendor knows that queued work will never finish. It may overlap other calls, and does not wait. */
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
}
