package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.UnexpectedMessages.NONE;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The receiving half of a link, which matches messages with receives and fills them. Guarded by the link's lock. */
final class Receiver {
    /** The most offers that may wait for their receives. */
    static final int MAX_OFFERS = 1 << 20;

    private final Sender sender;
    private final UnexpectedMessages unexpected;

    /** The receives that have accepted an offer and wait for its body, by the offer's number. */
    private final Map<Long, Request> accepted = new HashMap<>();

    /** Receives whose sender stopped in mid-message, as it does on leaving a group. Its LEAVE frame fails them. */
    private final List<Request> truncated = new ArrayList<>();

    private long offers;
    private int waitingOffers;
    private long owedCredit;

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

    private void match(Request receive, long message, @Nullable Failure gone) {
        long size = unexpected.size(message);
        long offer = unexpected.offer(message);
        if (gone != null && !unexpected.isComplete(message)) {
            receive.fail(gone);
        } else if (offer != 0) {
            acceptOffer(receive, size, unexpected.signature(message), offer);
        } else if (receive.prepareFor(size, unexpected.signature(message)) && unexpected.copyTo(receive, message)) {
            if (message == buffering) filling = receive;
            else truncated.add(receive);
        }
        release(message);
    }

    void onEager(Mailbox mailbox, Frame frame, MemorySegment payload, long offset) {
        long size = frame.size;
        if (size > Sender.EAGER_LIMIT) throw new ProtocolViolation("a large message unasked");
        if (frame.length > size) throw new ProtocolViolation("more bytes than it announced");
        if (remaining != 0) abandonMessage();
        remaining = size - frame.length;
        Request receive = mailbox.takePosted(frame.tag);
        if (receive != null) {
            returnCredit(size);
            if (receive.prepareFor(size, frame.signature) && receive.fill(payload, offset, frame.length)) {
                filling = receive;
            }
        } else if (mailbox.closed) {
            returnCredit(size);
        } else {
            buffered += Sender.cost(size);
            if (buffered > Sender.WINDOW) throw new ProtocolViolation("more than its credit");
            long message = unexpected.add(mailbox, frame, 0);
            unexpected.fill(message, payload, offset, frame.length);
            if (remaining != 0) buffering = message;
        }
    }

    void onOffer(Mailbox mailbox, Frame frame) {
        abandonMessage();
        offers++;
        Request receive = mailbox.takePosted(frame.tag);
        if (receive != null) {
            acceptOffer(receive, frame.size, frame.signature, offers);
        } else if (!mailbox.closed) {
            if (++waitingOffers > MAX_OFFERS) {
                throw new ProtocolViolation("over " + MAX_OFFERS + " messages that no receive has asked for");
            }
            unexpected.add(mailbox, frame, offers);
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

    /** A new message has begun, so the rest of an unfinished one will never come. */
    private void abandonMessage() {
        if (filling != null) truncated.add(filling);
        filling = null;
        buffering = NONE;
        remaining = 0;
    }

    private void acceptOffer(Request receive, long size, long signature, long offer) {
        if (!receive.prepareFor(size, signature)) return;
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
        if (owedCredit >= Sender.WINDOW / 4) {
            sender.grant(owedCredit);
            owedCredit = 0;
        }
    }

    /** Fails a mailbox's receives. Its unexpected messages stay. */
    void fail(Mailbox mailbox, Failure why) {
        mailbox.failPosted(why);
        Link.failAll(accepted.values(), mailbox, why);
        Link.failAll(truncated, mailbox, why);
        Request receive = filling;
        if (receive != null && receive.mailbox() == mailbox) {
            filling = null;
            receive.fail(why);
        }
    }

    /** Drops a mailbox's unexpected messages. */
    void discard(Mailbox mailbox) {
        while (mailbox.firstUnexpected != NONE) release(unexpected.takeOldest(mailbox));
    }
}
