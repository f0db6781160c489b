package io.ccl4j.internal.control;

import io.ccl4j.internal.util.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Finds out, once in a group's life, whether all its ranks will take part in something that one of them wants. It is a
 * two-phase commit with rank 0 as the coordinator. A rank that has left, or that does not vote in time, counts as a no.
 *
 * <p>Its messages are questions on the links, whose answers nobody reads. So they reach a rank that is in no call.
 */
public final class Vote {
    public enum Outcome {
        OPEN,
        WON,
        LOST
    }

    private static final int COORDINATOR = 0;

    // The coordinator sends these to all the others, and each of those sends them to the coordinator.
    private static final long START = Commitment.spareQuestion(1);
    private static final long YES = Commitment.spareQuestion(2);
    private static final long NO = Commitment.spareQuestion(3);

    private final GroupLinks links;
    private final Clock clock;
    private final AtomicBoolean requested = new AtomicBoolean();
    private final CompletableFuture<Boolean> started = new CompletableFuture<>();
    private final AtomicInteger yesHeard = new AtomicInteger();
    private volatile boolean isLost;

    // These belong to the thread that polls.
    private long deadline;
    private boolean hasVoted;

    Vote(GroupLinks links, Clock clock) {
        this.links = links;
        this.clock = clock;
    }

    /** Has the vote start on all ranks, unless it has. Any thread may call. */
    public void request() {
        if (requested.getAndSet(true)) return;
        if (isCoordinator()) started.complete(true);
        else tell(START);
    }

    /** The action, which must neither block nor call the links, has this rank {@link #open} the vote and poll it. */
    public void whenStarted(Runnable action) {
        var _ = started.thenRun(action);
    }

    public void open(Duration limit) {
        deadline = clock.nanoTime() + limit.toNanos();
        if (isCoordinator()) tell(START);
    }

    /** Votes yes as soon as this rank is {@code willing}. It is then bound until the coordinator has decided. */
    public Outcome poll(boolean willing) {
        if (willing && !hasVoted) {
            hasVoted = true;
            if (!isCoordinator()) tell(YES);
        }
        if (hasVoted && yesHeard.get() == partners().size()) {
            if (isCoordinator()) tell(YES);
            return Outcome.WON;
        }
        boolean mayGiveUp = isCoordinator() || !hasVoted;
        return isLost() || (mayGiveUp && clock.nanoTime() - deadline > 0) ? refuse() : Outcome.OPEN;
    }

    /** Votes no, in place of a {@link #poll} that could vote yes. */
    public Outcome refuse() {
        isLost = true;
        tell(NO);
        return Outcome.LOST;
    }

    /** Any thread may ask, also before the vote has started. */
    public boolean isLost() {
        return isLost || partners().stream().anyMatch(peer -> links.linkGroup.absence(peer) != null);
    }

    /** The ranks that this one talks to. */
    public List<Integer> partners() {
        return links.members.partners(isCoordinator() ? ControlPlane.ALL : COORDINATOR);
    }

    void onMessage(long question) {
        if (question == START) started.complete(true);
        else if (question == YES) yesHeard.incrementAndGet();
        else if (question == NO) isLost = true;
    }

    private void tell(long message) {
        for (int peer : partners()) links.linkGroup.ask(peer, message);
    }

    private boolean isCoordinator() {
        return links.rank() == COORDINATOR;
    }
}
