package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One group's messages, apart from those of every other group. Peers are numbered within the group.
 *
 * <p>A receive takes the oldest message with its tag, and fails unless size and signature are equal too. Any thread may
 * call, and no call blocks.
 */
public final class LinkGroup {
    /** The question of how far a member has come. Its answer is what {@link Departure#leastProgress()} compares. */
    public static final long PROGRESS = 0;

    private final @Nullable Mailbox[] mailboxes;
    private final Membership membership;
    private final ClosedGroups closedGroups;
    private boolean left;
    private boolean closed;

    LinkGroup(Membership membership, ClosedGroups closedGroups) {
        this.mailboxes = membership.mailboxes;
        this.membership = membership;
        this.closedGroups = closedGroups;
    }

    /** Starts to send {@code length} bytes at {@code offset}. The request must be new or done. */
    public void send(
            Request request, int to, long tag, long signature, MemorySegment memory, long offset, long length) {
        Mailbox mailbox = mailbox(to);
        request.start(mailbox, tag, signature, memory, offset, length);
        mailbox.link.send(mailbox, request);
    }

    /** Starts to receive exactly {@code length} bytes at {@code offset}. The request must be new or done. */
    public void receive(
            Request request, int from, long tag, long signature, MemorySegment memory, long offset, long length) {
        Mailbox mailbox = mailbox(from);
        request.start(mailbox, tag, signature, memory, offset, length);
        mailbox.link.receive(mailbox, request);
    }

    /** Starts to receive a message of any size up to {@code limit}, for {@link Request#bytes()}. */
    public void receiveBytes(Request request, int from, long tag, long signature, int limit) {
        Mailbox mailbox = mailbox(from);
        request.start(mailbox, tag, signature, limit);
        mailbox.link.receive(mailbox, request);
    }

    /**
     * Why a peer is out of reach, or null if it is not known to be. A {@link Failure.Local} means that this rank has
     * had to end the link, and the peer may well be alive.
     */
    public @Nullable Failure absence(int peer) {
        return mailbox(peer).peerGone;
    }

    /**
     * A member that has left, or null. The news may have come by gossip, about a member that this rank has no link to.
     */
    public @Nullable Departure departure() {
        return membership.departure();
    }

    /**
     * A member that has left with a note, as one that has failed does, or -1. This news too may have come by gossip.
     */
    public int failedMember() {
        return membership.failedMember();
    }

    /** Connects to a peer if need be, so that {@link #absence} will show whether it has left, now or later. */
    public void probe(int peer) {
        Mailbox mailbox = mailbox(peer);
        mailbox.link.probe(mailbox);
    }

    /**
     * Asks a peer's {@link Responder} a question, which the peer answers whatever its own threads are doing. The peer
     * first reads the frames that this rank has already written. A peer that has not opened the group yet answers 0.
     * A peer that has left gives no answer, and {@link #absence} says so.
     */
    public void ask(int peer, long question) {
        Mailbox mailbox = mailbox(peer);
        mailbox.link.ask(mailbox, question);
    }

    /** The peer's answer to the latest asking of a question, or -1 while there is none. */
    public long answer(int peer, long question) {
        return mailbox(peer).questions.answer(question);
    }

    /** Reads, on this thread and without blocking, whatever a peer has already written to its ring and its socket. */
    public void refresh(int peer) {
        mailbox(peer).link.refresh();
    }

    /**
     * Records that every member is known to have opened the group. From then on, a peer that has closed the group
     * recognises it as closed without having kept any record of it.
     */
    public void markEstablished() {
        membership.established = true;
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.onEstablished(mailbox);
        }
    }

    /**
     * Fails this group's requests, after which their memory is not touched. Peers that this rank is linked to get the
     * note now, and any other peer gets it when it first uses the group. Only the first call has an effect.
     */
    public synchronized void leave(byte[] note) {
        if (left) return;
        membership.setNote(Arrays.copyOf(note, Math.min(note.length, Frame.MAX_PAYLOAD)));
        left = true;
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.leave(mailbox);
        }
    }

    /** Leaves with an empty note, unless this rank has left already, and forgets the group. */
    public synchronized void close() {
        if (closed) return;
        leave(new byte[0]);
        closed = true;
        byte[] note = membership.note();
        boolean needsRecord = note.length > 0 || !membership.established;
        if (needsRecord && !membership.isWatched()) closedGroups.add(membership.id, note);
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.forget(mailbox);
        }
    }

    private Mailbox mailbox(int peer) {
        Mailbox mailbox = mailboxes[peer];
        if (mailbox == null) throw new IllegalArgumentException("a rank has no link to itself");
        return mailbox;
    }
}
