package io.ccl4j.internal.control;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.transport.link.LinkGroup;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Finds out who is at fault for a timeout. The rank that an operation waits for is often only waiting for another, so
 * every rank is asked how many collectives it has entered.
 */
final class RollCall implements ControlPlane.Diagnosis {
    private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final GroupLinks links;
    private final List<Integer> others;
    private final Clock clock;
    private final long deadline;

    RollCall(GroupLinks links, Clock clock) {
        this.links = links;
        this.clock = clock;
        others = links.members.others();
        deadline = clock.nanoTime() + ANSWER_NANOS;
        for (int peer : others) links.group.ask(peer, LinkGroup.PROGRESS);
    }

    @Override
    public boolean isReady() {
        return clock.nanoTime() - deadline >= 0 || silent().isEmpty();
    }

    @Override
    public List<Integer> silent() {
        return others.stream()
                .filter(peer -> entered(peer) < 0 && links.group.absence(peer) == null)
                .toList();
    }

    /** A rank that has failed is not counted as absent, since its own failure names a better cause. */
    @Override
    public List<Integer> absentFrom(long collective) {
        return others.stream()
                .filter(peer -> entered(peer) <= collective && !links.hasFailed(peer))
                .toList();
    }

    private long entered(int peer) {
        return links.group.answer(peer, LinkGroup.PROGRESS);
    }
}
