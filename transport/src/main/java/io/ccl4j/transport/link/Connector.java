package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Opens and closes a link's outgoing connection. Its state belongs to the event loop. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class Connector {
    /** After the outgoing connection has ended, how long the incoming one has to deliver a LEAVE that says why. */
    private static final Duration GRACE = Duration.ofSeconds(1);

    private static final long LONGEST_RETRY_MILLIS = 500;

    private final Endpoint endpoint;
    private final int peer;
    private final Link link;
    private final CompletableFuture<@Nullable Void> closed = new CompletableFuture<>();
    private @Nullable LinkChannel connected;
    private boolean started;
    private boolean closing;
    private long retryMillis = 1;

    Connector(Endpoint endpoint, int peer, Link link) {
        this.endpoint = endpoint;
        this.peer = peer;
        this.link = link;
    }

    /** Any thread may call. */
    void start() {
        EventLoops.execute(endpoint.loop(), this::connect);
    }

    /** Closes the connection once the link's control frames have been sent. Any thread may call. */
    CompletableFuture<?> close() {
        boolean queued = EventLoops.execute(endpoint.loop(), () -> {
            closing = true;
            if (!started) closed.complete(null);
            closeIfFlushed();
        });
        if (!queued) closed.complete(null);
        return closed;
    }

    private void connect() {
        started = true;
        try {
            InetSocketAddress address = endpoint.peer(peer).address();
            var handshake = new ClientHandshake(endpoint, peer, this);
            // Made here, since Netty would report a failure to make it on a thread other than the event loop.
            var channel = new LinkChannel();
            boolean isRemote = endpoint.liveness.isRemote(peer);
            if (isRemote) endpoint.keepalive().apply(channel);
            new Bootstrap()
                    .group(endpoint.loop())
                    .channelFactory((ChannelFactory<LinkChannel>) () -> channel)
                    .disableResolver()
                    .option(ChannelOption.TCP_NODELAY, true)
                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
                    .handler(handshake)
                    .connect(address)
                    .addListener(result -> {
                        if (!result.isSuccess()) onConnectFailure(address, result.cause());
                    });
            if (isRemote) endpoint.keepalive().limitConnecting(channel, () -> giveUp(channel, address));
        } catch (Throwable e) {
            abort(e);
        }
    }

    private void giveUp(LinkChannel channel, InetSocketAddress address) {
        onClosed("it cannot be reached at " + NetUtil.toSocketAddressString(address) + " (no answer in "
                + endpoint.keepalive().seconds() + " s); its host is down or cut off, or a firewall drops the call");
        channel.close();
    }

    private void onConnectFailure(InetSocketAddress address, Throwable cause) {
        if (closed.isDone()) return;
        if (LocalFailures.isShortage(cause)) {
            abort(cause);
            return;
        }
        onClosed("it cannot be reached at " + NetUtil.toSocketAddressString(address) + " (" + cause.getMessage()
                + (Keepalive.isSilence(cause)
                        ? "); its host is down or cut off"
                        : "); it has probably closed its group or exited"));
    }

    /** Both ends have proved themselves. With a {@code ring}, messages go through that. */
    void onAuthenticated(LinkChannel channel, @Nullable RingFile ring) {
        connected = channel;
        if (ring == null) channel.carryData();
        link.events.onConnected(new SocketWriter(channel, this::onWritable, this::abort), ring);
        closeIfFlushed();
    }

    /**
     * The peer has closed the connection in mid-handshake, as it does when either end has paused for long. Connecting
     * again is safe, since a dead peer refuses the connection.
     */
    void onHandshakeInterrupted() {
        if (closing) {
            onClosed(Endpoint.HUNG_UP);
            return;
        }
        EventLoops.schedule(endpoint.loop(), Duration.ofMillis(retryMillis), this::connect);
        retryMillis = Math.min(2 * retryMillis, LONGEST_RETRY_MILLIS);
    }

    void onClosed(String reason) {
        if (!closing && link.events.onOutboundClosed(reason)) {
            EventLoops.schedule(endpoint.loop(), GRACE, () -> link.events.onUnreachable(reason));
        }
        closed.complete(null);
    }

    /** The connection has failed because of this process, not the peer. */
    void abort(Throwable cause) {
        link.events.abort(cause);
        closed.complete(null);
    }

    private void onWritable() {
        link.events.onWritable();
        closeIfFlushed();
    }

    private void closeIfFlushed() {
        LinkChannel channel = connected;
        if (!closing || channel == null || !link.hasSentControlFrames()) return;
        // Through the loop's queue, so that it follows the rest of a frame that the socket had no room for.
        EventLoops.execute(
                endpoint.loop(),
                () -> channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE));
    }
}
