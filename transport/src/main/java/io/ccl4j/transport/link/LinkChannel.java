package io.ccl4j.transport.link;

import io.ccl4j.transport.NettySetup;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A Netty channel whose socket the rank's own threads use too, which spares a message two changes of thread. */
final class LinkChannel extends NioSocketChannel {
    private @Nullable Runnable reader;

    LinkChannel() {
        config().setAllocator(NettySetup.heapAllocator());
    }

    LinkChannel(Channel parent, SocketChannel accepted) {
        super(parent, accepted);
        config().setAllocator(NettySetup.heapAllocator());
    }

    /** The handshake has found no ring, so tensors go through this socket. */
    void carryData() {
        config().setAllocator(NettySetup.pooledAllocator());
    }

    /** The socket is non-blocking, so an interrupt does not close it. */
    SocketChannel socket() {
        return javaChannel();
    }

    /** From now on the event loop reads nothing itself, and runs {@code onReadable} when there are bytes to read. */
    void delegateReading(Runnable onReadable) {
        reader = onReadable;
    }

    @Override
    protected int doReadBytes(ByteBuf buffer) throws Exception {
        if (reader == null) return super.doReadBytes(buffer);
        reader.run();
        return 0;
    }
}
