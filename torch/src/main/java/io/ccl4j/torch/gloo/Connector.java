package io.ccl4j.torch.gloo;

import io.ccl4j.CclException;
import io.ccl4j.transport.Listener;
import io.ccl4j.transport.PendingHandshakes;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;

/** Makes the connections of one mesh: it listens on a port of its own, and calls the peers whose turn it is not. */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a connection to close.
final class Connector {
    private final Mesh mesh;
    private final EventLoop loop;
    private final ChannelGroup channels;
    private final PendingHandshakes handshakes;
    private final InetSocketAddress own;

    /** A caller that does not say who it is within {@code patience} is dropped. Gloo never calls twice. */
    Connector(Mesh mesh, EventLoop loop, InetAddress address, Duration patience) {
        this.mesh = mesh;
        this.loop = loop;
        channels = new DefaultChannelGroup(loop, true);
        handshakes = new PendingHandshakes(patience);
        ChannelFactory<Listener> sockets = () -> new Listener(address, GlooChannel::new, handshakes, _ -> {});
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channelFactory(sockets)
                .childHandler(new ChannelInitializer<GlooChannel>() {
                    @Override
                    protected void initChannel(GlooChannel caller) {
                        accept(caller);
                    }
                })
                .bind(address, 0)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new CclException(
                    "cannot listen on " + address.getHostAddress() + ": "
                            + bound.cause().getMessage(),
                    bound.cause());
        }
        channels.add(bound.channel());
        own = (InetSocketAddress) bound.channel().localAddress();
    }

    InetSocketAddress address() {
        return own;
    }

    /** Starts to call the peer, if that is this rank's part. The mesh learns how it went. */
    void introduce(int peer, Address address) {
        String where = NetUtil.toSocketAddressString(address.socket());
        if (address.socket().getAddress().getClass() != own.getAddress().getClass()) {
            throw new CclException(
                    "Gloo cannot mix IPv4 and IPv6, but rank " + peer + " listens on " + where + " and this rank on "
                            + NetUtil.toSocketAddressString(own) + ". Set GLOO_SOCKET_IFNAME on all ranks",
                    List.of(peer),
                    null);
        }
        if (!address.isCalledBy(own)) return;
        ChannelFactory<GlooChannel> sockets = GlooChannel::new;
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channelFactory(sockets)
                .disableResolver()
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
                .handler(new CloseOnFailure())
                .connect(address.socket());
        connecting.addListener(connected -> {
            if (connected.isSuccess()) greet(peer, (GlooChannel) connecting.channel(), address.sequence());
            else
                mesh.lose(
                        peer,
                        "cannot be called at " + where + ": "
                                + connected.cause().getMessage());
        });
        channels.add(connecting.channel());
    }

    private void greet(int peer, GlooChannel channel, long sequence) {
        channel.writeAndFlush(Unpooled.buffer(Long.BYTES).writeLongLE(sequence)).addListener(written -> {
            if (written.isSuccess() && mesh.attach(peer, channel.socket())) return;
            mesh.lose(peer, "has hung up on this rank's call, or another process has called in its name");
            channel.close();
        });
    }

    private void accept(GlooChannel caller) {
        channels.add(caller);
        handshakes.add(caller);
        caller.pipeline().addLast(new CloseOnFailure());
        caller.readSequence(peer -> {
            handshakes.remove(caller);
            if (!mesh.attach(peer, caller.socket())) caller.close();
        });
    }

    /** Starts to close all the sockets, which is the only way to tell a Gloo rank that this one has left. */
    void close() {
        channels.close();
    }

    private static final class CloseOnFailure extends ChannelInboundHandlerAdapter {
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }
}
