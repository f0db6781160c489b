package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Gives out the {@link Fastbox}es of one link, each to one series of one group. A box is never used for another, so a
 * reader may take as long as it likes. Once all are given out, further series stay in the ring. Guarded by the link's lock.
 */
final class Fastboxes {
    static final int PER_RING = 12;

    /** A series asks for a box once in so many turns, so that a short-lived group takes none. */
    static final int TURNS_PER_TRY = 16;

    private final Sender sender;
    private @Nullable MemorySegment outbound;
    private @Nullable MemorySegment inbound;
    private int givenOut;
    private boolean hasInboxes;

    Fastboxes(Sender sender) {
        this.sender = sender;
    }

    void useOutbound(MemorySegment ring) {
        outbound = ring;
    }

    void useInbound(MemorySegment ring) {
        inbound = ring;
    }

    /** Whether the peer writes to any box. Its last message has to stay readable after it has gone. */
    boolean hasInboxes() {
        return hasInboxes;
    }

    /** Any thread may ask, and the answer may be stale. */
    boolean mayBeFree() {
        return outbound != null && givenOut < PER_RING;
    }

    /** Comes before the message with this tag. If a box is free, the messages after that one go through it. */
    void tryOpen(Mailbox mailbox, long tag) {
        if (outbound == null || givenOut == PER_RING || !mailbox.joinSent) return;
        if (sender.tryWriteHeader(Kind.FASTBOX, mailbox.group, tag, givenOut))
            mailbox.outboxes[Mailbox.kindOf(tag)] = new Fastbox(outbound, givenOut++, (int) tag + 1);
    }

    void onOpened(@Nullable Mailbox mailbox, Frame frame) {
        if (inbound == null || frame.size >= PER_RING) throw new ProtocolViolation("a fastbox that does not exist");
        if (mailbox == null) return;
        mailbox.inboxes[Mailbox.kindOf(frame.tag)] = new Fastbox(inbound, (int) frame.size, (int) frame.tag + 1);
        hasInboxes = true;
    }
}
