package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.transport.link.SpinLock;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Exchange}, mostly a fingerprint check, that binds the ranks to launch. A vendor's call waits for every rank without a limit, so a rank
 * that fails in the middle of the check cannot simply stop: a peer may have had all its messages, and be launching.
 *
 * <p>Each rank counts the checks that it has entered, with the whole group and with each peer. A rank that fails inside
 * a check keeps its links open, and <em>withdraws</em>: it asks its partners for their counts. A partner that has been
 * asked enters no further check with that rank. So if one of them has not entered this check, it never will, nobody can
 * finish, and nobody launches. Otherwise all have entered, and the rank finishes the check and launches with them.
 *
 * <p>If neither has happened after a grace period, a partner is frozen or cut off. The rank then gives up, and says so
 * in case that partner wakes.
 *
 * <p>A rank enters an <em>attempt</em> before it knows that its partners have arrived, so it may have to get its device
 * back. It asks them to release it, and one that has not entered yet promises not to launch: in a group it will decline
 * the attempt, and in a pair it skips it.
 */
final class Commitment implements ControlPlane.Attempt {
    // A question is one of these kinds, the lane of the commitment that it is for, and the number of a check.
    private static final int COUNT = 1;
    private static final int GAVE_UP = 2;
    private static final int RELEASE = 3;
    private static final int KINDS = 4;
    private static final long LANES = Lane.values().length + 1L;

    private static final long RELEASED = 1;

    /** A rank that has not run for this long may have been frozen, with its partners' news lying unread. */
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final LinkControlPlane control;

    private final Lane lane;
    private final Clock clock;
    private final long graceNanos;

    /** For each peer, an attempt that this rank has skipped, and whose message it has yet to drop. */
    private final Map<Integer, Long> skipped = new ConcurrentHashMap<>();

    private final SpinLock lock = new SpinLock();

    // These change under the lock, under which the links are never called.
    private final long[] entered;
    private final BitSet withdrawn = new BitSet();

    /** The attempt of the group that this rank declines. */
    private long declines;

    private boolean hasLeft;
    private boolean open;
    private volatile int peerThatGaveUp = -1;
    private volatile @Nullable CclException heldBack;
    private long giveUpAt;

    /** The number of the latest check that this rank has entered. Its count may have gone on, by a skipped attempt. */
    private long current;

    // These belong to the thread that polls the task.
    private @Nullable Exchange exchange;
    private boolean hasEntered;
    private int peer;
    private boolean binding;
    private boolean releaseAsked;
    private boolean ended;
    private volatile boolean hasGivenUp;
    private volatile boolean hasFailedInside;
    private volatile boolean hasFailedLocally;
    private int polls;
    private long startedAt;
    private long lastActive;

    Commitment(LinkControlPlane control, Lane lane, Duration timeout, Clock clock) {
        this.control = control;

        this.lane = lane;
        this.clock = clock;
        graceNanos = Math.clamp(timeout.toNanos() / 4, TimeUnit.SECONDS.toNanos(1), TimeUnit.SECONDS.toNanos(3));
        entered = new long[lane.isOfAllRanks() ? 1 : control.members().size()];
        lastActive = clock.nanoTime();
    }

    static int laneOf(long question) {
        return (int) (question / KINDS % LANES);
    }

    /** One of the questions that belong to no commitment, and whose lane is past the last. */
    static long spareQuestion(int number) {
        return COUNT + KINDS * (LANES - 1 + LANES * number);
    }

    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    Commitment start(Exchange messages, int with, boolean willing) {
        if (exchange != messages) exchange = messages;
        hasEntered = false;
        peer = with;
        binding = willing;
        releaseAsked = false;
        ended = false;
        return this;
    }

    @Override
    public Progress advance() {
        if (ended) return Progress.DONE;
        Progress progress = Progress.DONE;
        try {
            progress = hasEntered || tryEnter() ? advanceCheck() : Progress.IDLE;
            return progress;
        } catch (RuntimeException | Error e) {
            hasFailedLocally = !isKnownToPartners(e);
            hasFailedInside = hasEntered;
            throw e;
        } finally {
            ended = progress == Progress.DONE;
            if ((ended || !binding) && open) close();
        }
    }

    @Override
    public List<Integer> awaited() {
        return hasEntered ? exchange().awaited() : control.members().partners(peer);
    }

    @Override
    public boolean isBinding() {
        return binding;
    }

    @Override
    public void askForRelease() {
        if (releaseAsked || !hasEntered) return;
        releaseAsked = true;
        askPartners(peer, question(RELEASE));
    }

    @Override
    public long startedAt() {
        return startedAt;
    }

    boolean isOpen() {
        lock.lock();
        try {
            return open;
        } finally {
            lock.unlock();
        }
    }

    /** See {@link ControlPlane#isInDoubt}. No check follows one that has failed. */
    boolean isInDoubt() {
        if (!hasFailedInside) return false;
        if (hasFailedLocally || hasGivenUp || peerThatGaveUp >= 0) return true;
        return control.members().partners(peer).stream().anyMatch(control::hasDied);
    }

    /** Any other failure, such as a lack of heap, is local: the partners have not heard of it, and may launch. */
    @SuppressWarnings("ReferenceEquality")
    private boolean isKnownToPartners(Throwable failure) {
        return failure == heldBack
                || failure instanceof MismatchException
                || failure instanceof PeerLostException
                || failure instanceof CclTimeoutException;
    }

