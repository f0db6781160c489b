package io.ccl4j.internal.op;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * Finds out who has not entered a collective that has timed out. The rank that one is waiting for is often only waiting
 * in turn, so all are asked.
 */
final class RollCall {
    private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Peers peers;
    private final long sequence;
    private final long deadline = System.nanoTime() + ANSWER_NANOS;

    RollCall(Peers peers, long sequence) {
        this.peers = peers;
        this.sequence = sequence;
        peers.callRoll();
    }

    /** Whether everyone has answered, or had the time to. */
    boolean isOver() {
        return System.nanoTime() - deadline >= 0
                || others().allMatch(peer -> peers.collectivesEntered(peer) >= 0 || peers.hasLeft(peer));
    }

    /** A rank that has failed has its own story to tell, and is not counted. */
    List<Integer> absent() {
        return others().filter(peer -> peers.collectivesEntered(peer) <= sequence && !peers.hasFailed(peer))
                .boxed()
                .toList();
    }

    private IntStream others() {
        return IntStream.range(0, peers.size()).filter(peer -> peer != peers.rank());
    }
}
