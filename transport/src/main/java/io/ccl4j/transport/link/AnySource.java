package io.ccl4j.transport.link;

import org.jspecify.annotations.Nullable;

/**
 * A group's receives from any member, which all its links share. This object's lock is taken after a link's.
 *
 * <p>Such receives are numbered, and are shown to the links one after another. A link first looks among its unexpected
 * messages, and only then lets new messages claim the receive. So no message overtakes an earlier one of its sender.
 */
final class AnySource {
    /** Counts the group's unexpected messages. Links race for it, which can swap only those that arrive together. */
    long arrivals;

    /** The member whose messages the next receive looks at first, so that all members get their turn. */
    volatile int nextMember;

    private final PostedReceives posted = new PostedReceives();
    private long posts;
    // How many receives wait for one tag, and how many for any. They change under the lock.
    private volatile int forOneTag;
    private volatile int forAnyTag;

    /** Whether a message is one that a receive from any member with this tag takes. */
    static boolean takes(long wantedTag, long tag, long signature) {
        return signature >= 0 && (wantedTag == tag || wantedTag == anyTagLike(tag));
    }

    static boolean isAnyTag(long wantedTag) {
        return wantedTag == anyTagLike(wantedTag);
    }

    private static long anyTagLike(long tag) {
        return tag | LinkGroup.ANY_TAG;
    }

    synchronized void add(Request receive) {
        receive.number = ++posts;
        count(receive, 1);
        posted.add(receive);
    }

    /** Gives a message the oldest receive that takes it, of those numbered up to {@code newest}, or returns null. */
    @Nullable
    Request claim(Mailbox mailbox, long tag, long signature, long newest) {
        if (signature < 0 || !mayBeWaitingFor(tag)) return null;
        synchronized (this) {
            Request receive = oldestFor(tag);
            return receive != null && receive.number <= newest && claim(receive, mailbox, tag) ? receive : null;
        }
    }

    /** Turns the receive into one from this mailbox with this tag. Returns false if it no longer waits. */
    synchronized boolean claim(Request receive, Mailbox mailbox, long tag) {
        // It is listed and counted by the tag that it was posted with, so it has to leave before that changes.
        if (!remove(receive)) return false;
        receive.bindTo(mailbox, tag);
        nextMember = mailbox.member + 1;
        return true;
    }

    /** Fails the receive, unless a message has claimed it. Tells whether it has done so. */
    synchronized boolean failIfWaiting(Request receive, Failure why) {
        boolean waits = remove(receive);
        if (waits) receive.fail(why);
        return waits;
    }

    /** Like {@link Request#whenDone}, but returns false if a message has claimed the receive. */
    synchronized boolean watch(Request receive, Runnable waker) {
        if (receive.isPosted) receive.waker = waker;
        return receive.isPosted;
    }

    boolean isWaitingFor(long tag) {
        if (!mayBeWaitingFor(tag)) return false;
        synchronized (this) {
            return oldestFor(tag) != null;
        }
    }

    /** Takes no lock, and returns false for most tags that no receive is waiting for. */
    private boolean mayBeWaitingFor(long tag) {
        return (forOneTag > 0 && posted.mayContain(tag)) || (forAnyTag > 0 && posted.mayContain(anyTagLike(tag)));
    }

    /** Has the owners of all receives poll them again, since no member may be left to send. */
    synchronized void wakeAll() {
        posted.toList().forEach(Request::wake);
    }

    private @Nullable Request oldestFor(long tag) {
        Request exact = posted.first(tag);
        Request any = posted.first(anyTagLike(tag));
        return exact == null || (any != null && any.number < exact.number) ? any : exact;
    }

    private boolean remove(Request receive) {
        if (!receive.isPosted) return false;
        posted.remove(receive);
        count(receive, -1);
        return true;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // The caller holds the lock.
    private void count(Request receive, int change) {
        if (isAnyTag(receive.tag)) forAnyTag += change;
        else forOneTag += change;
    }
}