    /** Called when this rank fails. Returns true if it is inside a check, and will leave the group when that ends. */
    boolean withdraw(CclException cause) {
        int with;
        long now = clock.nanoTime();
        lock.lock();
        try {
            hasLeft = true;
            if (!open) return false;
            with = peer;
            giveUpAt = now + graceNanos;
            heldBack = cause;
        } finally {
            lock.unlock();
        }
        askPartners(with, question(COUNT));
        return true;
    }

    /** Answers a partner that withdraws, gives up or wants to be released. */
    long answer(int member, long question) {
        lock.lock();
        try {
            return answerLocked(member, question);
        } finally {
            lock.unlock();
        }
    }

    private long answerLocked(int member, long question) {
        long number = question / (KINDS * LANES);
        if (question % KINDS == RELEASE) return release(member, number) ? RELEASED : 0;
        withdrawn.set(member);
        if (question % KINDS == COUNT) return entered[slot(member)];
        if (open && (peer == ControlPlane.ALL || peer == member) && number == current) peerThatGaveUp = member;
        return 0;
    }

    private boolean release(int member, long number) {
        if (entered[slot(member)] >= number) return declines == number;
        if (lane.isOfAllRanks()) {
            declines = number;
        } else {
            entered[member] = number;
            skipped.put(member, number);
        }
        return true;
    }

    /** The number of an attempt that this rank has skipped, if there is one. The caller drops its message. */
    @Nullable
    Long takeSkipped(int member) {
        return skipped.isEmpty() ? null : skipped.remove(member);
    }

    private boolean tryEnter() {
        catchUpAfterPause();
        startedAt = lastActive;
        control.requireNotFailed(peer);
        int withdrawnPeer;
        lock.lock();
        try {
            if (hasLeft) throw new CclException("the group has failed");
            withdrawnPeer = peer == ControlPlane.ALL ? withdrawn.nextSetBit(0) : withdrawn.get(peer) ? peer : -1;
            if (withdrawnPeer < 0) {
                current = ++entered[slot(peer)];
                if (!binding) declines = current;
                binding = declines != current;
                open = binding;
            }
        } finally {
            lock.unlock();
        }
        if (withdrawnPeer >= 0) {
            // That rank is about to leave, and its note will say why.
            control.requirePresent(withdrawnPeer);
            return false;
        }
        hasEntered = true;
        exchange().open(peer, current, binding);
        // A pause may have come just before the first message. This look is free, since the reply is still to come.
        catchUpAfterPause();
        polls = 0;
        return true;
    }

    private Progress advanceCheck() {
        Progress progress = exchange().advance();
        if (progress != Progress.DONE) {
            if (polls < Wait.SPINS) polls++;
            if (releaseAsked && binding && isReleased()) {
                binding = false;
                if (peer == ControlPlane.ALL) return Progress.MOVED;
                exchange().abandon();
                return Progress.DONE;
            }
            CclException failure = heldBack;
            if (failure != null && shouldAbandon()) throw failure;
            return progress;
        }
        if (exchange().takeDeclined()) binding = false;
        if (!binding) return progress;
        // All have agreed. A partner that has failed since will still launch, unless it has died or given up.
        if (mayHaveKeptPartnersWaiting()) catchUpAfterPause();
        int gaveUp = peerThatGaveUp;
        if (gaveUp >= 0) {
            control.requirePresent(gaveUp);
            throw new PeerLostException("rank " + gaveUp + " has given up waiting for this call", List.of(gaveUp));
        }
        if (control.hasDied(peer)) control.requireNotFailed(peer);
        return progress;
    }

    /** Two ranks need only each other's first message. So if their check was quick, a pause since then has harmed neither. */
    private boolean mayHaveKeptPartnersWaiting() {
        return polls == Wait.SPINS
                || (peer == ControlPlane.ALL && control.members().size() > 2);
    }

    private boolean isReleased() {
        for (int partner : control.members().partners(peer)) {
            if (control.links().linkGroup.answer(partner, question(RELEASE)) == RELEASED) return true;
        }
        return false;
    }

    /** After a withdrawal, tells whether nobody will launch, or this rank has waited long enough to find out. */
    private boolean shouldAbandon() {
        if (control.hasDied(peer)) return true;
        for (int partner : control.members().partners(peer)) {
            long count = control.links().linkGroup.answer(partner, question(COUNT));
            if (count >= 0 && count < current) return true;
        }
        if (clock.nanoTime() - giveUpAt < 0) return false;
        hasGivenUp = true;
        askPartners(peer, question(GAVE_UP));
        return true;
    }

    private void close() {
        CclException failure;
        lock.lock();
        try {
            open = false;
            // The peer may never have entered this one, or have entered one for another message, which is declined too.
            // Counting neither keeps the two counts equal. Until then, a count can only be too high, which is safe.
            if (lane == Lane.FIRM && !binding) entered[peer]--;
            failure = heldBack;
        } finally {
            lock.unlock();
        }
        if (failure != null) control.links().leave(failure);
    }

    private void catchUpAfterPause() {
        long now = clock.coarseNanoTime();
        if (now - lastActive >= PAUSE_NANOS) control.links().refresh(peer);
        lastActive = now;
    }

    private void askPartners(int with, long question) {
        for (int partner : control.members().partners(with))
            control.links().linkGroup.ask(partner, question);
    }

    /** A question about the latest check, which has one number on all the ranks that have entered it. */
    @SuppressWarnings("EnumOrdinal") // The order of the lanes is part of the link protocol.
    private long question(int kind) {
        return kind + KINDS * (lane.ordinal() + (kind == COUNT ? 0 : LANES * current));
    }

    private Exchange exchange() {
        return Objects.requireNonNull(exchange);
    }

    private int slot(int member) {
        return lane.isOfAllRanks() ? 0 : member;
    }
}
