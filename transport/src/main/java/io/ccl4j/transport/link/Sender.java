package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The sending half of a link, which turns requests into frames, in order. Guarded by the link's lock. */
final class Sender {
    /** The largest message that is sent before its receive has been posted. */
    static final int EAGER_LIMIT = 256 << 10;

    /** The most that a receiver buffers for one link, counted by {@link #cost}. */
    static final long WINDOW = 4 << 20;

    /** Keeps one large message from holding up the other direction and other links. */
    private static final int FRAMES_PER_TURN = 8;

    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    /** How much was written of the frames that a request can write for now. */
    private enum Written {
        NONE,
        SOME,
        ALL
    }

    final MappedSends mappedSends;
    final MappedReceives mappedReceives;
    private final LinkMapping mapping;
    private final Frame frame = new Frame();
    private final ArrayDeque<Mailbox> joins = new ArrayDeque<>();
    private final ArrayDeque<Long> accepts = new ArrayDeque<>();

    /** The sends that have a frame to write. */
    private final ArrayDeque<Request> queue = new ArrayDeque<>();

    /** The sends above the eager limit that wait for their offer to be accepted, by the offer's number. */
    private final Map<Long, Request> largeOffers = new HashMap<>();

    /** The sends that were offered for lack of credit, or were lent in vain. Each waits for an ACCEPT or for credit. */
    private final SequencedMap<Long, Request> smallOffers = new LinkedHashMap<>();

    /** The requests whose last frame the writer has taken but not flushed. */
    private final ArrayDeque<Request> unflushed = new ArrayDeque<>();

    private @Nullable FrameWriter writer;
    private long credit = WINDOW;
    private long unsentCredit;
    private long offers;
    private long lastJoinFrame;

    /** Cleared by whatever gives {@link #flush()} work, so that a small message has one field to test. */
    private boolean idle = true;

    Sender(LinkMapping mapping) {
        this.mapping = mapping;
        mappedSends = new MappedSends(this, mapping);
        mappedReceives = new MappedReceives(this, mapping);
    }

    /** What an eager message costs its receiver to keep. */
    static long cost(long size) {
        return size + 128;
    }

    void use(@Nullable FrameWriter newWriter) {
        writer = newWriter;
    }

    /** A message that fits one frame and has nothing ahead of it skips the queue. */
    void add(Request send) {
        FrameWriter to = writer;
        boolean first = idle || (queue.isEmpty() && joins.isEmpty());
        if (to != null && first && write(to, send, nextKind(send)) == Written.ALL) return;
        queue.add(send);
        idle = false;
    }

    /** Writes a message of one frame now, if nothing is ahead of it and it needs no flush. Tells whether it has. */
    boolean trySendNow(long group, long tag, long signature, MemorySegment message, int size) {
        if (!(writer instanceof Ring.Writer ring) || !idle || cost(size) > credit) return false;
        try {
            if (!ring.tryWrite(frame.set(Kind.EAGER, size, group, tag, size, signature), message, 0)) return false;
        } catch (RuntimeException unusableMemory) {
            // A request will meet the same fault, and can report it.
            return false;
        }
        credit -= cost(size);
        return true;
    }

    /** Writes a frame without payload now, unless others are waiting. Tells whether it has. */
    boolean tryWriteHeader(Kind kind, long group, long tag, long size) {
        return idle && writer != null && writeHeader(writer, kind, group, tag, size);
    }

    /** Writes a JOIN frame for a mailbox, ahead of any of its messages. */
    void join(Mailbox mailbox) {
        joins.add(mailbox);
        idle = false;
    }

    /** Asks the peer for the body of one of its offers. */
    void accept(long offer) {
        accepts.add(offer);
        idle = false;
    }

    /** Gives credit back to the peer. Grants add up in one frame, so they cannot pile up. */
    void grant(long bytes) {
        unsentCredit += bytes;
        idle = false;
    }

    /** Says that a mapped send or receive has work for {@link #flush()}. */
    void wake() {
        idle = false;
    }

