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
 * <p>A partner that does not answer is frozen or cut off. After a grace period the rank gives up on it, and tells it so
 * in case it wakes.
 */
final class Commitment implements Task {
    // The questions that ranks ask each other. A question from GAVE_UP on also names the check: see gaveUpOn.
    private static final long GROUP_COUNT = 1;
    private static final long PAIR_COUNT = 2;
    private static final long GAVE_UP = 4;

    /** A rank that has not run for this long may have been frozen, with its partners' news lying unread. */
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Clock clock;
    private final long graceNanos;
    private final LinkControlPlane control;

    // These change under this object's lock, under which the links are never called, and not after a withdrawal.
    private final long[] entered;
    private final BitSet withdrawn = new BitSet();
    private boolean hasLeft;
    private int peer;

    private volatile boolean open;
    private volatile int gaveUpBy = -1;
    private volatile long giveUpAt;
    private volatile @Nullable CclException pendingFailure;

    // These belong to the thread that polls the task.
    private @Nullable CallFingerprint toStart;
    private int requestedPeer;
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
        requestedPeer = with;
        return this;
    }

    @Override
    public Progress advance() {
        CallFingerprint call = toStart;
        if (call != null) {
            catchUpAfterPause();
            control.requireNotFailed(requestedPeer);
            int blocker = enter(requestedPeer);
            if (blocker >= 0) {
                // That rank is about to leave, and its note will say why.
                control.requirePresent(blocker);
                return Progress.IDLE;
            }
            toStart = null;
            control.check.start(call, requestedPeer);
        }
        Progress progress = control.check.advance();
        if (progress == Progress.DONE) confirm();
        else control.requireNotLeft();
        return progress;
    }

    @Override
    public List<Integer> awaited() {
        return toStart != null ? control.members().partners(requestedPeer) : control.check.awaited();
    }

    boolean isOpen() {
        return open;
    }

    /** Returns the failure that this rank has held back for the sake of the check, if there is one. */
    synchronized @Nullable CclException end() {
        open = false;
        return pendingFailure;
    }

    /** Called when this rank fails. Returns true if it is inside a check, and must not leave before {@link #end()}. */
    boolean withdraw(CclException cause) {
        int with;
        synchronized (this) {
            hasLeft = true;
            if (!open) return false;
            with = peer;
            giveUpAt = clock.nanoTime() + graceNanos;
            pendingFailure = cause;
        }
        askPartners(with, countQuestion(with));
        return true;
    }

    /** Answers a partner that withdraws or gives up. The links' event loop calls it. */
    synchronized long answer(int member, long question) {
        withdrawn.set(member);
        if (question < GAVE_UP) return entered[slot(question == GROUP_COUNT ? ControlPlane.ALL : member)];
        if (open && (peer == ControlPlane.ALL || peer == member) && question == gaveUpOn(peer)) gaveUpBy = member;
        return 0;
    }

    /** Once this rank has withdrawn, tells whether nobody will launch, or it has waited long enough to find out. */
    boolean isVoid() {
        if (pendingFailure == null) return false;
        if (control.hasDied(peer)) return true;
        for (int partner : control.members().partners(peer)) {
            long count = control.links().group.answer(partner, countQuestion(peer));
            if (count >= 0 && count < entered[slot(peer)]) return true;
        }
        if (clock.nanoTime() - giveUpAt < 0) return false;
        askPartners(peer, gaveUpOn(peer));
        return true;
    }

    /** Enters the check and returns -1, or returns a partner that has withdrawn. */
    private synchronized int enter(int with) {
        if (hasLeft) throw new CclException("the group has failed");
        int blocker = with == ControlPlane.ALL ? withdrawn.nextSetBit(0) : withdrawn.get(with) ? with : -1;
        if (blocker >= 0) return blocker;
        peer = with;
        entered[slot(with)]++;
        open = true;
        return -1;
    }

    /** All partners have agreed. One that has failed since will still launch, unless it has died or given up. */
    private void confirm() {
        catchUpAfterPause();
        if (!open) throw new CclException("the group has failed");
        int quitter = gaveUpBy;
        if (quitter >= 0) {
            control.requirePresent(quitter);
            throw new PeerLostException("rank " + quitter + " has given up waiting for this call", List.of(quitter));
        }
        if (control.hasDied(requestedPeer)) control.requireNotFailed(requestedPeer);
    }

    private void catchUpAfterPause() {
        long now = clock.nanoTime();
        if (now - lastActive >= PAUSE_NANOS) control.refresh(requestedPeer);
        lastActive = now;
    }

    private void askPartners(int with, long question) {
        for (int partner : control.members().partners(with))
            control.links().group.ask(partner, question);
    }

    private static long countQuestion(int with) {
        return with == ControlPlane.ALL ? GROUP_COUNT : PAIR_COUNT;
    }

    /** Names the latest check with the group or with one peer, alike on every rank that has entered it. */
    private long gaveUpOn(int with) {
        return GAVE_UP * entered[slot(with)] + countQuestion(with);
    }

    private static int slot(int with) {
        return with - ControlPlane.ALL;
    }
}
