package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.netty.channel.EventLoop;
import org.jspecify.annotations.Nullable;

/**
 * The state of a group that all its mailboxes share, and the gossip about members that have left.
 *
 * <p>Only the ranks that are linked to a member notice when it leaves, so they pass the news along their own links. A
 * rank passes it on again only when the departure's least progress falls, or when it first hears that a member has
 * failed, which ends the flood.
 */
final class Membership {
    private static final long NO_ANSWER = -1;

    final long id;

    /** The mailbox for each member, with null in this rank's own place. */
    final @Nullable Mailbox[] mailboxes;

    final AnySource anySource = new AnySource();

    /** Whether every member is known to have opened the group. */
    volatile boolean established;

    /** Wakes the progress thread. It is null until that thread first tries to sleep. */
    volatile @Nullable Runnable poller;

    private final Responder responder;
    private final EventLoop loop;
    private final @Nullable Runnable watcher;
    private volatile byte[] note = {};
    private volatile @Nullable Departure departure;
    private volatile int failedMember = -1;

    /** Whether the failed member has been passed on. It belongs to the event loop. */
    private boolean failureGossiped;

    /** A {@code watcher} runs once, on the event loop, when a member has left. */
    Membership(long id, int size, Responder responder, EventLoop loop, @Nullable Runnable watcher) {
        this.id = id;
        this.mailboxes = new Mailbox[size];
        this.responder = responder;
        this.loop = loop;
        this.watcher = watcher;
    }

    /** Whether the group was opened by {@link Endpoint#watch}. */
    boolean isWatched() {
        return watcher != null;
    }

    /** The group has begun to use another link, whose {@link Doorbell} the poller has not set. */
    void onJoin() {
        Runnable wakeUp = poller;
        if (wakeUp != null) wakeUp.run();
    }

    /** What this rank tells its peers once it has left. */
    byte[] note() {
        return note;
    }

    void setNote(byte[] leavingNote) {
        note = leavingNote;
    }

    /** This rank's answer to a question, or -1 if its responder has thrown. */
    long answer(int member, long question) {
        try {
            return responder.answer(member, question);
        } catch (Throwable e) {
            LocalFailures.log(e);
            return NO_ANSWER;
        }
    }

    @Nullable
    Departure departure() {
        return departure;
    }

    /** A member that has left with a note, or -1. Unlike the departure, it is set as soon as a frame tells of it. */
    int failedMember() {
        return failedMember;
    }

    void onFailed(long member) {
        if (failedMember < 0 && member >= 0 && member < mailboxes.length) failedMember = (int) member;
    }

    /** This rank's own link shows that a member is out of reach. */
    void onPeerGone(int member, Failure why) {
        anySource.wakeAll();
        if (why instanceof Failure.Departed(var theirNote) && theirNote.hasRemaining()) onFailed(member);
        // A shortage in this process is no reason to tell the others that a live member has left.
        if (!(why instanceof Failure.Local) || isWatched()) onDeparture(member, Long.MAX_VALUE);
    }

    /** Runs under one link's lock, so the other links are told from the event loop. */
    void onDeparture(long member, long leastProgress) {
        if (member < 0 || member >= mailboxes.length) return;
        long progress = Math.max(0, answer(-1, LinkGroup.PROGRESS));
        var news = new Departure((int) member, Math.min(leastProgress, progress));
        EventLoops.execute(loop, () -> gossip(news));
    }

    private void gossip(Departure news) {
        Departure known = departure;
        boolean isEarlier = known == null || news.leastProgress() < known.leastProgress();
        if (!isEarlier && (failureGossiped || failedMember < 0)) return;
        failureGossiped = failedMember >= 0;
        Departure earliest = isEarlier || known == null ? news : known;
        departure = earliest;
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.gossip(mailbox, earliest);
        }
        if (known == null && watcher != null) watcher.run();
    }
}
