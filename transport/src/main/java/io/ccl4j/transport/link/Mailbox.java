package io.ccl4j.transport.link;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state of one group on one link. Messages with equal tags match in order. Guarded by the link's lock. */
final class Mailbox {
    final Link link;
    final long group;
    final Questions questions = new Questions();

    // The ends of this mailbox's chain in the link's UnexpectedMessages.
    long firstUnexpected = UnexpectedMessages.NONE;
    long lastUnexpected = UnexpectedMessages.NONE;

    /** Whether the link's UnexpectedMessages has this mailbox in its index. */
    boolean hasBuffered;

    /** Whether this rank has left the group. */
    boolean left;

    /** Whether this rank has written or queued its JOIN frame. Read without the lock, a stale false is harmless. */
    boolean joinSent;

    /** Whether the peer's JOIN frame has arrived. */
    boolean peerJoined;

    /** Set once the peer has left the group or the job. */
    volatile @Nullable Failure peerGone;

    /** Null until this rank opens the group. */
    @Nullable
    Membership membership;

    /** The peer's rank in the group. */
    int member;

    // The ends of the chain of receives that wait for their messages.
    private @Nullable Request firstPosted;
    private @Nullable Request lastPosted;

    Mailbox(Link link, long group) {
        this.link = link;
        this.group = group;
    }

    Membership membership() {
        return Objects.requireNonNull(membership, "the group has not been opened");
    }

    /** The value that {@link Frame#saysEstablished()} reads. */
    long establishedFlag() {
        return membership().established ? 1 : 0;
    }

    void post(Request receive) {
        if (lastPosted == null) firstPosted = receive;
        else lastPosted.next = receive;
        lastPosted = receive;
    }

    /** Removes and returns the oldest posted receive with this tag, or null. */
    @Nullable
    Request takePosted(long tag) {
        Request previous = null;
        Request receive = firstPosted;
        while (receive != null && receive.tag != tag) {
            previous = receive;
            receive = receive.next;
        }
        if (receive == null) return null;
        Request next = receive.next;
        if (previous == null) firstPosted = next;
        else previous.next = next;
        if (next == null) lastPosted = previous;
        else receive.next = null;
        return receive;
    }

    void failPosted(Failure why) {
        lastPosted = null;
        for (Request receive = firstPosted; receive != null; receive = firstPosted) {
            firstPosted = receive.next;
            receive.next = null;
            receive.fail(why);
        }
    }
}
