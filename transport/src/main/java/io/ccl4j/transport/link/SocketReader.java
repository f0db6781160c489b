package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.TimeUnit;

/**
 * The reading end of a connection, guarded by its link's lock. The event loop reads it, but stands back for as long as a
 * rank's thread does, since waking both would only have them compete.
 */
final class SocketReader {
    private static final int SMALLEST = 1 << 10;
    private static final int LARGEST = 256 << 10;
    private static final long STAND_BACK_MILLIS = 5;

    private final Frame frame = new Frame();
    private final Wire wire;
    private final ByteBuf buffer;
    private boolean closed;
    private volatile boolean polled;

    /** Takes over the bytes that have come behind the greeting. */
    SocketReader(Wire wire, ByteBuf early) {
        this.wire = wire;
        buffer = wire.alloc().directBuffer(SMALLEST).writeBytes(early);
    }

    /**
     * Reads once, hands over every frame that is whole, and tells whether there were any bytes.
     *
     * @throws IOException at the end of the connection
     */
    boolean read(FrameHandler handler) throws IOException {
        if (buffer.writableBytes() < buffer.capacity() / 2) buffer.discardReadBytes();
        int bytes = buffer.writeBytes(wire.socket(), buffer.writableBytes());
        if (bytes == 0 && buffer.isWritable() && buffer.readableBytes() < Frame.BYTES) return false;
        if (!buffer.isWritable() && buffer.capacity() < LARGEST)
            buffer.capacity(Math.min(4 * buffer.capacity(), LARGEST));
        MemorySegment memory = MemorySegment.ofBuffer(buffer.nioBuffer());
        int at = 0;
        while (memory.byteSize() - at >= Frame.BYTES) {
            frame.read(memory, at);
            if (memory.byteSize() - at < Frame.BYTES + frame.length) break;
            handler.onFrame(frame, memory, at + Frame.BYTES);
            if (closed) return true;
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

    /** On the event loop: watches the connection unless a rank's thread has read since the last time. */
    void standBackIfPolled() {
        boolean busy = polled && wire.isOpen();
        polled = false;
        wire.config().setAutoRead(!busy);
        if (!busy) return;
        var _ = wire.eventLoop().schedule(this::standBackIfPolled, STAND_BACK_MILLIS, TimeUnit.MILLISECONDS);
    }

    void close() {
        closed = true;
        buffer.release();
    }
}
