package io.ccl4j.transport.store;

import io.ccl4j.transport.Doorstep;
import io.ccl4j.transport.EventLoops;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.channels.spi.SelectorProvider;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A key-value server that speaks PyTorch's TCPStore protocol. Like PyTorch's, it trusts whoever can reach it. */
public final class StoreServer implements AutoCloseable {
    private static final long FLUSH_SECONDS = 2;

    private final EventLoopGroup loop;
    private final Channel listener;
    private final ChannelGroup clients;
    private final InetSocketAddress address;
    private final AtomicBoolean closed = new AtomicBoolean();

    private StoreServer(EventLoopGroup loop, Channel listener, ChannelGroup clients) {
        this.loop = loop;
        this.listener = listener;
        this.clients = clients;
        this.address = (InetSocketAddress) listener.localAddress();
    }

    /**
     * Starts a server on this address alone. Port 0 picks a free one.
     *
     * @param patience how long a client may take over sending one request, or reading one reply
     */
    public static StoreServer bind(InetSocketAddress address, Duration patience) throws IOException {
        String failure = "cannot host the store at " + NetUtil.toSocketAddressString(address) + ": ";
        if (address.isUnresolved()) throw new IOException(failure + "unknown host");

        // Java's default socket is dual-stack, and on it 0.0.0.0 would take in every IPv6 address too.
        var family =
                address.getAddress() instanceof Inet4Address ? SocketProtocolFamily.INET : SocketProtocolFamily.INET6;
        ChannelFactory<ServerChannel> sockets = () -> new NioServerSocketChannel(SelectorProvider.provider(), family);
        EventLoopGroup loop = EventLoops.start("ccl4j-store-server");
        var clients = new DefaultChannelGroup(loop.next());
        var table = new Table();
        var quota = new Quota();
        var doorstep = new Doorstep(patience.compareTo(Doorstep.PATIENCE) < 0 ? patience : Doorstep.PATIENCE);
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channelFactory(sockets)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel client) {
                        if (clients.size() >= Quota.MAX_CLIENTS) {
                            var _ = client.close();
                            return;
                        }
                        doorstep.arrive(client);
                        client.pipeline()
                                .addLast(
                                        new RequestDecoder(doorstep, quota, new Stall(client, patience)),
                                        new Session(client, table, new Stall(client, patience)));
                        clients.add(client);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            EventLoops.stop(loop);
            throw new IOException(failure + bound.cause().getMessage(), bound.cause());
        }
        return new StoreServer(loop, bound.channel(), clients);
    }

    /** Returns the address and port that the server listens on. */
    public InetSocketAddress address() {
        return address;
    }

    /** Stops the server. Replies already made are sent first, unless a client takes seconds to read them. */
    @Override
    public void close() {
        if (closed.getAndSet(true)) return;
        listener.close().awaitUninterruptibly(FLUSH_SECONDS, TimeUnit.SECONDS);
        loop.execute(() -> clients.forEach(client -> {
            Session session = client.pipeline().get(Session.class);
            if (session != null) session.finish();
        }));
        clients.newCloseFuture().awaitUninterruptibly(FLUSH_SECONDS, TimeUnit.SECONDS);
        EventLoops.stop(loop);
    }
}
