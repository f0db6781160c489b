package io.ccl4j.transport.link;

import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.transport.EventLoops;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Writes frames straight to a TCP socket. The part of a frame that finds no room is left to the event loop. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class SocketWriter implements FrameWriter {
    /** Below this size, copying a payload behind its header costs less than a second buffer. */
    private static final int COPY_LIMIT = 4 << 10;

    private static final MemorySegment WAKE = wakeFrame();

    private final ByteBuffer[] wake = {WAKE.asByteBuffer()};
    private final LinkChannel channel;
    private final Runnable onWritable;
    private final Consumer<Throwable> onShortage;
    private long written;

    /** Whether the event loop has yet to finish the latest frame. A direct write would overtake that frame. */
    private volatile boolean deferring;

    /** The callbacks run on the event loop, when it has finished a frame or has lacked the memory to. */
    SocketWriter(LinkChannel channel, Runnable onWritable, Consumer<Throwable> onShortage) {
        this.channel = channel;
        this.onWritable = onWritable;
        this.onShortage = onShortage;
    }

    private static MemorySegment wakeFrame() {
        MemorySegment memory = Arena.global().allocate(Frame.BYTES);
        Frame.of(Frame.Kind.WAKE, 0, 0, 0, 0).write(Frame.viewOf(memory), 0);
        return memory;
    }

    /**
     * Like {@link #tryWrite} of a WAKE frame. That follows a message which has been sent already and should not fail, so
     * it takes no heap unless the socket is full.
     */
    boolean tryWriteWake() {
        if (deferring) return false;
        wake[0].clear();
        write(wake);
        written++;
        return true;
    }

    @Override
    public int chunk(long size) {
        return Frame.MAX_PIECE;
    }

    @Override
    public boolean tryWrite(Frame frame, MemorySegment payload, long offset) {
        if (deferring) return false;
        MemorySegment body = payload.asSlice(offset, frame.length);
        int copied = frame.length < COPY_LIMIT || !body.isNative() ? frame.length : 0;
        int headBytes = Frame.BYTES + copied;
        ByteBuf head = channel.alloc().directBuffer(headBytes, headBytes).writerIndex(headBytes);
        try {
            MemorySegment memory = MemorySegment.ofBuffer(head.nioBuffer());
            frame.write(Frame.viewOf(memory), 0);
            BulkCopy.copy(body, 0, memory, Frame.BYTES, copied);
            if (copied == frame.length) write(head.nioBuffer());
            else write(head.nioBuffer(), body.asByteBuffer());
        } finally {
            head.release();
        }
        written++;
        return true;
    }

    @Override
    public long written() {
        return written;
    }

    @Override
    public long flushed() {
        return deferring ? written - 1 : written;
    }

    @Override
    public boolean hasUnreadFrames() {
        return false;
    }

    private void write(ByteBuffer... parts) {
        try {
            // A gathering write takes heap the first time that a thread makes one.
            if (parts.length == 1) channel.socket().write(parts[0]);
            else channel.socket().write(parts);
        } catch (IOException broken) {
            // The event loop fails on the same bytes, and closes the connection.
        }
        int remaining = 0;
        for (ByteBuffer part : parts) remaining += part.remaining();
        if (remaining == 0) return;
        // If anything below throws, this stays set: with part of a frame sent, the peer could not parse another.
        deferring = true;
        ByteBuf rest = channel.alloc().directBuffer(remaining);
        try {
            for (ByteBuffer part : parts) rest.writeBytes(part);
        } catch (RuntimeException payloadFreed) {
            rest.release();
            channel.close();
            throw payloadFreed;
        }
        // Even the event loop queues the write, so that the callbacks never run inside this call.
        if (!EventLoops.execute(channel.eventLoop(), () -> finishFrame(rest))) rest.release();
    }

    private void finishFrame(ByteBuf rest) {
        try {
            channel.writeAndFlush(rest).addListener(result -> {
                if (result.isSuccess()) {
                    deferring = false;
                    onWritable.run();
                } else if (LocalFailures.isShortage(result.cause())) {
                    onShortage.accept(result.cause());
                }
            });
        } catch (OutOfMemoryError e) {
            onShortage.accept(e);
        }
    }
}
