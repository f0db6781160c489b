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
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A key-value server that speaks PyTorch's TCPStore protocol. Like PyTorch's, it trusts whoever can reach it. */
public final class StoreServer implements AutoCloseable {
    private static final long FLUSH_SECONDS = 2;

    private final EventLoop loop;
    private final List<Listener> listeners;
    private final ChannelGroup clients;
    private final List<InetSocketAddress> addresses;
    private final AtomicBoolean closed = new AtomicBoolean();

    private StoreServer(EventLoop loop, List<Listener> listeners, ChannelGroup clients) {
        this.loop = loop;
        this.listeners = listeners;
        this.clients = clients;
        this.addresses = listeners.stream().map(Listener::localAddress).toList();
        listeners.forEach(listener -> LocalServers.add(listener.localAddress(), listener));
    }

    /**
     * Starts a server on this address alone. Port 0 picks a free one.
     *
     * @param transferTimeout how long a client may take over sending one request, or reading one reply
     */
    public static StoreServer bind(InetSocketAddress address, Duration transferTimeout) throws IOException {
        if (address.isUnresolved()) throw new IOException(cannotHost(address) + ": unknown host");
        return bind(List.of(address.getAddress()), address.getPort(), transferTimeout);
    }

    /** Starts one server that listens on the same port of each of these addresses. */
    public static StoreServer bind(List<InetAddress> hosts, int port, Duration transferTimeout) throws IOException {
        NettySetup.apply();

        EventLoop loop;
        try {
            loop = EventLoops.start("ccl4j-store-server");
        } catch (IOException e) {
            throw ShortageException.orPlain(cannotHost(new InetSocketAddress(hosts.getFirst(), port)), e);
        }
        var clients = new DefaultChannelGroup(loop);
        var table = new Table();
        var quota = new Quota();
        var handshakes = new PendingHandshakes(
                transferTimeout.compareTo(PendingHandshakes.TIMEOUT) < 0 ? transferTimeout : PendingHandshakes.TIMEOUT);
        ServerBootstrap template = new ServerBootstrap()
                .group(loop)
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
                });
        List<Listener> listeners = new ArrayList<>();
        for (InetAddress host : hosts) {
            var address = new InetSocketAddress(
                    host,
                    listeners.isEmpty()
                            ? port
                            : listeners.getFirst().localAddress().getPort());
            ChannelFactory<Listener> sockets = () -> new Listener(host, NioSocketChannel::new, handshakes, _ -> {});
            ChannelFuture bound =
                    template.clone().channelFactory(sockets).bind(address).awaitUninterruptibly();
            if (!bound.isSuccess()) {
                EventLoops.stop(loop);
                throw ShortageException.orPlain(cannotHost(address), bound.cause());
            }
            listeners.add((Listener) bound.channel());
        }
        return new StoreServer(loop, listeners, clients);
    }

    private static String cannotHost(InetSocketAddress address) {
        NettySetup.apply();
        return "cannot host the store at " + NetUtil.toSocketAddressString(address);
    }

    /** Returns the first address that the server listens on, with its port. */
    public InetSocketAddress address() {
        return addresses.getFirst();
    }

    /** Stops the server. Replies already made are sent first, unless a client takes seconds to read them. */
    @Override
    public void close() {
        if (closed.getAndSet(true)) return;
        addresses.forEach(LocalServers::remove);
        listeners.forEach(listener -> listener.close().awaitUninterruptibly(FLUSH_SECONDS, TimeUnit.SECONDS));
        loop.execute(() -> clients.forEach(client -> {
            Session session = client.pipeline().get(Session.class);
            if (session != null) session.finish();
        }));
        clients.newCloseFuture().awaitUninterruptibly(FLUSH_SECONDS, TimeUnit.SECONDS);
        EventLoops.stop(loop);
    }
}
