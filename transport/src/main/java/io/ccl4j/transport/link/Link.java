package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Both directions between this rank and one peer, shared by all their groups, under one lock. */
final class Link {
    /** The most groups that the peer may speak of before this rank has opened them. */
    static final int MAX_UNOPENED = 1024;

    private static final int FRAMES_PER_TURN = 8;

    final Dialer dialer;

    private final LinkLock lock = new LinkLock();
    private final Sender sender = new Sender();
    private final UnexpectedMessages unexpected = new UnexpectedMessages(this::mailbox);
    private final Receiver receiver = new Receiver(sender, unexpected);
    private final FrameHandler dispatcher = this::dispatch;
    private final FrameHandler socketDispatcher = this::onSocketFrame;
    private final Map<Long, Mailbox> mailboxes = new HashMap<>();
    private final List<RingFile> files = new ArrayList<>();
    private @Nullable Mailbox latest;
    private Ring.@Nullable Reader ring;
    private @Nullable SocketReader socket;
    private Runnable hangUp = () -> {};
    private int unopened;
    private boolean dialled;
    private boolean answered;
    private @Nullable Failure unreachable;
    private @Nullable Failure lost;

    Link(Endpoint endpoint, int peer) {
        dialer = new Dialer(endpoint, peer, this);
    }

    static void failAll(Collection<Request> requests, @Nullable Mailbox only, Failure why) {
        requests.removeIf(request -> {
            boolean concerned = only == null || request.mailbox() == only;
            if (concerned) request.fail(why);
            return concerned;
        });
    }

    // What the ranks' threads call.

    Mailbox open(long group, Roster roster, int member) {
        lock.lock();
        try {
            Mailbox mailbox = mailboxes.computeIfAbsent(group, this::newMailbox);
            if (mailbox.roster == null) unopened--;
            mailbox.roster = roster;
            mailbox.member = member;
            if (mailbox.peerGone != null) roster.onDeparture(member, Long.MAX_VALUE);
            return mailbox;
        } finally {
            lock.unlock();
        }
    }

    void send(Mailbox mailbox, Request request) {
        lock.lock();
        try {
            Failure gone = mailbox.peerGone != null ? mailbox.peerGone : unreachable;
            if (mailbox.closed) request.fail(new Failure.Closed());
            else if (gone != null) request.fail(gone);
            else sender.add(request);
            dial();
            sender.pump();
        } finally {
            lock.unlock();
        }
    }

    void receive(Mailbox mailbox, Request request) {
        lock.lock();
        try {
            if (mailbox.closed) request.fail(new Failure.Closed());
            else receiver.post(mailbox, request);
            // A receiver dials too: it has to answer offers, and to learn that the peer has left.
            dial();
            sender.pump();
        } finally {
            lock.unlock();
        }
    }

    void refresh() {
        lock.lock();
        try {
            drainRing();
            boolean more = true;
            while (more) more = readSocket();
            sender.pump();
        } finally {
            lock.unlock();
        }
    }

    /** Stops reading once {@code request} is done, so that the next message can meet its receive and skip a copy. */
    boolean poll(Request request) {
        if (looksIdle() || !lock.tryLock()) return false;
        try {
            int frames = 0;
            while (frames < FRAMES_PER_TURN && !request.isDone() && readRing()) frames++;
            if (ring == null && socket != null) {
                socket.onPoll();
                if (readSocket()) frames++;
            }
            return sender.pump() || frames > 0;
        } finally {
            lock.unlock();
        }
    }

    /** Spares a poll the lock. An answer that is late only delays the work until the next poll. */
    private boolean looksIdle() {
        Ring.Reader reader = ring;
        return sender.isIdle() && (reader == null ? socket == null : reader.looksEmpty());
    }

    /** Fails the group's requests, after which none of their memory is touched, and tells the peer. */
    void leave(Mailbox mailbox, byte[] note) {
        locked(() -> {
            mailbox.closed = true;
            fail(mailbox, new Failure.Closed());
            receiver.discard(mailbox);
            retire(mailbox);
            if (lost != null) return;
            dialer.notify(new Frame().set(Frame.Kind.FAREWELL, note.length, mailbox.group, 0, 0, 0), note);
            if (answered) dial();
        });
    }

