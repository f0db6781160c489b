package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The receiving half of a link: matches messages with receives and fills them. Guarded by the link's lock. */
final class Receiver {
    /** The most offers that wait for their receive. */
    static final int MAX_OFFERS = 1 << 20;

    private final Sender sender;
    private final Map<Long, Request> accepted = new HashMap<>();

    /** Receives whose sender stopped in mid-message, as it does on leaving a group. Its farewell fails them. */
    private final List<Request> cutShort = new ArrayList<>();

    private long offers;
    private int waitingOffers;
    private long owedCredit;
    private long buffered;

    // The message that is arriving goes to one of these two. With neither, it is dropped.
    private @Nullable Request filling;
    private @Nullable Arrival buffering;
    private long remaining;

    Receiver(Sender sender) {
        this.sender = sender;
    }

    void post(Request request) {
        Mailbox mailbox = request.mailbox;
        Arrival arrival = mailbox.takeArrival(request.tag);
        Failure gone = mailbox.peerGone;
        if (gone != null && (arrival == null || !arrival.isWhole())) {
            if (arrival != null) forget(arrival);
            request.fail(gone);
        } else if (arrival == null) {
            mailbox.posted.add(request);
        } else if (arrival.offer != 0) {
            forget(arrival);
            accept(request, arrival.header, arrival.offer);
        } else {
            if (request.admit(arrival.header.size(), arrival.header.signature())) {
                request.accept(arrival.buffer, 0, arrival.filled);
                if (arrival == buffering) filling = request;
            }
            forget(arrival);
        }
    }

    void onEager(Mailbox mailbox, Frame frame, MemorySegment payload, long offset) {
        if (frame.size() > Sender.EAGER_LIMIT) throw new ProtocolViolation("a large message unasked");
        begin(frame.size(), null);
        Request request = mailbox.takeReceive(frame.tag());
        if (request == null && !mailbox.closed) {
            buffered += Sender.cost(frame.size());
            if (buffered > Sender.WINDOW) throw new ProtocolViolation("more than its credit");
            buffering = new Arrival(frame, 0);
            mailbox.arrived.add(buffering);
        } else {
            giveCredit(frame.size());
        }
        if (request != null && request.admit(frame.size(), frame.signature())) {
            if (frame.length() == frame.size()) request.accept(payload, offset, frame.length());
            else filling = request;
        }
        onPayload(payload, offset, frame.length());
    }

    void onOffer(Mailbox mailbox, Frame frame) {
        offers++;
        Request request = mailbox.takeReceive(frame.tag());
        if (request != null) {
            accept(request, frame, offers);
        } else if (!mailbox.closed) {
            if (++waitingOffers > MAX_OFFERS) {
                throw new ProtocolViolation("over " + MAX_OFFERS + " messages that no receive has asked for");
            }
            mailbox.arrived.add(new Arrival(frame, offers));
        }
    }

    void onBody(Frame frame) {
        Request request = accepted.remove(frame.tag());
        begin(request == null ? frame.size() : request.size(), request);
    }

    void onPayload(MemorySegment payload, long offset, int length) {
        if (length > remaining) throw new ProtocolViolation("more bytes than it announced");
        remaining -= length;
        if (filling != null) {
            filling.accept(payload, offset, length);
        } else if (buffering != null) {
            MemorySegment.copy(payload, offset, buffering.buffer, buffering.filled, length);
            buffering.filled += length;
        }
        if (remaining == 0) begin(0, null);
    }

    private void begin(long size, @Nullable Request request) {
        if (filling != null && !filling.isDone()) cutShort.add(filling);
        remaining = size;
        filling = request;
        buffering = null;
    }

    private void accept(Request request, Frame header, long offer) {
        if (!request.admit(header.size(), header.signature())) return;
        accepted.put(offer, request);
        sender.add(Frame.control(Kind.ACCEPT, offer, 0));
    }

    private void forget(Arrival arrival) {
        if (arrival.offer != 0) {
            waitingOffers--;
            return;
        }
        if (arrival == buffering) buffering = null;
        buffered -= Sender.cost(arrival.header.size());
        giveCredit(arrival.header.size());
    }

    private void giveCredit(long size) {
        owedCredit += Sender.cost(size);
        if (owedCredit >= Sender.WINDOW / 4) {
            sender.grant(owedCredit);
            owedCredit = 0;
        }
    }

    /** Fails a mailbox's receives. What has arrived whole stays. */
    void fail(Mailbox mailbox, Failure why) {
        Link.failAll(mailbox.posted, mailbox, why);
        Link.failAll(accepted.values(), mailbox, why);
        Link.failAll(cutShort, mailbox, why);
        if (filling != null && filling.mailbox == mailbox) filling.fail(why);
    }

    /** Drops what has arrived for a mailbox. */
    void discard(Mailbox mailbox) {
        mailbox.arrived.forEach(this::forget);
        mailbox.arrived.clear();
    }
}
