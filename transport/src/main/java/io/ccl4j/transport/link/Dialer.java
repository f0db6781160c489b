package io.ccl4j.transport.link;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.util.NetUtil;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Opens the lane to one peer and looks after its connection. Its state belongs to the event loop. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class Dialer {
    /** The most notices that wait for a peer that does not read. Farewells, which no peer can cause, come on top. */
    static final int MAX_NOTICES = 4096;

    /** How long the peer's lane gets to explain why ours has ended. */
    private static final long GRACE_MILLIS = 1000;

    private static final long LONGEST_PAUSE_MILLIS = 500;

    private record Notice(Frame frame, MemorySegment note) {}

    private final Endpoint endpoint;
    private final int peer;
    private final Link link;
    private final Queue<Notice> notices = new ConcurrentLinkedQueue<>();
    private final AtomicInteger unsent = new AtomicInteger();
    private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
    private @Nullable Wire established;
    private @Nullable SocketLane socket;
    private boolean started;
    private boolean closing;
    private long pauseMillis = 1;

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
        if (frame.kind != Frame.Kind.FAREWELL) {
            if (unsent.get() >= MAX_NOTICES) return;
            unsent.incrementAndGet();
        }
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
                .channelFactory((ChannelFactory<Wire>) Wire::new)
                .option(ChannelOption.TCP_NODELAY, true)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
                .handler(new Caller(endpoint, peer, this))
                .connect(address);
        connecting.addListener(result -> {
            if (result.isSuccess()) return;
            end("it cannot be reached at " + NetUtil.toSocketAddressString(address) + " ("
                    + result.cause().getMessage() + "); it has probably closed its group or exited");
        });
    }

    /** Both ends have proved themselves. {@code file} is the lane's memory, if it is a ring. */
    void onAdmitted(Wire wire, @Nullable RingFile file) {
        established = wire;
        socket = new SocketLane(wire, link::onRoom);
        link.onConnected(file == null ? socket : new Ring.Writer(file.memory()), file);
        flush();
    }

    /** The peer hung up in mid-greeting, as it does when either end has paused for long. A dead one refuses the next call. */
    void onCutOff() {
        if (closing) {
            end(Endpoint.HUNG_UP);
            return;
        }
        endpoint.loop().schedule(this::connect, pauseMillis, TimeUnit.MILLISECONDS);
        pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
    }

    private void flush() {
        Channel channel = established;
        if (channel == null || socket == null) return;
        for (Notice next = notices.poll(); next != null; next = notices.poll()) {

            int counted = next.frame().kind == Frame.Kind.FAREWELL ? 0 : 1;
            socket.post(next.frame(), next.note(), () -> unsent.addAndGet(-counted));
        }
        if (closing) {
            endpoint.loop()
                    .execute(() ->
                            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE));
        }
    }

    void end(String reason) {
        if (!closing && link.onDisconnected(reason)) {
            endpoint.loop().schedule(() -> link.onUnreachable(reason), GRACE_MILLIS, TimeUnit.MILLISECONDS);
        }
        ended.complete(null);
    }
}
