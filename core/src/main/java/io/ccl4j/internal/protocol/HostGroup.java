package io.ccl4j.internal.protocol;

import io.ccl4j.DType;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.LongFunction;

/** A group whose tensors are in host memory. Any thread may call, and collectives run one at a time. */
public non-sealed interface HostGroup extends ForeignGroup {
    /** Stands for any rank in a receive, and then for any tag too. */
    int ANY = -1;

    /** What is known of a peer's send. Its type does not travel. */
    record Offer(int source, int tag, long bytes) {}

    /** A send or a receive. */
    interface Message extends Task {
        /** Takes it back, if it has met no partner and the protocol allows that. It is then polled no more. */
        boolean cancel();

        /** The send that a receive has met, once it has succeeded. */
        Offer matched();
    }

    Message send(MemorySegment bytes, int to, int tag);

    Message recv(MemorySegment bytes, DType type, int from, int tag);

    /** The oldest send that no receive has claimed. */
    Optional<Offer> probe();

    /** Throws if all the other ranks are known to have gone. */
    void requireAnyPresent();

    /**
     * Starts a collective. Each side is one buffer, which is empty on a rank that lacks that side. The two are the same
     * in a call that is in place, and otherwise do not overlap.
     *
     * @param scratch gives memory that lasts until the collective has ended
     */
    Task start(Collective call, MemorySegment out, MemorySegment in, LongFunction<MemorySegment> scratch);

    Task monitoredBarrier();
}
