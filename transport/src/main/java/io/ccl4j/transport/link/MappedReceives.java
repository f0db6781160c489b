package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.MappedMemory.NONE;

import io.ccl4j.transport.link.Frame.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The receives that copy straight from their sender's memory. Guarded by the link's lock.
 *
 * <p>A receive into mapped memory shares the whole pages of its second half, for the sender to push. If the sender has
 * not begun by the time that the rest has been pulled, the receiver withdraws the share and pulls that too.
 */
final class MappedReceives {
    private enum Stage {
        SHARING,
        PULLING,
        AWAITING_PUSH,
        COMPLETE,
        /** The sender has ended its loan, as it does on leaving a group. Its LEAVE frame fails the receive. */
        ABANDONED
    }

    private static final class Receive {
        final Request request;
        final long offer;
        final long loan;

        /** Where the message starts in the sender's memory. */
        final long source;

        Stage stage = Stage.SHARING;

        // This rank's loan, until it has been pushed or withdrawn, and its place in the message.
        long share = NONE;
        long shareStart;
        long shareEnd;

        // The part of the message that is being pulled.
        long next;
        long end;

        Receive(Request request, long offer, long loan, long source) {
            this.request = request;
            this.offer = offer;
            this.loan = loan;
            this.source = source;
        }
    }

    private final Sender sender;
    private final LinkMapping mapping;
    private final Frame frame = new Frame();
    private final List<Receive> receives = new ArrayList<>();

    MappedReceives(Sender sender, LinkMapping mapping) {
        this.sender = sender;
        this.mapping = mapping;
    }

    /** Takes over a receive that has met a loan. Returns false if the loan has ended or cannot be mapped. */
    boolean tryStart(Request request, long offer, long loan) {
        MappedMemory.Peer peer = mapping.peer();
        long source = peer == null ? MappedMemory.Peer.ENDED : peer.claim(loan, request.size);
        if (source == MappedMemory.Peer.ENDED) return false;
        receives.add(new Receive(request, offer, loan, source));
        sender.wake();
        return true;
    }

    void onPushed(long offer) {
        for (int i = 0; i < receives.size(); i++) {
            Receive receive = receives.get(i);
            if (receive.offer != offer) continue;
            reclaimShare(receive);
            if (receive.stage == Stage.AWAITING_PUSH) receive.stage = Stage.COMPLETE;
            sender.wake();
        }
    }

    /** Moves the receives on in order, until one has copied a chunk. Tells whether one has. */
    boolean advance(FrameWriter to) {
        long copies = mapping.copies();
        for (int i = 0; i < receives.size() && mapping.copies() == copies; i++) {
            Receive receive = receives.get(i);
            try {
                if (receive.stage == Stage.SHARING) share(to, receive);
                if (receive.stage == Stage.PULLING) {
                    pull(receive);
                    if (!peer().isOpen(receive.loan)) receive.stage = Stage.ABANDONED;
                }
            } catch (RuntimeException e) {
                end(i--).fail(new Failure.Fault(e));
                continue;
            }
            if (receive.stage == Stage.COMPLETE && sender.writeHeader(to, Kind.TAKEN, 0, receive.offer, 0)) {
                sender.succeedOnceFlushed(to, end(i--));
            }
        }
        return mapping.copies() != copies;
    }

    /** Whether {@link #advance} has nothing to do until a frame arrives. */
    boolean isIdle() {
        for (int i = 0; i < receives.size(); i++) {
            Stage stage = receives.get(i).stage;
            if (stage != Stage.AWAITING_PUSH && stage != Stage.ABANDONED) return false;
        }
        return true;
    }

    /** Fails the receives of one mailbox. */
    void fail(Mailbox mailbox, Failure why) {
        for (int i = receives.size() - 1; i >= 0; i--) {
            if (receives.get(i).request.mailbox() == mailbox) end(i).fail(why);
        }
    }

    private void share(FrameWriter to, Receive receive) {
        Request request = receive.request;
        long page = mapping.own().pageSize();
        long address = request.memory().address() + request.offset();
        long start = ((address + request.size / 2 + page - 1) & -page) - address;
        long end = ((address + request.size) & -page) - address;
        if (start < end) receive.share = mapping.lend(request, start, end - start);
        frame.set(Kind.SHARE, 0, 0, receive.offer, start, 0);
        boolean shared = receive.share != NONE && mapping.tryWrite(to, frame, receive.share, end - start);
        if (!shared) reclaimShare(receive);
        receive.shareStart = shared ? start : request.size;
        receive.shareEnd = shared ? end : request.size;
        receive.end = receive.shareStart;
        receive.stage = Stage.PULLING;
    }

    /** Pulls a chunk of what comes before the share. The last of those takes the end of the message along. */
    private void pull(Receive receive) {
        long bytes = Math.min(LinkMapping.CHUNK, receive.end - receive.next);
        copy(receive, receive.next, bytes);
        receive.next += bytes;
        if (receive.next < receive.end) return;
        if (receive.share != NONE && mapping.own().tryWithdraw(receive.share)) {
            receive.share = NONE;
            receive.end = receive.shareEnd;
            return;
        }
        long size = receive.request.size;
        if (receive.shareEnd < size) copy(receive, receive.shareEnd, size - receive.shareEnd);
        receive.stage = receive.share == NONE ? Stage.COMPLETE : Stage.AWAITING_PUSH;
    }

    private void copy(Receive receive, long start, long bytes) {
        Request request = receive.request;
        mapping.copy(
                request, peer().memory(), receive.source + start, request.memory(), request.offset() + start, bytes);
    }

    private MappedMemory.Peer peer() {
        return Objects.requireNonNull(mapping.peer());
    }

    /** Ends the sender's access to a receive's memory, and returns the request. */
    private Request end(int index) {
        Receive receive = receives.remove(index);
        reclaimShare(receive);
        return receive.request;
    }

    private void reclaimShare(Receive receive) {
        if (receive.share != NONE) mapping.own().reclaim(receive.share);
        receive.share = NONE;
    }
}
