package io.ccl4j.internal.device;

import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.function.Consumer;

/** What one step does with one communicator, and the check that comes before it. */
interface Primitive {
    /** The other ranks that take part. */
    List<Integer> partners();

    /** Goes on finding out which tensors it is about, and tells whether it has. All that follows comes after that. */
    default boolean isKnown() {
        return true;
    }

    /** Starts to check that they make the matching call. */
    Task agree();

    /** Whether it is over once they agree, as a call without elements is. */
    boolean isEmpty();

    /** The tensors that it touches. */
    List<View> views();

    /** Equal for calls that need the same links and steps. Vendors block the host the first time that they meet one. */
    Object kind();

    /** Takes the memory that it can tell it will need, and returns what queues the vendor's calls. */
    Consumer<Communicator> stage(Staging staging, StreamWork work);

    /** Sizes of one magnitude are taken to share a vendor's algorithm. */
    static int magnitude(long bytes) {
        return Long.numberOfLeadingZeros(bytes);
    }
}
