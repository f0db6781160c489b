package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A fingerprint check that binds the ranks to launch. A vendor's call waits for every rank without a limit, so a rank
 * that fails in the middle of the check cannot simply stop: a peer may have had all its messages, and be launching.
 *
 * <p>Each rank counts the checks that it has entered, with the whole group and with each peer. A rank that fails inside
 * a check keeps its links open, and <em>withdraws</em>: it asks its partners for their counts. A partner that has been
 * asked enters no further check with that rank. So if one of them has not entered this check, it never will, nobody can
 * finish, and nobody launches. Otherwise all have entered, and the rank finishes the check and launches with them.
 *
 * <p>If neither has happened after a grace period, a partner is frozen or cut off. The rank then gives up, and says so
 * in case that partner wakes.
 */
final class Commitment implements Task {
    // The questions that ranks ask each other. A question from GAVE_UP on also names the check: see gaveUpQuestion.
    private static final long GROUP_COUNT = 1;
    private static final long PAIR_COUNT = 2;
    private static final long GAVE_UP = 4;

    /** A rank that has not run for this long may have been frozen, with its partners' news lying unread. */
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final LinkControlPlane control;
    private final Clock clock;
    private final long graceNanos;

    // These change under this object's lock, under which the links are never called.
    private final long[] entered;
    private final BitSet withdrawn = new BitSet();
    private boolean hasLeft;
    private volatile boolean open;
    private volatile int peerThatGaveUp = -1;
    private volatile @Nullable CclException heldBack;
    private long giveUpAt;

    // These belong to the thread that polls the task, and do not change while it is open.
    private @Nullable CallFingerprint toStart;
    private int peer;
    private long lastActive;

    Commitment(LinkControlPlane control, int size, Duration timeout, Clock clock) {
        this.control = control;
        this.clock = clock;
        graceNanos = Math.clamp(timeout.toNanos() / 4, TimeUnit.SECONDS.toNanos(1), TimeUnit.SECONDS.toNanos(3));
        entered = new long[size + 1];
        lastActive = clock.nanoTime();
    }

    Commitment start(CallFingerprint call, int with) {
        toStart = call;
        peer = with;
        return this;
    }

    @Override
    public Progress advance() {
        Progress progress = Progress.DONE;
        try {
            progress = toStart != null && !tryEnter(toStart) ? Progress.IDLE : advanceCheck();
            return progress;
        } finally {
            if (progress == Progress.DONE) end();
        }
    }

    @Override
    public List<Integer> awaited() {
        return toStart != null ? control.members().partners(peer) : control.check.awaited();
    }

    boolean isOpen() {
        return open;
    }

    /** Called when this rank fails. It leaves the group now or, if it is inside a check, when that has ended. */
    void leave(CclException cause) {
        boolean inside;
        int with;
        synchronized (this) {
            hasLeft = true;
            inside = open;
            with = peer;
            giveUpAt = clock.nanoTime() + graceNanos;
            heldBack = inside ? cause : null;
        }
        if (inside) askPartners(with, countQuestion(with));
        else control.links().leave(cause);
    }

    /** Answers a partner that withdraws or gives up. */
    synchronized long answer(int member, long question) {
        withdrawn.set(member);
        if (question < GAVE_UP) return entered[slot(question == GROUP_COUNT ? ControlPlane.ALL : member)];
        if (open && (peer == ControlPlane.ALL || peer == member) && question == gaveUpQuestion())
            peerThatGaveUp = member;
        return 0;
    }

    private boolean tryEnter(CallFingerprint call) {
        catchUpAfterPause();
        control.requireNotFailed(peer);
        int withdrawnPeer;
        synchronized (this) {
            if (hasLeft) throw new CclException("the group has failed");
            withdrawnPeer = peer == ControlPlane.ALL ? withdrawn.nextSetBit(0) : withdrawn.get(peer) ? peer : -1;
            open = withdrawnPeer < 0;
            if (open) entered[slot(peer)]++;
        }
        if (withdrawnPeer >= 0) {
            // That rank is about to leave, and its note will say why.
            control.requirePresent(withdrawnPeer);
            return false;
        }
        toStart = null;
        control.check.start(call, peer);
        return true;
    }

    private Progress advanceCheck() {
        Progress progress = control.check.advance();
        if (progress != Progress.DONE) {
            CclException failure = heldBack;
            if (failure != null && shouldAbandon()) throw failure;
            return progress;
        }
        // All have agreed. A partner that has failed since will still launch, unless it has died or given up.
        catchUpAfterPause();
        int gaveUp = peerThatGaveUp;
        if (gaveUp >= 0) {
            control.requirePresent(gaveUp);
            throw new PeerLostException("rank " + gaveUp + " has given up waiting for this call", List.of(gaveUp));
        }
        if (control.hasDied(peer)) control.requireNotFailed(peer);
        return progress;
    }

    /** After a withdrawal, tells whether nobody will launch, or this rank has waited long enough to find out. */
    private boolean shouldAbandon() {
        if (control.hasDied(peer)) return true;
        for (int partner : control.members().partners(peer)) {
            long count = control.links().linkGroup.answer(partner, countQuestion(peer));
            if (count >= 0 && count < entered[slot(peer)]) return true;
        }
        if (clock.nanoTime() - giveUpAt < 0) return false;
        askPartners(peer, gaveUpQuestion());
        return true;
    }

    private void end() {
        CclException failure;
        synchronized (this) {
            open = false;
            failure = heldBack;
        }
        if (failure != null) control.links().leave(failure);
    }

    private void catchUpAfterPause() {
        long now = clock.nanoTime();
        if (now - lastActive >= PAUSE_NANOS) control.links().refresh(peer);
        lastActive = now;
    }

    private void askPartners(int with, long question) {
        for (int partner : control.members().partners(with))
            control.links().linkGroup.ask(partner, question);
    }

    private static long countQuestion(int with) {
        return with == ControlPlane.ALL ? GROUP_COUNT : PAIR_COUNT;
    }

    /** Names the open check, alike on every rank that has entered it. */
    private long gaveUpQuestion() {
        return GAVE_UP * entered[slot(peer)] + countQuestion(peer);
    }

    private static int slot(int with) {
        return with - ControlPlane.ALL;
    }
}
