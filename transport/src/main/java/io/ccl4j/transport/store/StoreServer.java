package io.ccl4j.transport.store;

import io.ccl4j.transport.EventLoops;
import io.ccl4j.transport.Listener;
import io.ccl4j.transport.NettySetup;
import io.ccl4j.transport.PendingHandshakes;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A key-value server that speaks PyTorch's TCPStore protocol. Like PyTorch's, it trusts whoever can reach it. */
public final class StoreServer implements AutoCloseable {
    private static final long FLUSH_SECONDS = 2;

    private final EventLoop loop;
    private final Listener listener;
    private final ChannelGroup clients;
    private final InetSocketAddress address;
    private final AtomicBoolean closed = new AtomicBoolean();

    private StoreServer(EventLoop loop, Listener listener, ChannelGroup clients) {
        this.loop = loop;
        this.listener = listener;
        this.clients = clients;
        this.address = listener.localAddress();
        LocalServers.add(address, listener);
    }

    /**
     * Starts a server on this address alone. Port 0 picks a free one.
     *
     * @param transferTimeout how long a client may take over sending one request, or reading one reply
     */
    public static StoreServer bind(InetSocketAddress address, Duration transferTimeout) throws IOException {
        NettySetup.apply();
        String failure = "cannot host the store at " + NetUtil.toSocketAddressString(address);
        if (address.isUnresolved()) throw new IOException(failure + ": unknown host");

        EventLoop loop;
        try {
            loop = EventLoops.start("ccl4j-store-server");
        } catch (IOException e) {
            throw ShortageException.orPlain(failure, e);
        }
        var clients = new DefaultChannelGroup(loop);
        var table = new Table();
        var quota = new Quota();
        var handshakes = new PendingHandshakes(
                transferTimeout.compareTo(PendingHandshakes.TIMEOUT) < 0 ? transferTimeout : PendingHandshakes.TIMEOUT);
        ChannelFactory<Listener> sockets =
                () -> new Listener(address.getAddress(), NioSocketChannel::new, handshakes, _ -> {});
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channelFactory(sockets)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.ALLOCATOR, NettySetup.heapAllocator())
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel client) {
                        if (clients.size() >= Quota.MAX_CLIENTS) {
                            var _ = client.close();
                            return;
                        }
                        handshakes.add(client);
                        client.pipeline()
                                .addLast(
                                        new CommandDecoder(
                                                handshakes, quota, new TransferTimeout(client, transferTimeout)),
                                        new Session(client, table, new TransferTimeout(client, transferTimeout)));
                        clients.add(client);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            EventLoops.stop(loop);
            throw ShortageException.orPlain(failure, bound.cause());
        }
        return new StoreServer(loop, (Listener) bound.channel(), clients);
    }

    /** Returns the address and port that the server listens on. */
    public InetSocketAddress address() {
        return address;
    }

    /** Stops the server. Replies already made are sent first, unless a client takes seconds to read them. */
    @Override
    public void close() {
        if (closed.getAndSet(true)) return;
        LocalServers.remove(address);
        listener.close().awaitUninterruptibly(FLUSH_SECONDS, TimeUnit.SECONDS);
        loop.execute(() -> clients.forEach(client -> {
            Session session = client.pipeline().get(Session.class);
            if (session != null) session.finish();
        }));
        clients.newCloseFuture().awaitUninterruptibly(FLUSH_SECONDS, TimeUnit.SECONDS);
        EventLoops.stop(loop);
    }
}
