package io.ccl4j.internal.control;

import io.ccl4j.MismatchException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Matches a group's sends with its receives on the host, for tensors that a vendor will move. Vendors match by order
 * alone, so the two ends of a matched message then tell each other when they propose to launch it.
 */
public final class Matching {
    /** What {@link #answer} says of a rank that is not in a blocking call with the one that asks. */
    private static final long NOT_BLOCKED = 0;

    static final long QUESTION = Commitment.spareQuestion(0);

    private final GroupLinks links;
    private final Commitment attempts;
    private final Commitment firm;

    /** The message that the group's only thread has long been waiting for, in a blocking call. */
    private volatile @Nullable Blocked blocked;

    private record Blocked(LinkMessage message, boolean isSend, int tag) {}

    Matching(GroupLinks links, Commitment attempts, Commitment firm) {
        this.links = links;
        this.attempts = attempts;
        this.firm = firm;
    }

    /** An idle message, which the methods below can start each time that it is done. */
    public LinkMessage newMessage() {
        return new LinkMessage(links);
    }

    /** Posts a send or a receive without its bytes. It succeeds once it has met a partner of its signature and size. */
    public LinkMessage announce(
            LinkMessage message, boolean isSend, int peer, Topic topic, int tag, long signature, long bytes) {
        return links.post(message, isSend, peer, topic.linkTag(tag), signature, null, bytes);
    }

    /** Whether an earlier receive would take a message from this peer with this tag. */
    public boolean isWaitingFor(int from, int tag) {
        return links.linkGroup.isWaitingFor(from, Topic.TENSORS.linkTag(tag));
    }

    /** A number that both ends of a matched message give it, and no other message between them. */
    public long idOf(LinkMessage matched, boolean isSend) {
        return 2 * matched.messageNumber() + (isSend == (links.rank() < matched.peer()) ? 0 : 1);
    }

    /** Receives the other end's proposal for one message, which is then the {@code signature()} of {@code into}. */
    public void recvProposal(LinkMessage into, int from, long id) {
        links.recvSignature(into, from, Topic.PROPOSALS, (int) id);
    }

    public void sendProposal(LinkMessage through, int to, long id, long value) {
        Long skipped = attempts.takeSkipped(to);
        if (skipped != null) links.dropInTurn(to, Topic.PAIR_ATTEMPTS, skipped.intValue());
        links.post(through, true, to, Topic.PROPOSALS.linkTag((int) id), value, MemorySegment.NULL, 0);
    }

    /** Like {@link ControlPlane#commit}, with proposals as the messages. The peer declines unless its own is firm too. */
    public ControlPlane.Attempt commitBy(Exchange proposals, int peer) {
        return firm.start(proposals, peer, true);
    }

    /**
     * Called now and then by a blocking call that has long been waiting for this message's partner, in a group that no
     * other thread uses. It throws if the peer is in the same position, since neither call can then ever end.
     */
    public void requireNoDeadlock(LinkMessage unmatched, boolean isSend, int tag) {
        int peer = unmatched.peer();
        Blocked own = blocked;
        if (own != null && own.message.equals(unmatched)) {
            long theirs = links.linkGroup.answer(peer, QUESTION);
            if (theirs < 0) return;
            if (theirs != NOT_BLOCKED && !unmatched.isDone())
                throw deadlock(own, (theirs & 2) != 0, (int) (theirs >> 2));
        }
        blocked = new Blocked(unmatched, isSend, tag);
        links.linkGroup.ask(peer, QUESTION);
    }

    /** The blocking call has met its partner, or another thread has used the group and may yet post that. */
    public void forgetBlockedCall() {
        blocked = null;
    }

    long answer(int member) {
        Blocked own = blocked;
        if (own == null || own.message.isDone() || own.message.peer() != member) return NOT_BLOCKED;
        // The call may have gone on meanwhile, and be using its message for something else.
        return own.equals(blocked) ? (long) own.tag << 2 | (own.isSend ? 2 : 0) | 1 : NOT_BLOCKED;
    }

    private MismatchException deadlock(Blocked own, boolean peerSends, int peerTag) {
        int rank = links.rank();
        int peer = own.message.peer();
        String message;
        if (own.isSend == peerSends) {
            message = "ranks " + Math.min(rank, peer) + " and " + Math.max(rank, peer) + " both "
                    + (peerSends ? "send" : "receive") + " first, which would deadlock";
        } else {
            message = "rank " + (peerSends ? peer : rank) + " sends with tag " + (peerSends ? peerTag : own.tag)
                    + ", but rank " + (peerSends ? rank : peer) + " receives with tag "
                    + (peerSends ? own.tag : peerTag) + ", which would deadlock";
        }
        return new MismatchException(
                message + ". This backend buffers no message: make one of the calls async(), or use a batch()",
                List.of(rank, peer));
    }
}
