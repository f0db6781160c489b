package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A Netty connection whose socket the ranks' own threads use too, which spares a message two changes of thread. */
final class Wire extends NioSocketChannel {
    /** Accepts connections as wires. */
    static final class Listener extends NioServerSocketChannel {
        @Override
        protected int doReadMessages(List<Object> accepted) throws IOException {
            SocketChannel socket = javaChannel().accept();
            if (socket == null) return 0;
            accepted.add(new Wire(this, socket));
            return 1;
        }
    }

    private @Nullable Runnable reader;

    Wire() {}

    private Wire(Channel parent, SocketChannel socket) {
        super(parent, socket);
    }

    /** It never blocks, so an interrupt does not close it. */
    SocketChannel socket() {
        return javaChannel();
    }

    /** From now on the event loop reads nothing itself, and runs this when there is something to read. */
    void leaveReadingTo(Runnable onReadable) {
        reader = onReadable;
    }

    @Override
    protected int doReadBytes(ByteBuf buffer) throws Exception {
        if (reader == null) return super.doReadBytes(buffer);
        reader.run();
        return 0;
    }
}
