package io.ccl4j.internal.device;

import io.ccl4j.internal.op.Staging;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import io.ccl4j.spi.Task;
import java.util.List;

/** One vendor call, and the check that comes before it. */
interface Primitive {
    /** The other ranks that take part. */
    List<Integer> partners();

    /** Starts to check that the other ranks make the matching call. */
    Task agree();

    /** Whether it needs no communicator, as a call without elements does not. */
    boolean isEmpty();

    /** The tensors that it touches. */
    List<View> views();

    /** Equal for calls that need the same links. Vendors block the host the first time that they meet one. */
    Object kind();

    void enqueue(Communicator communicator, Staging staging, Launch launch);
}