    void ask(Mailbox mailbox, long question) {
        long serial = mailbox.questions.ask(question);
        locked(() -> notifyNow(new Frame().set(Frame.Kind.QUESTION, 0, mailbox.group, question, 0, serial)));
    }

    /** Passes news on, but makes no link for it. */
    void spread(Mailbox mailbox, Departure departure) {
        locked(() -> {
            if (!dialled || mailbox.closed || mailbox.peerGone != null) return;
            dialer.notify(new Frame()
                    .set(Frame.Kind.DEPARTURE, 0, mailbox.group, departure.member(), departure.leastProgress(), 0));
        });
    }

    /** Calls the peer, which shows whether it is still there. */
    void probe() {
        locked(this::dial);
    }

    void close() {
        locked(() -> {
            lose(new Failure.Closed());
            mailboxes.values().forEach(receiver::discard);
            unexpected.free();
        });
    }

    // What the event loop calls.

    /** The peer has taken our call. {@code file} is the lane's memory, if it is a ring. */
    void onConnected(Lane lane, @Nullable RingFile file) {
        locked(() -> {
            if (!keep(file)) return;
            sender.use(lane);
            sender.pump();
        });
    }

    /** The peer calls. Returns false if it has called before or is taken for lost. */
    boolean onCall(@Nullable RingFile file, Runnable endCall) {
        lock.lock();
        try {
            if (answered && file != null) file.close();
            if (answered || !keep(file)) return false;
            answered = true;
            hangUp = endCall;
            if (file != null) ring = new Ring.Reader(file.memory());
            if (dialer.hasNotices()) dial();
            return true;
        } finally {
            lock.unlock();
        }
    }

    /** Takes over the connection of the call that it has just answered. */
    void readFrom(SocketReader reader) {
        locked(() -> {
            if (lost == null) socket = reader;
            else reader.close();
            readSocket();
        });
    }

    void onReadable() {
        locked(() -> {
            int reads = 0;
            while (reads < FRAMES_PER_TURN && readSocket()) reads++;
        });
    }

    /** A frame on the socket comes after all that the peer has put in the ring before it. */
    void onSocketFrame(Frame frame, MemorySegment payload, long offset) {
        locked(() -> {
            drainRing();
            if (lost != null) return;
            dispatch(frame, payload, offset);
            sender.pump();
        });
    }

    void onRoom() {
        locked(sender::pump);
    }

    /** The peer's lane has ended, and with it the link. What it had sent still arrives. */
    void onHangUp(String reason) {
        locked(() -> {
            drainRing();
            drop(reason);
        });
    }

    /** Our lane has ended. Returns true if the peer's is still open, and may have more to deliver. */
    boolean onDisconnected(String reason) {
        lock.lock();
        try {
            if (!answered) lose(new Failure.Lost(reason));
            return lost == null;
        } finally {
            lock.unlock();
        }
    }

    /** Our lane has ended, but the peer's has not followed. */
    void onUnreachable(String reason) {
        locked(() -> {
            unreachable = new Failure.Lost(reason);
            sender.fail(null, unreachable);
        });
    }

    // The rest runs under the lock.

