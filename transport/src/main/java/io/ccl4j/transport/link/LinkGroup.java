package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One group's messages, apart from those of every other group. Peers are numbered within the group.
 *
 * <p>A receive takes the oldest message with its tag, and fails unless size and signature are equal too. Any thread may
 * call, and no call blocks.
 */
public final class LinkGroup {
    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    private final @Nullable Mailbox[] mailboxes;
    private final Roster roster;
    private final AtomicBoolean left = new AtomicBoolean();

    LinkGroup(@Nullable Mailbox[] mailboxes, Roster roster) {
        this.roster = roster;
        this.mailboxes = mailboxes;
    }

    public Request send(int to, long tag, long signature, MemorySegment message) {
        return post(new Request(mailbox(to), tag, signature, message, -1), true);
    }

    public Request receive(int from, long tag, long signature, MemorySegment message) {
        return post(new Request(mailbox(from), tag, signature, message, -1), false);
    }

    /** Receives a message of any size up to {@code limit}, for {@link Request#bytes()}. */
    public Request receiveBytes(int from, long tag, long signature, int limit) {
        return post(new Request(mailbox(from), tag, signature, NOTHING, limit), false);
    }

    /** Why a peer is no longer in the group, or null while it is, as far as is known. */
    public @Nullable Failure absence(int peer) {
        return mailbox(peer).peerGone;
    }

    /** A member that is known or said to have left, even one that this rank has no link to, or null. */
    public @Nullable Departure departure() {
        return roster.departure();
    }

    /** Makes sure that {@link #absence} learns of it when a peer has left. */
    public void probe(int peer) {
        mailbox(peer).link.probe();
    }

    /** Asks every peer how far it has come. A peer answers whatever its own threads are doing. */
    public void callRoll() {
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.callRoll(mailbox);
        }
    }

    /** A peer's answer to {@link #callRoll()}, or -1 if it has given none. */
    public long progress(int peer) {
        return mailbox(peer).peerProgress;
    }

    /** Fails this group's requests, after which their memory is not touched, and gives the peers the note. */
    public void leave(byte[] note) {
        if (!left.compareAndSet(false, true)) return;
        byte[] bounded = Arrays.copyOf(note, Math.min(note.length, Frame.MAX_PAYLOAD));
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.leave(mailbox, bounded);
        }
    }

    private Mailbox mailbox(int peer) {
        Mailbox mailbox = mailboxes[peer];
        if (mailbox == null) throw new IllegalArgumentException("a rank has no link to itself");
        return mailbox;
    }

    private static Request post(Request request, boolean send) {
        request.mailbox.link.post(request, send);
        return request;
    }
}
