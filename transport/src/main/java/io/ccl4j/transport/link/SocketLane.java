package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/** A lane over TCP. */
final class SocketLane implements Lane {
    /** Bounds the bytes that wait in this process for a slow connection. */
    private static final long MAX_BACKLOG = 512 << 10;

    private final Channel channel;
    private final Runnable onRoom;
    private final AtomicLong backlog = new AtomicLong();
    private final AtomicLong secured = new AtomicLong();
    private long taken;

    /** {@code onRoom} runs on the event loop after frames have reached the kernel. */
    SocketLane(Channel channel, Runnable onRoom) {
        this.channel = channel;
        this.onRoom = onRoom;
    }

    static ByteBuf encode(Channel channel, Frame frame, MemorySegment payload, long offset) {
        int bytes = Frame.BYTES + frame.length();
        ByteBuf buffer = channel.alloc().directBuffer(bytes, bytes).writerIndex(bytes);
        try {
            MemorySegment memory = MemorySegment.ofBuffer(buffer.nioBuffer());
            frame.write(memory, 0);
            MemorySegment.copy(payload, offset, memory, Frame.BYTES, frame.length());
            return buffer;
        } catch (RuntimeException e) {
            buffer.release();
            throw e;
        }
    }

    @Override
    public int chunk() {
        return Frame.MAX_PAYLOAD;
    }

    @Override
    public boolean offer(Frame frame, MemorySegment payload, long offset) {
        if (backlog.get() >= MAX_BACKLOG || !channel.isActive()) return false;
        ByteBuf buffer = encode(channel, frame, payload, offset);
        int bytes = buffer.readableBytes();
        backlog.addAndGet(bytes);
        taken++;
        // Always through the loop's queue: a direct write from the loop would overtake other threads' frames.
        channel.eventLoop()
                .execute(() -> channel.writeAndFlush(buffer).addListener(written -> {
                    if (!written.isSuccess()) return;
                    backlog.addAndGet(-bytes);
                    secured.incrementAndGet();
                    onRoom.run();
                }));
        return true;
    }

    @Override
    public long taken() {
        return taken;
    }

    @Override
    public long secured() {
        return secured.get();
    }
}
