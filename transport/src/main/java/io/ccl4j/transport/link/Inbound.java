package io.ccl4j.transport.link;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads the frames that a peer writes, from its ring and its socket, in order. Guarded by the link's lock. */
final class Inbound {
    private final FrameHandler handler;
    private final Receiver receiver;
    private final Doorbell doorbell;
    private final FrameHandler socketHandler = this::onSocketFrame;
    private boolean accepted;
    private @Nullable RingFile file;
    private Ring.@Nullable Reader ring;
    private @Nullable SocketReader socket;
    private Consumer<@Nullable String> hangUp = _ -> {};

    Inbound(FrameHandler handler, Receiver receiver, Doorbell doorbell) {
        this.handler = handler;
        this.receiver = receiver;
        this.doorbell = doorbell;
    }

    /** Whether the peer has ever connected. */
    boolean wasAccepted() {
        return accepted;
    }

    void accept(@Nullable RingFile ringFile, Consumer<@Nullable String> closeConnection) {
        accepted = true;
        hangUp = closeConnection;
        file = ringFile;
        if (ringFile != null) ring = new Ring.Reader(ringFile.memory());
        doorbell.onTraffic();
    }

    void use(SocketReader reader) {
        socket = reader;
    }

    /** Whether a poll would find nothing to read. Any thread may ask, without the lock, and the answer may be stale. */
    boolean looksEmpty() {
        Ring.Reader reader = ring;
        return reader == null ? socket == null : reader.looksEmpty();
    }

    /** Handles the ring's next frame, and tells whether there was one. */
    boolean readRing() {
        if (ring == null || !ring.poll(handler)) return false;
        doorbell.onTraffic();
        return true;
    }

    /** Leaves the next frame to the event loop. Returns false if the link has to be polled for it after all. */
    boolean leaveToEventLoop() {
        if (ring != null) return ring.askToBeWoken();
        return socket == null || socket.watchForNextBytes();
    }

    /** Whether the ring has handed over this many frames. Any thread may ask, and a no may be stale. */
    boolean hasRead(long frames) {
        Ring.Reader reader = ring;
        return reader == null || reader.read() >= frames;
    }

    /** Handles every frame that is in the ring now. It stops there even if the peer goes on writing. */
    void drainRing() {
        int frames = 0;
        while (frames < Ring.SLOTS && readRing()) frames++;
    }

    /** Reads the socket for a polling thread, unless messages come through a ring. Tells whether there were bytes. */
    boolean pollSocket() throws IOException {
        if (ring != null || socket == null) return false;
        socket.onPoll();
        return readSocketOnce();
    }

    /** Reads until the socket is empty, but at most {@code limit} times. */
    void readSocket(int limit) throws IOException {
        int reads = 0;
        while (reads < limit && readSocketOnce()) reads++;
    }

    private boolean readSocketOnce() throws IOException {
        if (socket == null || !socket.read(socketHandler, receiver)) return false;
        doorbell.onTraffic();
        return true;
    }

    /** Stops reading and closes the connection, after sending the peer the report if there is one. */
    void close(@Nullable String report) {
        SocketReader reader = socket;
        ring = null;
        socket = null;
        if (reader != null) reader.close();
        hangUp.accept(report);
    }

    void unmap() {
        if (file != null) file.close();
    }

    /** A frame on the socket comes after all the frames that the peer had put in the ring before it. */
    private void onSocketFrame(Frame frame, MemorySegment payload, long offset) {
        drainRing();
        handler.onFrame(frame, payload, offset);
    }
}