    /** A small send was not claimed in time, and goes on as if it had been offered for lack of credit. */
    void onWithdrawn(Request send) {
        smallOffers.put(send.offer, send);
    }

    void onCredit(long bytes) {
        if (bytes > WINDOW - credit) throw new ProtocolViolation("credit that it did not owe");
        credit += bytes;
    }

    void onAccept(long offer) {
        Request send = largeOffers.remove(offer);
        if (send == null) send = smallOffers.remove(offer);
        if (send == null) send = mappedSends.onAccept(offer);
        if (send == null) return;
        if (send.isBodiless) {
            send.succeed();
            return;
        }
        queue.add(send);
        idle = false;
    }

    /** Removes sends from the queue if it holds them all, and tells whether it has. */
    boolean dequeue(List<? extends Request> sends) {
        Set<Request> all = Set.copyOf(sends);
        return queue.stream().filter(all::contains).count() == all.size() && queue.removeAll(all);
    }

    /** From now on, the body of this offer is sent only if the receiver asks for it. */
    void holdBack(long offer) {
        Request small = smallOffers.remove(offer);
        if (small != null) largeOffers.put(offer, small);
        mappedSends.holdBack(offer);
    }

    /** Removes and returns a send that has been {@linkplain #holdBack held back}, or null if it has ended. */
    @Nullable
    Request takeOffered(long offer) {
        Request send = largeOffers.remove(offer);
        return send != null ? send : mappedSends.take(offer);
    }

    /** Whether a send is small enough to be eager, but the credit does not cover it. */
    boolean lacksCreditFor(Request send) {
        return cost(send.size) > credit && isSmall(send);
    }

    private static boolean isSmall(Request send) {
        return send.size <= EAGER_LIMIT && !send.isBodiless;
    }

    /** Whether {@link #flush()} has nothing to do. Without the lock, the answer may be stale. */
    boolean isIdle() {
        return idle;
    }

    /** Whether the link is connected, and any send or frame is still waiting. */
    boolean hasUnfinishedWork() {
        return writer != null && !(idle && largeOffers.isEmpty() && mappedSends.isEmpty());
    }

    /** How many frames have been written. Without the lock, the count covers at least this thread's own. */
    long written() {
        FrameWriter to = writer;
        return to == null ? 0 : to.written();
    }

    /** How many frames have been written and chunks copied. */
    long progress() {
        return written() + mapping.copies();
    }

    /** The value of {@link #written()} just after the latest JOIN frame. */
    long lastJoinFrame() {
        return lastJoinFrame;
    }

    /** Whether frames lie in a ring that the peer has not read. */
    boolean hasUnreadFrames() {
        return writer != null && writer.hasUnreadFrames();
    }

    /** Writes what there is room for, copies a chunk of a mapped message, and tells whether that was anything. */
    boolean flush() {
        FrameWriter to = writer;
        if (to == null || idle) return false;
        long before = progress();
        if (writeHeaders(to)) {
            int frames = 0;
            while (frames < FRAMES_PER_TURN && (queue.isEmpty() ? writeSmallOffer(to) : writeQueued(to))) frames++;
        }
        // In an exchange each side pulls first, and so the pushes mostly turn out to be needless.
        mappedSends.advance(to, !mappedReceives.advance(to));
        completeFlushed();
        idle = joins.isEmpty()
                && accepts.isEmpty()
                && unsentCredit == 0
                && queue.isEmpty()
                && smallOffers.isEmpty()
                && unflushed.isEmpty()
                && mappedSends.isIdle()
                && mappedReceives.isIdle();
        return progress() != before;
    }

    /** Fails the sends of one mailbox, or with null those of all. */
    void fail(@Nullable Mailbox mailbox, Failure why) {
        completeFlushed();
        joins.removeIf(joining -> mailbox == null || joining == mailbox);
        Request.failAll(queue, mailbox, why);
        Request.failAll(largeOffers.values(), mailbox, why);
        Request.failAll(smallOffers.values(), mailbox, why);
        Request.failAll(unflushed, mailbox, why);
        mappedSends.fail(mailbox, why);
    }

