package io.ccl4j.transport.link;

import java.util.ArrayDeque;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** What one group has waiting on one link. Messages with equal tags match in order. Guarded by the link's lock. */
final class Mailbox {
    final Link link;
    final long group;
    final ArrayDeque<Request> posted = new ArrayDeque<>();
    final ArrayDeque<Arrival> arrived = new ArrayDeque<>();

    /** Whether this rank has left the group. */
    boolean closed;

    /** Set once the peer has left the group or the job. */
    volatile @Nullable Failure peerGone;

    /** Null until this rank opens the group. */
    @Nullable
    Roster roster;

    /** The peer's rank in the group. */
    int member;

    /** The peer's answer to a roll call, or -1. */
    volatile long peerProgress = -1;

    Mailbox(Link link, long group) {
        this.link = link;
        this.group = group;
    }

    @Nullable
    Request takeReceive(long tag) {
        Request first = posted.peekFirst();
        if (first == null || first.tag == tag) return posted.pollFirst();
        for (Iterator<Request> each = posted.iterator(); each.hasNext(); ) {
            Request request = each.next();
            if (request.tag == tag) {
                each.remove();
                return request;
            }
        }
        return null;
    }

    @Nullable
    Arrival takeArrival(long tag) {
        if (arrived.isEmpty()) return null;
        for (Iterator<Arrival> each = arrived.iterator(); each.hasNext(); ) {
            Arrival arrival = each.next();
            if (arrival.header.tag() == tag) {
                each.remove();
                return arrival;
            }
        }
        return null;
    }
}
