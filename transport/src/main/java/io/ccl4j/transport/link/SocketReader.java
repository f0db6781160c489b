package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.netty.buffer.ByteBuf;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;

/**
 * Reads frames from a TCP socket. Guarded by the link's lock. The event loop reads the socket too, but stops watching
 * it while one of the rank's threads is polling, since waking the loop would only make the two compete.
 *
 * <p>A frame with a piece of a message need not arrive whole. Its first bytes are handed over as a shorter frame, and
 * the rest as MORE frames, or else the kernel copies them straight into the receive that waits for them.
 */
final class SocketReader {
    private static final int SMALLEST = 1 << 10;
    private static final int LARGEST = 2 * Frame.MAX_PAYLOAD;
    private static final Duration UNWATCHED = Duration.ofMillis(5);

    private final Frame frame = new Frame();
    private final LinkChannel channel;
    private final ByteBuf buffer;
    private volatile boolean polled;

    /** Whether a sleeping thread relies on the event loop for the next bytes. */
    private volatile boolean mustWatch;

    // Two views of the buffer, which spare each read the cost of making them.
    private ByteBuffer view;
    private MemorySegment memory;

    /** The bytes at the start of the buffer that have not been handed over. */
    private int filled;

    /** How much of the latest frame's payload has yet to arrive. Unless this is 0, the buffer is empty. */
    private int missing;

    /** Whether the latest read went into a receive. The next frame probably can too, so little of it is buffered. */
    private boolean wasInPlace;

    /** Takes over the bytes that arrived right after the handshake. */
    SocketReader(LinkChannel channel, ByteBuf early) {
        this.channel = channel;
        filled = early.readableBytes();
        buffer = channel.alloc().directBuffer(SMALLEST + filled).writeBytes(early);
        view = buffer.nioBuffer(0, buffer.capacity()).order(ByteOrder.nativeOrder());
        memory = MemorySegment.ofBuffer(view);
    }

    /**
     * Reads once, hands over what has arrived, and tells whether there were any bytes.
     *
     * @throws IOException at the end of the connection
     */
    boolean read(FrameHandler handler, Receiver receiver) throws IOException {
        int bytes = missing == 0 ? Receiver.NOT_IN_PLACE : receiver.readInPlace(channel.socket(), missing);
        if (bytes == Receiver.NOT_IN_PLACE) {
            bytes = readIntoBuffer();
            if (bytes > 0 || filled >= Frame.BYTES) handOver(handler);
        } else if (bytes > 0) {
            missing -= bytes;
            wasInPlace = true;
        }
        if (bytes < 0) throw new EOFException();
        if (bytes > 0 && mustWatch) mustWatch = false;
        return bytes > 0;
    }

    private int readIntoBuffer() throws IOException {
        int limit = wasInPlace ? Math.min(filled + SMALLEST, view.capacity()) : view.capacity();
        int bytes = channel.socket().read(view.limit(limit).position(filled));
        if (bytes <= 0) return bytes;
        wasInPlace = false;
        filled += bytes;
        if (filled == view.capacity() && filled < LARGEST) grow();
        return bytes;
    }

    private void grow() {
        buffer.writerIndex(filled).capacity(Math.min(4 * filled, LARGEST));
        view = buffer.nioBuffer(0, buffer.capacity()).order(ByteOrder.nativeOrder());
        memory = MemorySegment.ofBuffer(view);
    }

    private void handOver(FrameHandler handler) {
        int at = Math.min(missing, filled);
        if (at > 0) {
            missing -= at;
            handler.onFrame(frame.set(Frame.Kind.MORE, at, 0, 0, 0, 0), memory, 0);
        }
        while (filled - at >= Frame.BYTES) {
            int arrived = filled - at - Frame.BYTES;
            if (frame.read(view, at).length > arrived) {
                if (!frame.carriesMessage()) break;
                missing = frame.length - arrived;
                frame.length = arrived;
            }
            handler.onFrame(frame, memory, at + Frame.BYTES);
            at += Frame.BYTES + frame.length;
        }
        filled -= at;
        if (filled > 0 && at > 0) MemorySegment.copy(memory, at, memory, 0, filled);
    }

    /** Notes that a rank's thread is reading. */
    void onPoll() {
        if (!polled) polled = true;
    }

    /**
     * Has the event loop watch the connection until bytes come, even if a thread polls it now and then. Returns false if
     * the loop cannot be asked.
     */
    boolean watchForNextBytes() {
        mustWatch = true;
        try {
            return EventLoops.execute(channel.eventLoop(), this::watchUnlessPolled);
        } catch (OutOfMemoryError noTask) {
            return false;
        }
    }

    /** On the event loop: watches the connection unless a rank's thread has read since the last call of this method. */
    void watchUnlessPolled() {
        boolean busy = polled && !mustWatch && channel.isOpen();
        polled = false;
        try {
            if (busy) EventLoops.schedule(channel.eventLoop(), UNWATCHED, this::watchUnlessPolled);
        } catch (OutOfMemoryError noTimer) {
            busy = false;
        }
        channel.config().setAutoRead(!busy);
    }

    void close() {
        buffer.release();
    }
}
