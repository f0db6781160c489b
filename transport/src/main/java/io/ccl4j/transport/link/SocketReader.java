package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.netty.buffer.ByteBuf;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/**
 * Reads frames from a TCP socket. Guarded by the link's lock. The event loop reads the socket too, but stops watching
 * it while one of the rank's threads is polling, since waking the loop would only make the two compete.
 */
final class SocketReader {
    private static final int SMALLEST = 1 << 10;
    private static final int LARGEST = 256 << 10;
    private static final Duration UNWATCHED = Duration.ofMillis(5);

    private final Frame frame = new Frame();
    private final LinkChannel channel;
    private final ByteBuf buffer;
    private volatile boolean polled;

    /** Takes over the bytes that arrived right after the handshake. */
    SocketReader(LinkChannel channel, ByteBuf early) {
        this.channel = channel;
        buffer = channel.alloc().directBuffer(SMALLEST).writeBytes(early);
    }

    /**
     * Reads once, hands over every frame that is whole, and tells whether there were any bytes.
     *
     * @throws IOException at the end of the connection
     */
    boolean read(FrameHandler handler) throws IOException {
        if (buffer.writableBytes() < buffer.capacity() / 2) buffer.discardReadBytes();
        int bytes = buffer.writeBytes(channel.socket(), buffer.writableBytes());
        if (bytes == 0 && buffer.isWritable() && buffer.readableBytes() < Frame.BYTES) return false;
        if (!buffer.isWritable() && buffer.capacity() < LARGEST)
            buffer.capacity(Math.min(4 * buffer.capacity(), LARGEST));
        MemorySegment memory = MemorySegment.ofBuffer(buffer.nioBuffer());
        int at = 0;
        while (memory.byteSize() - at >= Frame.BYTES) {
            frame.read(memory, at);
            if (memory.byteSize() - at < Frame.BYTES + frame.length) break;
            handler.onFrame(frame, memory, at + Frame.BYTES);
            at += Frame.BYTES + frame.length;
        }
        if (!buffer.skipBytes(at).isReadable()) buffer.clear();
        if (bytes < 0) throw new EOFException();
        return bytes > 0;
    }

    /** Notes that a rank's thread is reading. */
    void onPoll() {
        if (!polled) polled = true;
    }

    /** On the event loop: watches the connection unless a rank's thread has read since the last call of this method. */
    void watchUnlessPolled() {
        boolean busy = polled && channel.isOpen();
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