    /** Writes the frames that belong to no send, and tells whether there was room for them all. */
    private boolean writeHeaders(FrameWriter to) {
        for (; !joins.isEmpty(); joins.removeFirst()) {
            Mailbox mailbox = joins.getFirst();
            if (!writeHeader(to, Kind.JOIN, mailbox.group, 0, mailbox.establishedFlag())) return false;
            lastJoinFrame = to.written();
        }
        for (; !accepts.isEmpty(); accepts.removeFirst()) {
            if (!writeHeader(to, Kind.ACCEPT, 0, accepts.getFirst(), 0)) return false;
        }
        if (unsentCredit > 0 && writeHeader(to, Kind.CREDIT, 0, 0, unsentCredit)) unsentCredit = 0;
        return unsentCredit == 0;
    }

    boolean writeHeader(FrameWriter to, Kind kind, long group, long tag, long size) {
        return to.tryWrite(frame.set(kind, 0, group, tag, size, 0), NOTHING, 0);
    }

    private boolean writeQueued(FrameWriter to) {
        Request send = queue.getFirst();
        Written written = write(to, send, nextKind(send));
        if (written == Written.ALL) queue.removeFirst();
        return written != Written.NONE;
    }

    /** Starts the body of the oldest small offer, if credit has come for it. The queue must be empty. */
    private boolean writeSmallOffer(FrameWriter to) {
        if (smallOffers.isEmpty()) return false;
        Request send = smallOffers.firstEntry().getValue();
        Written written = cost(send.size) > credit ? Written.NONE : write(to, send, Kind.EAGER_BODY);
        if (written == Written.NONE) return false;
        smallOffers.pollFirstEntry();
        if (written == Written.SOME) queue.add(send);
        return true;
    }

    private Kind nextKind(Request send) {
        if (send.position > 0) return Kind.MORE;
        if (send.offer != 0) return Kind.BODY;
        return isSmall(send) && cost(send.size) <= credit ? Kind.EAGER : Kind.OFFER;
    }

    /** Writes one frame of a send. After {@link Written#ALL} the send may be done, and must not be touched. */
    private Written write(FrameWriter to, Request send, Kind kind) {
        long size = send.size;
        if (size >= MappedMemory.SMALLEST_LOAN && tryLend(to, send, kind)) return Written.ALL;
        int length = kind == Kind.OFFER ? 0 : (int) Math.min(to.chunk(size), size - send.position);
        long tag = send.offer == 0 ? send.tag : send.offer;
        frame.set(kind, length, send.mailbox().group, tag, size, send.signature());
        try {
            if (!to.tryWrite(frame, send.isBodiless ? NOTHING : send.memory(), send.cursor())) return Written.NONE;
        } catch (RuntimeException e) {
            send.fail(new Failure.Fault(e));
            return Written.ALL;
        }
        if (kind == Kind.OFFER) return onOffered(send);
        if (kind == Kind.EAGER || kind == Kind.EAGER_BODY) credit -= cost(size);
        send.position += length;
        if (send.position < size) return Written.SOME;
        succeedOnceFlushed(to, send);
        return Written.ALL;
    }

    private boolean tryLend(FrameWriter to, Request send, Kind kind) {
        if (send.isBodiless || (kind != Kind.EAGER && kind != Kind.OFFER) || !mappedSends.tryOffer(to, send))
            return false;
        send.offer = ++offers;
        idle = false;
        return true;
    }

    private Written onOffered(Request send) {
        send.offer = ++offers;
        (isSmall(send) ? smallOffers : largeOffers).put(send.offer, send);
        idle = false;
        return Written.ALL;
    }

    /** A request succeeds only once its frames would survive this process, since a program may exit right after it. */
    void succeedOnceFlushed(FrameWriter to, Request request) {
        request.lastFrame = to.written();
        if (request.lastFrame <= to.flushed()) {
            request.succeed();
        } else {
            unflushed.add(request);
            idle = false;
        }
    }

    private void completeFlushed() {
        while (writer != null && !unflushed.isEmpty() && unflushed.getFirst().lastFrame <= writer.flushed()) {
            unflushed.removeFirst().succeed();
        }
    }
}
