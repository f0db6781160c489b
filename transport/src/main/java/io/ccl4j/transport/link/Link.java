package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.transport.link.Frame.Kind;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Both directions between this rank and one peer, shared by all their groups. It holds the one lock that guards its
 * parts, and passes each call to the part that handles it.
 *
 * <p>Anything thrown under the lock ends the whole link and fails its requests, so no part is ever used half-updated.
 */
final class Link {
    /** How many frames or reads one turn takes, so that a busy link does not hold up the others. */
    static final int TURN = 8;

    /** For how long after a thread's poll the link is left to that thread. */
    private static final long ATTENDED_NANOS = 1_000_000;

    final Connector connector;
    final LinkEvents events;

    private final SpinLock lock = new SpinLock();
    private final int peer;
    private final Liveness liveness;
    private final Doorbell doorbell = new Doorbell();
    private final Inbound inbound;
    private final ControlQueue controls = new ControlQueue();
    private final LinkMapping mapping;
    private final Sender sender;
    private final UnexpectedMessages unexpected = new UnexpectedMessages();
    private final Receiver receiver;
    private final MailboxTable mailboxes;
    private final Retractions retractions;
    private final Fastboxes fastboxes;
    private final FrameRouter router;
    private final StallMonitor stalls;

    /** The thread that has polled for a request since {@link #pollUnattended} last looked, or 0. Threads race for it. */
    private long polledBy;

    private long attendedUntilNanos = System.nanoTime();

    private boolean connectStarted;

    /** Set when the link has ended. */
    private volatile @Nullable Failure ended;

    Link(Endpoint endpoint, int peer) {
        this.peer = peer;
        liveness = endpoint.liveness;
        connector = new Connector(endpoint, peer, this);
        mapping = new LinkMapping(endpoint);
        sender = new Sender(mapping);
        receiver = new Receiver(sender, unexpected);

        mailboxes = new MailboxTable(this, sender, receiver, controls, endpoint.closedGroups());
        retractions = new Retractions(sender, receiver, controls);
        fastboxes = new Fastboxes(sender);
        router = new FrameRouter(sender, receiver, mailboxes, retractions, mapping, fastboxes, liveness);
        inbound = new Inbound(router, receiver, doorbell);
        events = new LinkEvents(this, inbound, sender, controls, fastboxes);
        stalls = new StallMonitor(endpoint.loop(), sender, controls, () -> locked(this::onStallTimer));
    }

    // The path of a message. These methods avoid lambdas, which would be garbage.

    void send(Mailbox mailbox, Request request) {
        lock.lock();
        try {
            // Credit may be waiting in the ring, which a rank that only sends has no other reason to read.
            if (sender.lacksCreditFor(request)) inbound.drainRing();
            Failure gone = mailbox.peerGone != null ? mailbox.peerGone : events.unreachable();
            if (mailbox.left) {
                request.fail(new Failure.Closed());
            } else if (gone != null) {
                request.fail(gone);
            } else {
                if (!mailbox.joinSent) join(mailbox);
                sender.add(request);
            }
            flush();
        } catch (Throwable e) {
            end(e);
            failIfEnded(request);
        } finally {
            lock.unlock();
        }
    }

    boolean trySendNow(Mailbox mailbox, long tag, long signature, MemorySegment message, int size) {
        lock.lock();
        try {
            return mailbox.joinSent
                    && mailbox.isOpen()
                    && events.unreachable() == null
                    && sender.trySendNow(mailbox.group, tag, signature, message, size);
        } catch (Throwable e) {
            end(e);
            return false;
        } finally {
            lock.unlock();
        }
    }

    void receive(Mailbox mailbox, Request request) {
        lock.lock();
        try {
            if (mailbox.left) {
                request.fail(new Failure.Closed());
            } else {
                // A receiver connects too: it has to answer offers, and to learn that the peer has left.
                if (!mailbox.joinSent) join(mailbox);
                receiver.post(mailbox, request);
            }
            flush();
        } catch (Throwable e) {
            end(e);
            failIfEnded(request);
        } finally {
            lock.unlock();
        }
    }

    /** Stops reading once {@code request} is done, so that the next message can meet its receive and skip a copy. */
    boolean poll(@Nullable Request request) {
        polledBy = Thread.currentThread().threadId();
        return pollFor(request);
    }

    /** Sends a message to a fastbox, which takes no lock. Tells whether it has. */
    boolean trySend(Fastbox box, int turn, long signature, MemorySegment memory, long offset, long length) {
        return box.tryWrite(turn, signature, memory, offset, length, sender.written());
    }

