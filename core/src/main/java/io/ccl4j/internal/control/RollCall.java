package io.ccl4j.internal.control;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.LinkGroup;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * Finds out who is at fault for a timeout. The rank that an operation waits for is often only waiting for another, so
 * every rank is asked how many collectives it has entered.
 */
final class RollCall implements ControlPlane.Diagnosis {
    private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final GroupLinks links;
    private final List<Integer> others;

    /** The answers that have come. They are kept here, since another roll call makes the links forget them. */
    private final long[] answers;

    private final Clock clock;
    private final long deadline;

    RollCall(GroupLinks links, Clock clock) {
        this.links = links;
        this.clock = clock;
        others = links.members.others();
        answers = new long[links.size()];
        Arrays.fill(answers, -1);
        deadline = clock.nanoTime() + ANSWER_NANOS;
        for (int peer : others) links.linkGroup.ask(peer, LinkGroup.PROGRESS);
    }

    @Override
    public boolean isReady() {
        return clock.nanoTime() - deadline >= 0 || silent().isEmpty();
    }

    @Override
    public List<Integer> silent() {
        return others.stream()
                .filter(peer -> entered(peer) < 0 && links.linkGroup.absence(peer) == null)
                .toList();
    }

    /**
     * A rank that has failed has a better cause to give, and one that this process lacked the means to ask is
     * blameless.
     */
    @Override
    public List<Integer> absentFrom(long collective) {
        return others.stream()
                .filter(peer -> entered(peer) <= collective
                        && !links.hasFailed(peer)
                        && shortage(peer).isEmpty())
                .toList();
    }

    @Override
    public String remark() {
        return others.stream()
                .flatMap(peer -> shortage(peer).stream())
                .findFirst()
                .map(reason -> ". Some ranks could not be asked why: " + reason)
                .orElse("");
    }

    private Optional<String> shortage(int peer) {
        return links.linkGroup.absence(peer) instanceof Failure.Local local
                ? Optional.of(local.reason())
                : Optional.empty();
    }

    private long entered(int peer) {
        if (answers[peer] < 0) answers[peer] = links.linkGroup.answer(peer, LinkGroup.PROGRESS);
        return answers[peer];
    }
}
