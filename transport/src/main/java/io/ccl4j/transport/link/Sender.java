package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The sending half of a link: turns requests into frames, in order. Guarded by the link's lock. */
final class Sender {
    /** The largest message that is sent without asking. */
    static final int EAGER_LIMIT = 256 << 10;

    /** The most that a receiver buffers for one link, counted by {@link #cost}. */
    static final long WINDOW = 4 << 20;

    /** Keeps one large message from holding up the other direction and other links. */
    private static final int FRAMES_PER_TURN = 8;

    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    /** How much has been written of what a request can write for now. */
    private enum Written {
        NONE,
        SOME,
        ALL
    }

    private final Frame frame = new Frame();
    private final ArrayDeque<Long> accepts = new ArrayDeque<>();
    private final ArrayDeque<Request> queue = new ArrayDeque<>();
    private final Map<Long, Request> offered = new HashMap<>();
    private final ArrayDeque<Request> unsecured = new ArrayDeque<>();
    private @Nullable Lane lane;
    private long credit = WINDOW;
    private long unsentCredit;
    private long offers;

    /** What an eager message costs its receiver to keep. */
    static long cost(long size) {
        return size + 128;
    }

    void use(@Nullable Lane newLane) {
        lane = newLane;
    }

    /** A message that fits one frame and has nothing ahead of it skips the queue. */
    void add(Request request) {
        Lane to = lane;
        if (to == null || !queue.isEmpty() || writeNext(to, request) != Written.ALL) queue.add(request);
    }

    /** Asks the peer for the body of one of its offers. */
    void accept(long offer) {
        accepts.add(offer);
    }

    /** Gives credit back to the peer. Grants add up in one frame, so they cannot pile up. */
    void grant(long bytes) {
        unsentCredit += bytes;
    }

    void onCredit(long bytes) {
        if (bytes > WINDOW - credit) throw new ProtocolViolation("credit that it did not owe");
        credit += bytes;
    }

    void onAccept(long offer) {
        Request request = offered.remove(offer);
        if (request != null) queue.add(request);
    }

    /** Writes what the lane has room for, and tells whether that was anything. */
    boolean pump() {
        Lane to = lane;
        if (to == null || isIdle()) return false;
        long before = to.taken();
        while (!accepts.isEmpty() && writeControl(to, Kind.ACCEPT, accepts.getFirst(), 0)) accepts.removeFirst();
        if (unsentCredit > 0 && writeControl(to, Kind.CREDIT, 0, unsentCredit)) unsentCredit = 0;
        for (int frames = 0; frames < FRAMES_PER_TURN && !queue.isEmpty(); frames++) {
            Written written = writeNext(to, queue.getFirst());
            if (written == Written.NONE) break;
            if (written == Written.ALL) queue.removeFirst();
        }
        settle();
        return to.taken() != before;
    }

    /** Whether {@link #pump()} has nothing to do. Without the lock, the answer may be late. */
    boolean isIdle() {
        return queue.isEmpty() && accepts.isEmpty() && unsentCredit == 0 && unsecured.isEmpty();
    }

    private boolean writeControl(Lane to, Kind kind, long tag, long size) {
        return to.offer(frame.set(kind, 0, 0, tag, size, 0), NOTHING, 0);
    }

    private Written writeNext(Lane to, Request request) {
        long size = request.size;
        Kind kind = nextKind(request);
        int length = kind == Kind.OFFER ? 0 : (int) Math.min(to.chunk(), size - request.position);
        long tag = kind == Kind.BODY ? request.offer : request.tag;
        frame.set(kind, length, request.mailbox().group, tag, size, request.signature());
        try {
            if (!to.offer(frame, request.memory(), request.cursor())) return Written.NONE;
        } catch (RuntimeException e) {
            request.fail(new Failure.Fault(e));
            return Written.ALL;
        }
        request.position += length;
        if (kind == Kind.EAGER) credit -= cost(size);
        if (kind == Kind.OFFER) {
            request.offer = ++offers;
            offered.put(request.offer, request);
            return Written.ALL;
        }
        if (request.position < size) return Written.SOME;
        request.lastFrame = to.taken();
        if (request.lastFrame <= to.secured()) request.succeed();
        else unsecured.add(request);
        return Written.ALL;
    }

    private Kind nextKind(Request request) {
        if (request.position > 0) return Kind.MORE;
        if (request.offer != 0) return Kind.BODY;
        return request.size <= EAGER_LIMIT && cost(request.size) <= credit ? Kind.EAGER : Kind.OFFER;
    }

    /** A send succeeds only once it would survive this process, since a program may exit right after it. */
    private void settle() {
        while (lane != null && !unsecured.isEmpty() && unsecured.getFirst().lastFrame <= lane.secured()) {
            unsecured.removeFirst().succeed();
        }
    }

    /** Fails the sends of one mailbox, or of all. */
    void fail(@Nullable Mailbox mailbox, Failure why) {
        settle();
        for (Collection<Request> requests : List.of(queue, offered.values(), unsecured)) {
            Link.failAll(requests, mailbox, why);
        }
    }
}