    void readRingUpTo(long frames) {
        if (inbound.hasRead(frames)) return;
        lock.lock();
        try {
            boolean moved = true;
            while (moved && !inbound.hasRead(frames)) moved = inbound.readRing();
            flush();
        } catch (Throwable e) {
            end(e);
        } finally {
            lock.unlock();
        }
    }

    /** Polls for the requests whose owners sleep, unless another thread is reading the link anyway. */
    boolean pollUnattended() {
        long now = System.nanoTime();
        if (polledBy != 0 && polledBy != Thread.currentThread().threadId()) attendedUntilNanos = now + ATTENDED_NANOS;
        polledBy = 0;
        return now - attendedUntilNanos >= 0 && pollFor(null);
    }

    /** See {@link LinkGroup#wakeOnTraffic}. */
    boolean wakeOnTraffic(Runnable wakeUp) {
        if (doorbell.isSet() || ended != null) return true;
        return doorbell.checkQuiet()
                && query(false, () -> {
                    if (!sender.isIdle() || !inbound.leaveToEventLoop()) return false;
                    doorbell.set(wakeUp);
                    return true;
                });
    }

    private boolean pollFor(@Nullable Request request) {
        // This test runs without the lock. A stale answer only delays the work until the next poll.
        if (sender.isIdle() && inbound.looksEmpty() && ended == null) return false;
        if (!lock.tryLock()) return false;
        try {
            int frames = 0;
            while (frames < TURN && (request == null || !request.isDone()) && inbound.readRing()) frames++;
            if (inbound.pollSocket()) frames++;
            if (flush() || frames > 0) return true;
            if (!sender.isIdle()) stalls.onFruitlessPoll();
            return failIfEnded(request);
        } catch (Throwable e) {
            end(e);
            failIfEnded(request);
            return true;
        } finally {
            lock.unlock();
        }
    }

    // What a LinkGroup calls.

    Mailbox open(Membership group, int member) {
        lock.lock();
        try {
            return mailboxes.open(group, member, ended);
        } finally {
            lock.unlock();
        }
    }

    /** Shows this link a receive from any member, which had this tag and number when it was posted. */
    void receiveAny(Mailbox mailbox, Request request, long tag, long number) {
        locked(() -> {
            catchUp(mailbox);
            if (!mailbox.left) receiver.postAny(mailbox, request, tag, number);
        });
    }

    Optional<Arrival> peek(Mailbox mailbox, long tag) {
        return query(Optional.empty(), () -> {
            catchUp(mailbox);
            return Optional.ofNullable(receiver.peek(mailbox, tag));
        });
    }

    boolean hasPosted(Mailbox mailbox, long tag) {
        if (!mailbox.posted.mayContain(tag)) return false;
        lock.lock();
        try {
            return mailbox.posted.first(tag) != null;
        } finally {
            lock.unlock();
        }
    }

    boolean watch(Request request, Runnable waker) {
        return query(false, () -> {
            if (!request.isDone()) request.waker = waker;
            return !request.isDone() && ended == null;
        });
    }

    boolean cancel(Mailbox mailbox, List<? extends Request> requests) {
        return query(true, () -> retractions.cancel(mailbox, requests));
    }

    void tryOpenFastbox(Mailbox mailbox, long tag) {
        if (fastboxes.mayBeFree()) locked(() -> fastboxes.tryOpen(mailbox, tag));
    }

    void probe(Mailbox mailbox) {
        if (!mailbox.joinSent) locked(() -> join(mailbox));
    }

    void ask(Mailbox mailbox, long question) {
        long serial = mailbox.questions.ask(question);
        locked(() -> mailboxes.ask(mailbox, question, serial));
    }

    void refresh() {
        lock.lock();
        try {
            inbound.drainRing();
            inbound.readSocket(Integer.MAX_VALUE);
            flush();
        } catch (Throwable e) {
            end(e);
        } finally {
            lock.unlock();
        }
    }

    void onEstablished(Mailbox mailbox) {
        locked(() -> mailboxes.onEstablished(mailbox));
    }

    /** Fails the group's requests, after which none of their memory is touched, and tells a peer that is linked. */
    void leave(Mailbox mailbox) {
        locked(() -> mailboxes.leave(mailbox, connectStarted || inbound.wasAccepted()));
    }

    void forget(Mailbox mailbox) {
        locked(() -> mailboxes.remove(mailbox));
    }

    /** Passes on the news of a departure, but makes no connection for it. */
    void gossip(Mailbox mailbox, Departure departure) {
        locked(() -> {
            if (connectStarted) mailboxes.gossip(mailbox, departure);
        });
    }

    // What the endpoint calls.

    /** Why this process has had to end the link, or null if it has not. */
    @Nullable
    String localFailure() {
        return ended instanceof Failure.Local local ? local.reason() : null;
    }

