package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A lane over TCP. Frames go straight to the socket, and what that has no room for is left to the event loop. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class SocketLane implements Lane {
    /** With its header, a frame then fills one packet of the largest size and does not spill into a second. */
    private static final int CHUNK = Frame.MAX_PAYLOAD - 256;

    /** Below this, copying a payload behind its header costs less than a second buffer. */
    private static final int COPIED = 4 << 10;

    private final Wire wire;
    private final Runnable onRoom;

    /** The writes that the event loop has not finished. While there are any, a direct one would overtake them. */
    private int backlog;

    private long taken;
    private volatile long secured;

    /** {@code onRoom} runs on the event loop after it has written frames. */
    SocketLane(Wire wire, Runnable onRoom) {
        this.wire = wire;
        this.onRoom = onRoom;
    }

    @Override
    public int chunk() {
        return CHUNK;
    }

    @Override
    public synchronized boolean offer(Frame frame, MemorySegment payload, long offset) {
        if (backlog > 0) return false;
        MemorySegment body = payload.asSlice(offset, frame.length);
        int copied = frame.length < COPIED || !body.isNative() ? frame.length : 0;
        ByteBuf head = encode(frame, body, copied);
        try {
            if (copied == frame.length) write(head.nioBuffer());
            else write(head.nioBuffer(), body.asByteBuffer());
        } finally {
            head.release();
        }
        taken++;
        if (backlog == 0) secured = taken;
        return true;
    }

    /** Sends a frame that is no part of the lane's order and cannot be refused, and then runs {@code onSent}. */
    synchronized void post(Frame frame, MemorySegment payload, Runnable onSent) {
        defer(encode(frame, payload, frame.length), onSent);
    }

    @Override
    public long taken() {
        return taken;
    }

    @Override
    public long secured() {
        return secured;
    }

    private ByteBuf encode(Frame frame, MemorySegment payload, int copied) {
        int bytes = Frame.BYTES + copied;
        ByteBuf buffer = wire.alloc().directBuffer(bytes, bytes).writerIndex(bytes);
        try {
            MemorySegment memory = MemorySegment.ofBuffer(buffer.nioBuffer());
            frame.write(memory, 0);
            MemorySegment.copy(payload, 0, memory, Frame.BYTES, copied);
            return buffer;
        } catch (RuntimeException e) {
            buffer.release();
            throw e;
        }
    }

    private void write(ByteBuffer... parts) {
        try {
            wire.socket().write(parts);
        } catch (IOException broken) {
            // The event loop fails on the same bytes, and closes the connection.
        }
        if (!parts[parts.length - 1].hasRemaining()) return;
        ByteBuf rest = wire.alloc()
                .directBuffer(
                        Arrays.stream(parts).mapToInt(ByteBuffer::remaining).sum());
        try {
            for (ByteBuffer part : parts) rest.writeBytes(part);
        } catch (RuntimeException e) {
            // The payload was freed with part of its frame out, after which the peer can make sense of nothing.
            rest.release();
            backlog++;
            wire.close();
            throw e;
        }
        defer(rest, () -> {});
    }

    private void defer(ByteBuf bytes, Runnable onSent) {
        backlog++;
        // Always through the loop's queue: a write from the loop itself would overtake those of other threads.
        wire.eventLoop()
                .execute(() -> wire.writeAndFlush(bytes).addListener(written -> {
                    onSent.run();
                    if (!written.isSuccess()) return;
                    synchronized (this) {
                        if (--backlog == 0) secured = taken;
                    }
                    onRoom.run();
                }));
    }
}
