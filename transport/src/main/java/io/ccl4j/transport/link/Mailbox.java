package io.ccl4j.transport.link;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state of one group on one link. Messages with equal tags match in order. Guarded by the link's lock. */
final class Mailbox {
    static final int KINDS = 16;

    final Link link;
    final long group;
    final Questions questions = new Questions();
    final PostedReceives posted = new PostedReceives();

    // For each kind of tag, the fastbox of its series, if there is one. The thread that runs the series reads these.
    final @Nullable Fastbox[] outboxes = new Fastbox[KINDS];
    final @Nullable Fastbox[] inboxes = new Fastbox[KINDS];

    // The ends of this mailbox's chain in the link's UnexpectedMessages.
    long firstUnexpected = UnexpectedMessages.NONE;
    long lastUnexpected = UnexpectedMessages.NONE;

    /** Whether the link's UnexpectedMessages has this mailbox in its index. */
    boolean hasBuffered;

    /** Whether this rank has left the group. */
    volatile boolean left;

    /** Whether this rank has written or queued its JOIN frame. */
    volatile boolean joinSent;

    /** Whether the peer's JOIN frame has arrived. */
    boolean peerJoined;

    /** Set once the peer has left the group or the job. */
    volatile @Nullable Failure peerGone;

    /** Null until this rank opens the group. */
    @Nullable
    Membership membership;

    /** The peer's rank in the group. */
    int member;

    /** The number of the latest receive from any member that has looked at this mailbox's unexpected messages. */
    long anySourceSeen;

    Mailbox(Link link, long group) {
        this.link = link;
        this.group = group;
    }

    /** The upper half of a tag says what kind of message it is for. */
    static int kindOf(long tag) {
        return (int) (tag >>> 32) & (KINDS - 1);
    }

    /** Whether both ranks are still in the group, as far as this one knows. */
    boolean isOpen() {
        return !left && peerGone == null;
    }

    Membership membership() {
        return Objects.requireNonNull(membership, "the group has not been opened");
    }

    /** The value that {@link Frame#saysEstablished()} reads. */
    long establishedFlag() {
        return membership().established ? 1 : 0;
    }

    void post(Request receive) {
        receive.number = anySourceSeen;
        posted.add(receive);
    }

    /** Removes and returns the oldest receive that takes a message, be it from this peer or from any, or null. */
    @Nullable
    Request takePosted(Frame message) {
        Request named = posted.first(message.tag);
        long newest = named == null ? anySourceSeen : named.number;
        if (newest != 0) {
            Request any = membership().anySource.claim(this, message.tag, message.signature, newest);
            if (any != null) return any;
        }
        if (named != null) posted.remove(named);
        return named;
    }

    /** Numbers an unexpected message among those of the whole group. */
    long nextArrival() {
        return membership == null ? 0 : ++membership.anySource.arrivals;
    }

    void failPosted(Failure why) {
        if (!posted.isEmpty()) posted.removeAll().forEach(receive -> receive.fail(why));
    }
}
