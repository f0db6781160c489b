package io.ccl4j.internal.op;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * Finds out who is at fault for a timeout. The rank that one is waiting for is often only waiting
 * in turn, so all are asked.
 */
final class RollCall {
    private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Peers peers;
    private final long deadline = System.nanoTime() + ANSWER_NANOS;

    RollCall(Peers peers) {
        this.peers = peers;
        peers.callRoll();
    }

    /** Whether everyone has answered, or had the time to. */
    boolean isOver() {
        return System.nanoTime() - deadline >= 0 || silent().isEmpty();
    }

    /** The ranks that have neither answered nor left. */
    List<Integer> silent() {
        return others().filter(peer -> peers.collectivesEntered(peer) < 0 && !peers.hasLeft(peer))
                .boxed()
                .toList();
    }

    /** The ranks that have not entered a collective. One that has failed has its own story to tell. */
    List<Integer> absentFrom(long sequence) {
        return others().filter(peer -> peers.collectivesEntered(peer) <= sequence && !peers.hasFailed(peer))
                .boxed()
                .toList();
    }

    private IntStream others() {
        return IntStream.range(0, peers.size()).filter(peer -> peer != peers.rank());
    }
}
