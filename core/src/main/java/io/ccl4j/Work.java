package io.ccl4j;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * An operation that has started. It goes on whether or not anyone waits for it, and fails at its group's timeout. Until
 * it is done, leave its inputs unchanged and its outputs unread; closing them is safe.
 *
 * <p>Only ccl4j implements this interface, which may gain methods.
 */
public interface Work {
    /**
     * Waits until the result is usable. An interrupt ends the wait, but not the operation.
     *
     * @throws CclException if the operation has failed, or the thread is interrupted
     * @throws java.util.concurrent.CancellationException if it has been cancelled
     */
    void await();

    /**
     * Like {@link #await()}, for a limited time.
     *
     * @throws CclTimeoutException if the limit comes first, which leaves the operation running
     */
    void await(Duration limit);

    /**
     * Makes later work on an engine's stream wait for the result, in place of the host. The host waits only until the
     * operation is on the device, for which its peers must have made their calls. On the CPU this is {@link #await()}.
     *
     * <p>If the operation fails afterwards, that work sees undefined values, and {@link #await()} and the group's next
     * call throw.
     *
     * @param stream an {@code aclrtStream} or {@code CUstream} of the group's device
     */
    void awaitOn(long stream);

    /**
     * Takes back a send or a receive that has not met its partner, and leaves the group usable. Both ends agree on whether
     * the cancel or the match came first. For a send, that takes an answer from the peer's process.
     *
     * @return true if it has not met its partner, and now never will. False for work that has started, for a collective,
     *     for {@code sendTensors}, and for a batch unless all its messages go one way with one other rank
     */
    default boolean cancel() {
        return false;
    }

    /** Whether it has succeeded, failed or been cancelled, so that {@link #await()} would not wait. */
    boolean isDone();

    /**
     * A future that completes with the operation, on a thread that others do not need. Cancelling it {@linkplain #cancel()
     * cancels} the work, or returns false.
     */
    CompletableFuture<?> toFuture();
}