    private void locked(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            lock.unlock();
        }
    }

    private void dial() {
        if (dialled || lost != null) return;
        dialled = true;
        dialer.start();
    }

    private void notifyNow(Frame frame) {
        if (lost != null) return;
        dialer.notify(frame);
        dial();
    }

    private boolean keep(@Nullable RingFile file) {
        if (file != null && lost != null) file.close();
        if (file != null && lost == null) files.add(file);
        return lost == null;
    }

    private boolean readRing() {
        try {
            return ring != null && ring.poll(dispatcher);
        } catch (ProtocolViolation e) {
            drop(String.valueOf(e.getMessage()));
            return false;
        }
    }

    private boolean readSocket() {
        try {
            return socket != null && socket.read(socketDispatcher);
        } catch (IOException | ProtocolViolation e) {
            onHangUp(Endpoint.describe(e));
            return false;
        }
    }

    private void drainRing() {
        boolean more = true;
        while (more) more = readRing();
    }

    private void dispatch(Frame frame, MemorySegment payload, long offset) {
        switch (frame.kind) {
            case EAGER -> receiver.onEager(mailbox(frame.group), frame, payload, offset);
            case BODY -> receiver.onBody(frame, payload, offset);
            case MORE -> receiver.onMore(frame, payload, offset);
            case OFFER -> receiver.onOffer(mailbox(frame.group), frame);
            case ACCEPT -> sender.onAccept(frame.tag);
            case CREDIT -> sender.onCredit(frame.size);
            case QUESTION -> onQuestion(frame);
            case ANSWER -> {
                Mailbox asked = mailboxes.get(frame.group);
                if (asked != null) asked.questions.onAnswer(frame.tag, frame.signature, frame.size);
            }
            case DEPARTURE -> roster(frame).onDeparture(frame.tag, frame.size);
            case FAREWELL -> {
                byte[] note = payload.asSlice(offset, frame.length).toArray(JAVA_BYTE);
                onPeerGone(mailbox(frame.group), new Failure.Departed(ByteBuffer.wrap(note)));
            }
        }
    }

    private void onQuestion(Frame frame) {
        Mailbox mailbox = mailboxes.get(frame.group);
        if (mailbox != null && mailbox.closed) return;
        long answer = mailbox == null ? 0 : roster(frame).answer(mailbox.member, frame.tag);
        notifyNow(new Frame().set(Frame.Kind.ANSWER, 0, frame.group, frame.tag, answer, frame.signature));
    }

    private Roster roster(Frame frame) {
        Mailbox mailbox = mailboxes.get(frame.group);
        return mailbox == null || mailbox.roster == null ? Roster.UNOPENED : mailbox.roster;
    }

    private Mailbox mailbox(long group) {
        Mailbox mailbox = latest;
        if (mailbox == null || mailbox.group != group) {
            mailbox = mailboxes.computeIfAbsent(group, this::newMailbox);
            if (unopened > MAX_UNOPENED) throw new ProtocolViolation("to over " + MAX_UNOPENED + " unknown groups");
            latest = mailbox;
        }
        return mailbox;
    }

    private Mailbox newMailbox(long group) {
        var mailbox = new Mailbox(this, group);
        mailbox.peerGone = lost;
        unopened++;
        return mailbox;
    }

    private void onPeerGone(Mailbox mailbox, Failure why) {
        if (mailbox.peerGone != null) return;
        mailbox.peerGone = why;
        fail(mailbox, why);
        retire(mailbox);
        if (mailbox.roster != null && !mailbox.closed) mailbox.roster.onDeparture(mailbox.member, Long.MAX_VALUE);
    }

    private void fail(Mailbox mailbox, Failure why) {
        sender.fail(mailbox, why);
        receiver.fail(mailbox, why);
    }

    /** A mailbox is forgotten once both ends have left, since nothing more can come for it. */
    private void retire(Mailbox mailbox) {
        if (!mailbox.closed || mailbox.peerGone == null) return;
        mailboxes.remove(mailbox.group);
        latest = null;
    }

    /** Ends both lanes, so that a peer that is still there does not wait on a link that this end has given up. */
    private void drop(String reason) {
        if (lost != null) return;
        lose(new Failure.Lost(reason));
        hangUp.run();
        var _ = dialer.close();
    }

    private void lose(Failure why) {
        if (lost != null) return;
        lost = why;
        List.copyOf(mailboxes.values()).forEach(mailbox -> onPeerGone(mailbox, why));
        sender.use(null);
        ring = null;
        if (socket != null) socket.close();
        socket = null;
        files.forEach(RingFile::close);
        files.clear();
    }
}
