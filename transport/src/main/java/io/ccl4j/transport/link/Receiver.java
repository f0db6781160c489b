package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.UnexpectedMessages.NONE;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** The receiving half of a link, which matches messages with receives and fills them. Guarded by the link's lock. */
final class Receiver {
    /** The most offers that may wait for their receives. */
    static final int MAX_OFFERS = 1 << 20;

    /** What {@link #readInPlace} returns when the bytes have to come through {@link #onMore} instead. */
    static final int NOT_IN_PLACE = -2;

    private final Sender sender;
    private final UnexpectedMessages unexpected;

    /** The receives that have accepted an offer and wait for its body, by the offer's number. */
    private final Map<Long, Request> accepted = new HashMap<>();

    /** Receives whose sender stopped in mid-message, as it does on leaving a group. Its LEAVE frame fails them. */
    private final List<Request> truncated = new ArrayList<>();

    private long offers;
    private int waitingOffers;
    private long owedCredit;

    /**
     * How much credit is returned at once. It starts small, so that the JIT compiler has seen a grant before it compiles
     * the path of a message. Otherwise the first grant would make it compile all of that path again.
     */
    private long grantBytes = 16 << 10;

    /** The cost of the eager messages that wait for their receives. */
    private long buffered;

    // The rest of the message that is arriving goes to a receive, or to an unexpected message, or else is dropped.
    private @Nullable Request filling;
    private long buffering = NONE;
    private long remaining;

    Receiver(Sender sender, UnexpectedMessages unexpected) {
        this.sender = sender;
        this.unexpected = unexpected;
    }

    void post(Mailbox mailbox, Request receive) {
        long message = unexpected.take(mailbox, receive.tag);
        Failure gone = mailbox.peerGone;
        if (message != NONE) match(receive, message, gone);
        else if (gone != null) receive.fail(gone);
        else mailbox.post(receive);
    }

    /** Gives a receive from any member the oldest unexpected message that it takes, or else lets later ones claim it. */
    void postAny(Mailbox mailbox, Request receive, long tag, long number) {
        long message = findForAny(mailbox, tag);
        if (message != NONE && mailbox.membership().anySource.claim(receive, mailbox, unexpected.tag(message))) {
            match(receive, unexpected.remove(mailbox, message), mailbox.peerGone);
        }
        mailbox.anySourceSeen = number;
    }

    /** The oldest unexpected message that a receive from any member with this tag would take, or null. */
    @Nullable
    Arrival peek(Mailbox mailbox, long tag) {
        long message = findForAny(mailbox, tag);
        return message == NONE ? null : unexpected.describe(mailbox, message);
    }

    /** What a peer that has gone has left unfinished is passed over, so that the others are still heard. */
    private long findForAny(Mailbox mailbox, long tag) {
        LongPredicate isWanted = message -> AnySource.takes(tag, unexpected.tag(message), unexpected.signature(message))
                && (mailbox.peerGone == null || unexpected.isComplete(message));
        return AnySource.isAnyTag(tag)
                ? unexpected.find(mailbox, isWanted)
                : unexpected.findWithTag(mailbox, tag, isWanted);
    }

    /** Drops these offers if none of them has met its receive, and tells whether it has. */
    boolean dropOffers(Mailbox mailbox, long[] numbers) {
        List<Long> messages = new ArrayList<>();
        for (long offer : numbers) {
            long message = unexpected.findOffer(mailbox, offer);
            if (message == NONE || messages.contains(message)) return false;
            // The sender of an empty message cannot tell from its position that the body has left, and will succeed.
            if (unexpected.isComplete(message)) return false;
            messages.add(message);
        }
        for (long message : messages) release(unexpected.remove(mailbox, message));
        return true;
    }

    private void match(Request receive, long message, @Nullable Failure gone) {
        long size = unexpected.size(message);
        long offer = unexpected.offer(message);
        long body = offer == 0 ? NONE : unexpected.takeBody(offer);
        if (body != NONE) {
            match(receive, body, gone);
        } else if (gone != null && !unexpected.isComplete(message)) {
            receive.fail(gone);
        } else if (offer != 0) {
            acceptOffer(receive, size, unexpected.signature(message), offer, unexpected.loan(message));
        } else if (receive.prepareFor(size, unexpected.signature(message)) && unexpected.copyTo(receive, message)) {
            if (message == buffering) filling = receive;
            else truncated.add(receive);
        }
        release(message);
    }

    /** A null mailbox, here and in the methods below, means that this rank has left the group and drops the message. */
    void onEager(@Nullable Mailbox mailbox, Frame frame, MemorySegment payload, long offset) {
        beginEager(frame);
        Request receive = mailbox == null ? null : mailbox.takePosted(frame);
        if (receive != null) deliver(receive, frame, payload, offset);
        else if (mailbox != null) buffer(unexpected.addEager(mailbox, frame), frame, payload, offset);
        else returnCredit(frame.size);
    }

    /** The ACCEPT for this offer may have crossed the frame, and then the sender ignores that ACCEPT. */
    void onEagerBody(@Nullable Mailbox mailbox, Frame frame, MemorySegment payload, long offset) {
        if (frame.tag <= 0 || frame.tag > offers) throw new ProtocolViolation("a body that it had not offered");
        beginEager(frame);
        Request receive = accepted.remove(frame.tag);
        if (receive != null) deliver(receive, frame, payload, offset);
        else if (mailbox != null) buffer(unexpected.addBody(mailbox, frame), frame, payload, offset);
        else returnCredit(frame.size);
    }

