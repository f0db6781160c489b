package io.ccl4j.transport.link;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Opens the lane to one peer and looks after its connection. Its state belongs to the event loop. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class Dialer extends SimpleChannelInboundHandler<ByteBuf> {
    /** How long the peer's lane gets to explain why ours has ended. */
    private static final long GRACE_MILLIS = 1000;

    private record Notice(Frame frame, MemorySegment note) {}

    private final Endpoint endpoint;
    private final int peer;
    private final Link link;
    private final Queue<Notice> notices = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
    private @Nullable RingFile proposed;
    private @Nullable Channel established;
    private boolean started;
    private boolean closing;
    private String reason = Endpoint.HUNG_UP;

    Dialer(Endpoint endpoint, int peer, Link link) {
        this.endpoint = endpoint;
        this.peer = peer;
        this.link = link;
    }

    void start() {
        endpoint.loop().execute(this::connect);
    }

    /** Sends a frame on the socket, which the peer reads even when it polls no ring, as soon as there is one. */
    void notify(Frame frame, byte... note) {
        notices.add(new Notice(frame, MemorySegment.ofArray(note)));
        endpoint.loop().execute(this::flush);
    }

    boolean hasNotices() {
        return !notices.isEmpty();
    }

    /** Hangs up once the notices are out. */
    CompletableFuture<?> close() {
        endpoint.loop().execute(() -> {
            closing = true;
            if (!started) ended.complete(null);
            flush();
        });
        return ended;
    }

    private void connect() {
        started = true;
        var address = endpoint.peer(peer).address();
        var connecting = new Bootstrap()
                .group(endpoint.loop())
                .channel(NioSocketChannel.class)
                .option(ChannelOption.TCP_NODELAY, true)
                .handler(this)
                .connect(address);
        connecting.addListener(result -> {
            if (result.isSuccess()) return;
            reason = "it cannot be reached at " + address.getHostString() + ":" + address.getPort() + " ("
                    + result.cause().getMessage() + "); it has probably closed its group or exited";
            end();
        });
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        Path folder = endpoint.ringFolder();
        UUID name = UUID.randomUUID();
        if (folder != null && endpoint.peer(peer).sameMachine()) proposed = RingFile.create(folder, name);
        var hello = new Hello(endpoint.job(), endpoint.rank(), peer, proposed == null ? null : name);
        context.writeAndFlush(hello.write(context.alloc().buffer(Hello.BYTES)));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf answer) {
        if (established != null) throw new ProtocolViolation("bytes against the lane's direction");
        established = context.channel();
        RingFile file = proposed;
        if (answer.readByte() == Hello.USE_RING && file != null) {
            proposed = null;
            link.onConnected(new Ring.Writer(file.memory()), file);
        } else {
            withdrawRing();
            link.onConnected(new SocketLane(established, link::onRoom), null);
        }
        flush();
    }

    private void flush() {
        Channel channel = established;
        if (channel == null) return;
        for (Notice next = notices.poll(); next != null; next = notices.poll()) {
            ByteBuf bytes = SocketLane.encode(channel, next.frame(), next.note(), 0);
            // Through the loop's queue, to stay behind the frames that wait there.
            endpoint.loop().execute(() -> channel.writeAndFlush(bytes));
        }
        if (closing) {
            endpoint.loop()
                    .execute(() ->
                            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE));
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        reason = Endpoint.describe(cause);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        end();
    }

    private void end() {
        withdrawRing();
        if (!closing && link.onDisconnected(reason)) {
            endpoint.loop().schedule(() -> link.onUnreachable(reason), GRACE_MILLIS, TimeUnit.MILLISECONDS);
        }
        ended.complete(null);
    }

    private void withdrawRing() {
        if (proposed != null) proposed.close();
        proposed = null;
    }
}
