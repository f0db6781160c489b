package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.MappedMemory.NONE;

import io.ccl4j.transport.link.Frame.Kind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The sends whose memory is lent to the receiver, from their LOAN frame until its TAKEN frame. If the receiver shares a
 * part of its own memory, the sender pushes that part of the message. Guarded by the link's lock.
 */
final class MappedSends {
    private static final class Send {
        final Request request;
        final long loan;

        /** Whether it is small enough to be eager, and the receiver may not have claimed it. */
        boolean impatient;

        long withdrawAtNanos;

        // The receiver's loan, until PUSHED has been written, and the part of the message that is still to go there.
        long share = NONE;
        long next;
        long end;

        /** Where byte 0 of the message would be in the receiver's memory, once the share has been claimed. */
        long target;

        boolean claimed;

        Send(Request request, long loan) {
            this.request = request;
            this.loan = loan;
        }
    }

    private final Sender sender;
    private final LinkMapping mapping;
    private final Frame frame = new Frame();
    private final List<Send> sends = new ArrayList<>();
    private boolean peerMaps = true;

    MappedSends(Sender sender, LinkMapping mapping) {
        this.sender = sender;
        this.mapping = mapping;
    }

    /** Announces a send with a LOAN frame. Returns false if its memory cannot be lent, or there is no room. */
    boolean tryOffer(FrameWriter to, Request request) {
        long loan = peerMaps && to instanceof Ring.Writer ? mapping.lend(request, 0, request.size) : NONE;
        if (loan == NONE) return false;
        var send = new Send(request, loan);
        frame.set(Kind.LOAN, 0, request.mailbox().group, request.tag, request.size, request.signature());
        sends.add(send);
        if (!mapping.tryWrite(to, frame, loan, request.size)) {
            var _ = end(sends.size() - 1);
            return false;
        }
        // A small send must not depend on its receive. It waits about as long as the two copies of an eager send take.
        send.impatient = request.size <= Sender.EAGER_LIMIT;
        send.withdrawAtNanos = System.nanoTime() + request.size / 2;
        return true;
    }

    void onShare(Frame share, MemorySegment payload, long offset) {
        long loan = mapping.readLoan(share, payload, offset);
        long bytes = mapping.loanBytes();
        int index = indexOf(share.tag);
        if (index < 0) return;
        Send send = sends.get(index);
        if (send.share != NONE || bytes <= 0 || bytes > send.request.size - share.size) {
            throw new ProtocolViolation("a share outside its message");
        }
        send.impatient = false;
        send.share = loan;
        send.next = share.size;
        send.end = share.size + bytes;
        sender.wake();
    }

    void onTaken(long offer) {
        int index = indexOf(offer);
        if (index >= 0) end(index).succeed();
    }

    /** A receiver that asks for the body of an open loan cannot map it. Returns the send, if it is still lent. */
    @Nullable
    Request onAccept(long offer) {
        Request send = take(offer);
        if (send != null) peerMaps = false;
        return send;
    }

    /** Ends the loan of a send and returns the send, if it is still lent. */
    @Nullable
    Request take(long offer) {
        int index = indexOf(offer);
        return index < 0 ? null : end(index);
    }

    /** Keeps a small send lent, however long its receive takes. */
    void holdBack(long offer) {
        int index = indexOf(offer);
        if (index >= 0) sends.get(index).impatient = false;
    }

    /** Withdraws the loans of small sends that have waited long enough, and pushes one chunk if it {@code mayCopy}. */
    void advance(FrameWriter to, boolean mayCopy) {
        for (int i = sends.size() - 1; i >= 0; i--) {
            Send send = sends.get(i);
            if (!send.impatient || System.nanoTime() - send.withdrawAtNanos < 0) continue;
            send.impatient = false;
            if (mapping.own().tryWithdraw(send.loan)) sender.onWithdrawn(sends.remove(i).request);
        }
        for (int i = 0; mayCopy && i < sends.size(); i++) {
            Send send = sends.get(i);
            if (send.share == NONE) continue;
            try {
                if (send.next < send.end) push(send);
            } catch (RuntimeException e) {
                end(i).fail(new Failure.Fault(e));
                return;
            }
            if (send.next == send.end && sender.writeHeader(to, Kind.PUSHED, 0, send.request.offer, 0))
                send.share = NONE;
            return;
        }
    }

    /** Whether {@link #advance} has nothing to do until a frame arrives. */
    boolean isIdle() {
        for (int i = 0; i < sends.size(); i++) {
            if (sends.get(i).impatient || sends.get(i).share != NONE) return false;
        }
        return true;
    }

    boolean isEmpty() {
        return sends.isEmpty();
    }

    /** Fails the sends of one mailbox, or with null those of all. */
    void fail(@Nullable Mailbox mailbox, Failure why) {
        for (int i = sends.size() - 1; i >= 0; i--) {
            if (mailbox == null || sends.get(i).request.mailbox() == mailbox) end(i).fail(why);
        }
    }

    /** A share that has ended needs no more, since the receiver has either pulled that part or failed. */
    private void push(Send send) {
        if (!(send.claimed || tryClaim(send))) {
            send.share = NONE;
            return;
        }
        MappedMemory.Peer peer = Objects.requireNonNull(mapping.peer());
        Request request = send.request;
        long bytes = Math.min(LinkMapping.CHUNK, send.end - send.next);
        if (!peer.beginWrite(send.share)) {
            send.share = NONE;
            return;
        }
        try {
            mapping.copy(
                    request,
                    request.memory(),
                    request.offset() + send.next,
                    peer.memory(),
                    send.target + send.next,
                    bytes);
        } finally {
            peer.endWrite(send.share);
        }
        send.next += bytes;
    }

    private boolean tryClaim(Send send) {
        MappedMemory.Peer peer = mapping.peer();
        long offset = peer == null ? MappedMemory.Peer.ENDED : peer.claim(send.share, send.end - send.next);
        send.claimed = offset != MappedMemory.Peer.ENDED;
        send.target = offset - send.next;
        return send.claimed;
    }

    /** Reclaims a send's loan, and returns its request. */
    private Request end(int index) {
        Send send = sends.remove(index);
        mapping.own().reclaim(send.loan);
        return send.request;
    }

    private int indexOf(long offer) {
        for (int i = 0; i < sends.size(); i++) {
            if (sends.get(i).request.offer == offer) return i;
        }
        return -1;
    }
}