    private void beginEager(Frame frame) {
        if (frame.size > Sender.EAGER_LIMIT) throw new ProtocolViolation("a large message unasked");
        if (frame.length > frame.size) throw new ProtocolViolation("more bytes than it announced");
        if (remaining != 0) abandonMessage();
        remaining = frame.size - frame.length;
    }

    private void deliver(Request receive, Frame frame, MemorySegment payload, long offset) {
        returnCredit(frame.size);
        if (receive.prepareFor(frame.size, frame.signature) && receive.fill(payload, offset, frame.length)) {
            filling = receive;
        }
    }

    private void buffer(long message, Frame frame, MemorySegment payload, long offset) {
        buffered += Sender.cost(frame.size);
        if (buffered > Sender.WINDOW) throw new ProtocolViolation("more than its credit");
        unexpected.fill(message, payload, offset, frame.length);
        if (remaining != 0) buffering = message;
    }

    /** {@code loan} is {@link MappedMemory#NONE} for a plain offer. */
    void onOffer(@Nullable Mailbox mailbox, Frame frame, long loan) {
        abandonMessage();
        offers++;
        if (mailbox == null) return;
        Request receive = mailbox.takePosted(frame);
        if (receive != null) {
            acceptOffer(receive, frame.size, frame.signature, offers, loan);
        } else if (++waitingOffers > MAX_OFFERS) {
            throw new ProtocolViolation("over " + MAX_OFFERS + " messages that no receive has asked for");
        } else {
            unexpected.addOffer(mailbox, frame, offers, loan);
        }
    }

    void onBody(Frame frame, MemorySegment payload, long offset) {
        abandonMessage();
        filling = accepted.remove(frame.tag);
        remaining = filling == null ? frame.size : filling.size;
        onMore(frame, payload, offset);
    }

    void onMore(Frame frame, MemorySegment payload, long offset) {
        if (frame.length > remaining) throw new ProtocolViolation("more bytes than it announced");
        remaining -= frame.length;
        if (filling != null) {
            if (!filling.fill(payload, offset, frame.length)) filling = null;
        } else if (buffering != NONE) {
            unexpected.fill(buffering, payload, offset, frame.length);
            if (remaining == 0) buffering = NONE;
        }
    }

    /**
     * Reads at most {@code limit} bytes of the arriving message from a socket into its receive. Returns their number,
     * -1 at the end of the connection, or {@link #NOT_IN_PLACE}.
     */
    int readInPlace(ReadableByteChannel socket, int limit) throws IOException {
        Request receive = filling;
        if (receive == null || limit > remaining || !receive.memory().isNative()) return NOT_IN_PLACE;
        int bytes;
        try {
            bytes = socket.read(
                    receive.memory().asSlice(receive.cursor(), limit).asByteBuffer());
        } catch (RuntimeException unusableMemory) {
            // The copy will fail in the same way, and fails only this receive.
            return NOT_IN_PLACE;
        }
        if (bytes > 0) {
            remaining -= bytes;
            if (!receive.onFilled(bytes)) filling = null;
        }
        return bytes;
    }

    /** A new message has begun, so the rest of an unfinished one will never come. */
    private void abandonMessage() {
        if (filling != null) truncated.add(filling);
        filling = null;
        buffering = NONE;
        remaining = 0;
    }

    private void acceptOffer(Request receive, long size, long signature, long offer, long loan) {
        if (!receive.prepareFor(size, signature)) return;
        if (receive.isBodiless) {
            receive.offer = offer;
            sender.accept(offer);
            receive.succeed();
            return;
        }
        if (loan != MappedMemory.NONE && sender.mappedReceives.tryStart(receive, offer, loan)) return;
        accepted.put(offer, receive);
        sender.accept(offer);
    }

    /** Accounts for an unexpected message that has been taken. */
    private void release(long message) {
        if (unexpected.offer(message) != 0) {
            waitingOffers--;
            return;
        }
        if (message == buffering) buffering = NONE;
        buffered -= Sender.cost(unexpected.size(message));
        returnCredit(unexpected.size(message));
    }

    private void returnCredit(long size) {
        owedCredit += Sender.cost(size);
        if (owedCredit >= grantBytes) {
            sender.grant(owedCredit);
            grantBytes = Math.min(grantBytes + grantBytes / 4, Sender.WINDOW / 4);
            owedCredit = 0;
        }
    }

    /** Fails a mailbox's receives. Its unexpected messages stay. */
    void fail(Mailbox mailbox, Failure why) {
        mailbox.failPosted(why);
        Request.failAll(accepted.values(), mailbox, why);
        Request.failAll(truncated, mailbox, why);
        sender.mappedReceives.fail(mailbox, why);
        Request receive = filling;
        if (receive != null && receive.mailbox() == mailbox) {
            filling = null;
            receive.fail(why);
        }
    }

    /** Drops a mailbox's unexpected messages. */
    void discard(Mailbox mailbox) {
        while (mailbox.firstUnexpected != NONE) release(unexpected.takeOldest(mailbox));
        for (long body : unexpected.takeBodies(mailbox)) release(body);
    }
}
