package io.ccl4j.internal.control;

import io.ccl4j.internal.util.Clock;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Finds out, once in a group's life, whether all its ranks are ready to make its communicator. Each tells rank 0 when
 * it has entered. Once all have, rank 0 coordinates a two-phase commit. Until then any rank may withdraw on its own, so
 * nobody depends on a rank that has not entered, not even on rank 0.
 *
 * <p>Its messages are questions on the links, whose answers nobody reads.
 */
public final class Vote {
    public enum Outcome {
        OPEN,
        WON,
        LOST
    }

    private static final int COORDINATOR = 0;

    // Each of the other ranks sends these to the coordinator, which sends them back when it has heard from all.
    private static final long ENTERED = Commitment.spareQuestion(1);
    private static final long YES = Commitment.spareQuestion(2);

    private static final long NO = Commitment.spareQuestion(3);

    private final GroupLinks links;
    private final Clock clock;
    private final Set<Integer> invited = ConcurrentHashMap.newKeySet();
    private final AtomicInteger enteredHeard = new AtomicInteger();
    private final AtomicInteger yesHeard = new AtomicInteger();
    private volatile boolean isLost;

    // These are guarded by this object's lock.
    private OptionalLong deadline = OptionalLong.empty();
    private boolean haveAllEntered;
    private boolean hasSaidYes;
    private boolean hasSaidNo;

    Vote(GroupLinks links, Clock clock) {
        this.links = links;
        this.clock = clock;
    }

    /** The invitation is an empty message that is never received. It reaches the peer before any later message. */
    public void invite(int peer) {
        if (invited.add(peer)) {
            var _ = links.send(peer, Topic.INVITATIONS, 0, 0, MemorySegment.NULL);
        }
    }

    /** Whether this rank has invited the peer, or the peer this rank. */
    public boolean isInvitedWith(int peer) {
        return invited.contains(peer) || links.linkGroup.hasArrived(peer, Topic.INVITATIONS.linkTag(0));
    }

    /** Has this rank withdraw if the vote takes longer than this. The earliest of all such deadlines holds. */
    public synchronized void limit(long nanos) {
        long end = clock.nanoTime() + nanos;
        if (deadline.isEmpty() || end - deadline.getAsLong() < 0) deadline = OptionalLong.of(end);
    }

    /** This rank then {@linkplain #poll polls} until the outcome. */
    public void enter() {
        if (!isCoordinator() && !isLost) tell(ENTERED);
    }

    public synchronized Outcome poll() {
        List<Integer> partners = partners();
        if (!isLost && !haveAllEntered && enteredHeard.get() == partners.size()) {
            haveAllEntered = true;
            if (isCoordinator()) tell(ENTERED);
            else sayYes();
        }
        if (!isLost && yesHeard.get() == partners.size()) {
            if (isCoordinator()) sayYes();
            return Outcome.WON;
        }
        if (partners.stream().anyMatch(peer -> links.linkGroup.absence(peer) != null)) isLost = true;
        if (isLost || clock.nanoTime() - deadline.orElseThrow() > 0) withdraw();
        return isLost ? Outcome.LOST : Outcome.OPEN;
    }

    /** Loses the vote, unless this rank has said yes, which binds it. */
    public synchronized void withdraw() {
        if (hasSaidYes || hasSaidNo) return;
        hasSaidNo = true;
        isLost = true;
        tell(NO);
    }

    public boolean isLost() {
        return isLost;
    }

    /** The ranks that this one talks to. */
    public List<Integer> partners() {
        return links.members.partners(isCoordinator() ? ControlPlane.ALL : COORDINATOR);
    }

    /** A link calls this under its own lock, so it must not take this object's. */
    void onMessage(long question) {
        if (question == ENTERED) enteredHeard.incrementAndGet();
        else if (question == YES) yesHeard.incrementAndGet();
        else if (question == NO) isLost = true;
    }

    private void sayYes() {
        hasSaidYes = true;
        tell(YES);
    }

    private void tell(long message) {
        for (int peer : partners()) links.linkGroup.ask(peer, message);
    }

    private boolean isCoordinator() {
        return links.rank() == COORDINATOR;
    }
}
