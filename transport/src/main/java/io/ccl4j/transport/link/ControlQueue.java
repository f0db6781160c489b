package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The control frames that wait for the outgoing socket. They use the socket even where there is a ring, because the
 * peer's event loop reads the socket whatever the peer's own threads are doing. Guarded by the link's lock.
 */
final class ControlQueue {
    /** How many frames may wait for a peer that does not read before {@link #offer} refuses more. */
    static final int CAPACITY = 16_384;

    private static final byte[] NO_PAYLOAD = {};

    private record Entry(Frame frame, MemorySegment payload) {}

    private final ArrayDeque<Entry> waiting = new ArrayDeque<>();
    private @Nullable SocketWriter socket;
    private boolean closed;

    void use(SocketWriter writer) {
        socket = writer;
    }

    /** Writes a frame now, or as soon as the socket is connected and has room. */
    void send(Frame frame, byte[] payload) {
        if (closed) return;
        frame.length = payload.length;
        waiting.add(new Entry(frame, MemorySegment.ofArray(payload)));
        flush();
    }

    /** Like {@link #send}, but drops the frame and returns false when the queue is full. */
    boolean offer(Frame frame, byte[] payload) {
        if (waiting.size() >= CAPACITY) return false;
        send(frame, payload);
        return true;
    }

    boolean offer(Frame frame) {
        return offer(frame, NO_PAYLOAD);
    }

    /** Has the peer's event loop drain the ring. Any frame on the socket does that, so one that is waiting is enough. */
    void wakePeer() {
        if (!waiting.isEmpty() || (socket != null && socket.tryWriteWake())) return;
        send(Frame.of(Frame.Kind.WAKE, 0, 0, 0, 0), NO_PAYLOAD);
    }

    void flush() {
        while (socket != null && !waiting.isEmpty()) {
            Entry next = waiting.getFirst();
            if (!socket.tryWrite(next.frame(), next.payload(), 0)) return;
            waiting.removeFirst();
        }
    }

    boolean isEmpty() {
        return waiting.isEmpty();
    }

    void close() {
        closed = true;
        socket = null;
        waiting.clear();
    }
}
