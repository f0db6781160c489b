package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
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

    /** As the lower half of a tag, it stands for every tag with the same upper half. */
    public static final long ANY_TAG = 0xffff_ffffL;

    /** The most bytes in a message that is sent {@linkplain #sendInTurn in turn}. */
    public static final int MOST_IN_TURN = 1 << 10;

    /** Above this size, the copy costs more than a request does. */
    private static final int MOST_SENT_NOW = 1 << 10;

    private final @Nullable Mailbox[] mailboxes;
    private final Membership membership;
    private final ClosedGroups closedGroups;
    private volatile boolean left;
    private boolean closed;

    LinkGroup(Membership membership, ClosedGroups closedGroups) {
        this.mailboxes = membership.mailboxes;
        this.membership = membership;
        this.closedGroups = closedGroups;
    }

    /**
     * Starts to send {@code length} bytes at {@code offset}. The request must be new or done.
     *
     * <p>Without {@code memory} the message has no body: it is only matched, with a receive that has no memory either.
     */
    public void send(
            Request request,
            int to,
            long tag,
            long signature,
            @Nullable MemorySegment memory,
            long offset,
            long length) {
        Mailbox mailbox = mailbox(to);
        request.start(mailbox, tag, signature, memory, offset, length);
        request.isSend = true;
        mailbox.link.send(mailbox, request);
    }

    /** Sends a small message without a request, if that can succeed at once. If not, it has sent nothing. */
    public boolean trySendNow(int to, long tag, long signature, MemorySegment message) {
        long size = message.byteSize();
        if (size > MOST_SENT_NOW) return false;
        Mailbox mailbox = mailbox(to);
        return mailbox.link.trySendNow(mailbox, tag, signature, message, (int) size);
    }

    /** Starts to receive exactly {@code length} bytes at {@code offset}. The request must be new or done. */
    public void receive(
            Request request,
            int from,
            long tag,
            long signature,
            @Nullable MemorySegment memory,
            long offset,
            long length) {
        Mailbox mailbox = mailbox(from);
        request.start(mailbox, tag, signature, memory, offset, length);
        mailbox.link.receive(mailbox, request);
    }

    /**
     * Like {@link #send}, and faster, for a series of small messages that two ranks exchange in turns. The upper half of
     * the tag names the series, and the lower half is the turn, which rises. One thread at a time runs a series, and
     * never leaves the peer more than two messages to read. A message that succeeds at once may leave the request as it
     * was, so that must be new or have succeeded.
     */
    public void sendInTurn(
            Request request, int to, long tag, long signature, MemorySegment memory, long offset, long length) {
        Objects.checkIndex(length, MOST_IN_TURN + 1L);
        Mailbox mailbox = mailbox(to);
        Fastbox box = mailbox.outboxes[Mailbox.kindOf(tag)];
        if (box == null) {
            if ((int) tag % Fastboxes.TURNS_PER_TRY == 0) mailbox.link.tryOpenFastbox(mailbox, tag);
        } else if (mailbox.isOpen() && mailbox.link.trySend(box, (int) tag, signature, memory, offset, length)) {
            return;
        }
        send(request, to, tag, signature, memory, offset, length);
    }

    /** Like {@link #receive}, for a message that is {@linkplain #sendInTurn sent in turn}. The caller keeps polling it. */
    public void receiveInTurn(
            Request request, int from, long tag, long signature, MemorySegment memory, long offset, long length) {
        Mailbox mailbox = mailbox(from);
        Fastbox box = mailbox.inboxes[Mailbox.kindOf(tag)];
        request.start(mailbox, tag, signature, memory, offset, length);
        if (box != null && box.takes((int) tag)) request.fastbox = box;
        else mailbox.link.receive(mailbox, request);
    }

    /**
     * Like {@link #receive}, from whichever member has such a message, and the members take turns. The tag may end in
     * {@link #ANY_TAG}. Messages with a negative signature are passed over. It fails only when all other members have left.
     */
    public synchronized void receiveAny(
            Request request, long tag, long signature, @Nullable MemorySegment memory, long length) {
        request.start(null, tag, signature, memory, 0, length);
        request.takeFromAnyOf(this);
        membership.anySource.add(request);
        int first = membership.anySource.nextMember;
        for (int i = 0; i < mailboxes.length && request.peer() < 0; i++) {
            Mailbox mailbox = mailboxes[(first + i) % mailboxes.length];
            if (mailbox != null) mailbox.link.receiveAny(mailbox, request, tag, request.number);
        }
    }

    /** The oldest message that {@link #receiveAny} could take. The next such receive looks at its sender first. */
    public Optional<Arrival> peek(long tag) {
        Optional<Arrival> oldest = Stream.of(mailboxes)
                .flatMap(mailbox -> mailbox == null ? Stream.empty() : mailbox.link.peek(mailbox, tag).stream())
                .min(Comparator.comparingLong(Arrival::order));
        oldest.ifPresent(arrival -> membership.anySource.nextMember = arrival.member());
        return oldest;
    }

    /** Whether a message from this peer with this tag is waiting for its receive. */
    public boolean hasArrived(int from, long tag) {
        Mailbox mailbox = mailbox(from);
        return mailbox.link.peek(mailbox, tag).isPresent();
    }

    /** Whether a receive is waiting that would take a message from this peer with this tag. */
    public boolean isWaitingFor(int from, long tag) {
        Mailbox mailbox = mailbox(from);
        return membership.anySource.isWaitingFor(tag) || mailbox.link.hasPosted(mailbox, tag);
    }

    /**
     * Cancels sends to one peer, receives from one peer, or a single receive from any member: all of them, if none has
     * met its partner, and otherwise none. Those that are cancelled fail with {@link Failure.Cancelled}.
     *
     * @return whether that has been decided; if not, the caller polls the requests and calls again
     */
    public boolean cancel(List<? extends Request> requests) {
        Request first = requests.getFirst();
        if (first.isFromAny()) {
            var _ = membership.anySource.failIfWaiting(first, new Failure.Cancelled());
        } else if (first.fastbox == null) {
            return first.mailbox().link.cancel(first.mailbox(), requests);
        } else if (!first.isDone()) {
            first.fail(new Failure.Cancelled());
        }
        return true;
    }

    /** Polls the links that no other thread is polling, and tells whether there were any frames. One thread calls. */
    public boolean pollUnattended() {
        boolean moved = false;
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null && mailbox.joinSent) moved |= mailbox.link.pollUnattended();
        }
        return moved;
    }

    /**
     * Lets the thread that calls {@link #pollUnattended()} stop, if the links have been quiet for a while. It then returns
     * true, and {@code wakeUp} runs when they need polls again. That happens under a link's lock, so it must not block.
     */
    public boolean wakeOnTraffic(Runnable wakeUp) {
        membership.poller = wakeUp;
        boolean quiet = true;
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null && mailbox.joinSent) quiet &= mailbox.link.wakeOnTraffic(wakeUp);
        }
        return quiet;
    }

    /** Why nobody can send to this rank any more, or null while somebody can. */
    public @Nullable Failure whyDeserted() {
        if (left) return new Failure.Closed();
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null && mailbox.peerGone == null) return null;
        }
        return new Failure.Deserted();
    }

    /** Polls every link for a receive that no message has claimed yet. */
    boolean pollAny(Request request) {
        boolean moved = false;
        int first = membership.anySource.nextMember;
        for (int i = 0; i < mailboxes.length && request.peer() < 0; i++) {
            Mailbox mailbox = mailboxes[(first + i) % mailboxes.length];
            if (mailbox != null) moved |= mailbox.link.poll(request);
        }
        Failure deserted = whyDeserted();
        return (deserted != null && membership.anySource.failIfWaiting(request, deserted)) || moved;
    }

    boolean watchAny(Request request, Runnable waker) {
        return membership.anySource.watch(request, waker) && whyDeserted() == null;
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
        membership.anySource.wakeAll();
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
