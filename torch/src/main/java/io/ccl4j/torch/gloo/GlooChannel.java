package io.ccl4j.torch.gloo;

import io.ccl4j.transport.NettySetup;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.function.LongConsumer;

/** A Netty channel that reads only the number with which a caller begins, and then leaves its socket to the mesh. */
final class GlooChannel extends NioSocketChannel {
    private final ByteBuffer sequence = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    private LongConsumer onSequence = _ -> {};

    GlooChannel() {
        configure();
    }

    GlooChannel(Channel parent, SocketChannel accepted) {
        super(parent, accepted);
        configure();
    }

    private void configure() {
        config().setAllocator(NettySetup.heapAllocator())
                .setTcpNoDelay(true)
                .setKeepAlive(true)
                .setAutoRead(false);
    }

    /** The socket does not block, so an interrupt does not close it. */
    SocketChannel socket() {
        return javaChannel();
    }

    /** The action runs on the event loop. */
    void readSequence(LongConsumer action) {
        onSequence = action;
        config().setAutoRead(true);
    }

    @Override
    protected int doReadBytes(ByteBuf unused) throws IOException {
        if (!sequence.hasRemaining()) return 0;
        if (socket().read(sequence) < 0) throw new EOFException();
        if (sequence.hasRemaining()) return 0;
        config().setAutoRead(false);
        onSequence.accept(sequence.getLong(0));
        return 0;
    }
}