    /** Whether every control frame has been handed to the outgoing connection. */
    boolean hasSentControlFrames() {
        lock.lock();
        try {
            return controls.isEmpty();
        } finally {
            lock.unlock();
        }
    }

    void close() {
        locked(() -> {
            end(new Failure.Closed(), null);
            mailboxes.discardMessages();
            unexpected.free();
            inbound.unmap();
        });
    }

    int mailboxCount() {
        lock.lock();
        try {
            return mailboxes.size();
        } finally {
            lock.unlock();
        }
    }

    // What its events call too.

    interface Action {
        void run() throws Exception;
    }

    /** Runs an action under the lock, and then writes whatever frames are waiting. */
    void locked(Action action) {
        lock.lock();
        try {
            action.run();
            flush();
        } catch (Throwable e) {
            end(e);
        } finally {
            lock.unlock();
        }
    }

    /** Like {@link #locked}, with a result. If the link ends in the middle, the result is {@code otherwise}. */
    <T> T query(T otherwise, Callable<T> question) {
        var result = new AtomicReference<>(otherwise);
        locked(() -> result.setPlain(question.call()));
        return result.getPlain();
    }

    boolean hasEnded() {
        return ended != null;
    }

    // The rest runs under the lock.

    boolean hasBegunToConnect() {
        return connectStarted;
    }

    /** Joins the group, so that the peer's leaving will show, and reads what the peer has written. */
    private void catchUp(Mailbox mailbox) throws IOException {
        join(mailbox);
        inbound.drainRing();
        inbound.pollSocket();
    }

    private void join(Mailbox mailbox) {
        if (mailbox.joinSent || mailbox.left || mailbox.peerGone != null) return;
        mailbox.joinSent = true;
        sender.join(mailbox);
        mailbox.membership().onJoin();
    }

    /** Writes what there is room for, connecting if need be, and tells whether any message frame was written. */
    private boolean flush() {
        if ((sender.isIdle() && controls.isEmpty()) || ended != null) return false;
        connect();
        controls.flush();
        boolean wrote = sender.flush();
        stalls.afterFlush();
        if (!sender.isIdle()) doorbell.onTraffic();
        return wrote;
    }

    void connect() {
        if (connectStarted) return;
        connectStarted = true;
        connector.start();
    }

    /** Does the work of a polling thread, if there seems to be none. */
    private void onStallTimer() {
        if (stalls.isStalled()) {
            inbound.drainRing();
            int turns = 0;
            while (turns < TURN && flush()) turns++;
            stalls.wakePeer();
        }
        stalls.restartTimer();
    }

    /** Covers a request that was in none of the link's queues at the moment when something was thrown. */
    private boolean failIfEnded(@Nullable Request request) {
        Failure why = ended;
        if (why == null || request == null || request.peer() < 0) return false;
        if (request.isDone() || request.mailbox().link != this) return false;
        request.fail(why);
        return true;
    }

    void end(Throwable cause) {
        try {
            switch (cause) {
                case ProtocolViolation violation -> end(new Failure.Lost(violation.reason()), null);
                case IOException _ when Keepalive.isSilence(cause) -> endAfterRing(liveness.onSilence(peer));
                case IOException _ when !LocalFailures.isShortage(cause) -> endAfterRing(Endpoint.HUNG_UP);
                default -> end(LocalFailures.of(cause));
            }
        } catch (ProtocolViolation inRing) {
            end(new Failure.Lost(inRing.reason()), null);
        } catch (Throwable again) {
            end(LocalFailures.of(again));
        }
    }

    void endAfterRing(String reason) {
        inbound.drainRing();
        String report = router.peerReport();
        end(new Failure.Lost(report == null ? reason : Endpoint.reported(report)), null);
    }

    void end(Failure.Local why) {
        end(why, why.reason());
    }

    /**
     * Fails every request and closes both connections, so that a live peer does not wait on a link that has ended.
     *
     * @param report what to tell the peer about a failure in this process, or null
     */
    void end(Failure why, @Nullable String report) {
        if (ended != null) return;
        ended = why;
        try {
            try {
                mailboxes.onLinkEnded(why);
                if (report != null) controls.send(Frame.of(Kind.ABORT, 0, 0, 0, 0), report.getBytes(UTF_8));
            } finally {
                sender.use(null);
                controls.close();
                inbound.close(report);
                if (!fastboxes.hasInboxes()) inbound.unmap();
                mapping.close();
                events.unmapOutbound();
                var _ = connector.close();
            }
        } catch (Throwable e) {
            // The heap is still full. A request that was missed fails when it is next polled.
            LocalFailures.log(e);
        }
    }
}
