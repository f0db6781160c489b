package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Cancels one link's requests. Guarded by the link's lock.
 *
 * <p>Messages are matched at their receiver, so the receiver decides whether a cancel or a match has come first. A
 * receive is cancelled on the spot. A send that has been offered takes a RETRACT frame, which the peer's event loop
 * answers whatever the peer's own threads are doing.
 */
final class Retractions {
    private static final int MOST_SENDS = Frame.MAX_PAYLOAD / Long.BYTES;
    private static final Failure CANCELLED = new Failure.Cancelled();

    private final Sender sender;
    private final Receiver receiver;
    private final ControlQueue controls;

    /** The first offer of each RETRACT frame that has had no answer. */
    private final Set<Long> unanswered = new HashSet<>();

    Retractions(Sender sender, Receiver receiver, ControlQueue controls) {
        this.sender = sender;
        this.receiver = receiver;
        this.controls = controls;
    }

    /** See {@link LinkGroup#cancel}. */
    boolean cancel(Mailbox mailbox, List<? extends Request> requests) {
        if (requests.stream().anyMatch(Request::isDone)) return true;
        if (requests.getFirst().isSend) return cancelSends(mailbox, requests);
        if (requests.stream().allMatch(receive -> receive.isPosted)) {
            requests.forEach(mailbox.posted::remove);
            requests.forEach(receive -> receive.fail(CANCELLED));
        }
        return true;
    }

    private boolean cancelSends(Mailbox mailbox, List<? extends Request> sends) {
        Request first = sends.getFirst();
        if (first.isRetracted) return !unanswered.contains(first.offer);
        if (sends.size() > MOST_SENDS || sends.stream().anyMatch(send -> send.position > 0)) return true;
        if (first.offer == 0) {
            if (sender.dequeue(sends)) sends.forEach(send -> send.fail(CANCELLED));
            return true;
        }
        if (sends.getLast().offer == 0) return false;
        if (sends.stream().anyMatch(send -> send.offer == 0)) return true;

        ByteBuffer offers = ByteBuffer.allocate(sends.size() * Long.BYTES);
        for (Request send : sends) {
            sender.holdBack(send.offer);
            offers.putLong(send.offer);
        }
        first.isRetracted = true;
        unanswered.add(first.offer);
        controls.send(Frame.of(Kind.RETRACT, mailbox.group, first.offer, 0, 0), offers.array());
        return false;
    }

    /** Without a mailbox this rank has left the group, and its LEAVE frame will fail the sends. */
    void onRetract(@Nullable Mailbox mailbox, Frame frame, byte[] offers) {
        boolean dropped = mailbox != null && receiver.dropOffers(mailbox, numbers(offers));
        if (!controls.offer(Frame.of(Kind.RETRACTED, frame.group, frame.tag, dropped ? 1 : 0, 0), offers)) {
            throw new ProtocolViolation("cancels whose answers it does not read");
        }
    }

    void onRetracted(Frame frame, byte[] offers) {
        if (!unanswered.remove(frame.tag) || frame.size == 0) return;
        for (long offer : numbers(offers)) {
            Request send = sender.takeOffered(offer);
            if (send != null) send.fail(CANCELLED);
        }
    }

    private static long[] numbers(byte[] payload) {
        long[] numbers = new long[payload.length / Long.BYTES];
        ByteBuffer.wrap(payload).asLongBuffer().get(numbers);
        return numbers;
    }
}
