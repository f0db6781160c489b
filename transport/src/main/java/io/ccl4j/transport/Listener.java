package io.ccl4j.transport;

import io.netty.channel.Channel;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.time.Duration;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket that survives a shortage of descriptors or memory. When it cannot accept a connection, it drops
 * idle handshakes and tries again while the client waits in the kernel's backlog. A shortage that lasts is reported.
 */
public final class Listener extends NioServerSocketChannel {
    private static final Duration RETRY_DELAY = Duration.ofMillis(50);
    private static final Duration IDLE_HANDSHAKE = Duration.ofSeconds(1);

    /** Two seconds of retries. */
    private static final int FAILURES_TO_REPORT = 40;

    /** After this long without a failure, no client is waiting any more. */
    private static final long QUIET_NANOS = Duration.ofSeconds(1).toNanos();

    private final BiFunction<Channel, SocketChannel, Channel> channels;
    private final PendingHandshakes handshakes;
    private final Consumer<Throwable> onShortage;
    private int failures;
    private volatile long lastFailureNanos;
    private volatile @Nullable Throwable shortage;

    /**
     * Makes an unbound socket of the address family of {@code host}.
     *
     * @param channels makes the Netty channel for an accepted socket, given this listener as its parent
     * @param onShortage runs on the event loop after each failed retry, once the shortage has lasted
     */
    public Listener(
            InetAddress host,
            BiFunction<Channel, SocketChannel, Channel> channels,
            PendingHandshakes handshakes,
            Consumer<Throwable> onShortage) {
        // Java's default socket is dual-stack, and on it 0.0.0.0 would take in every IPv6 address too.
        super(
                SelectorProvider.provider(),
                host instanceof Inet4Address ? SocketProtocolFamily.INET : SocketProtocolFamily.INET6);
        this.channels = channels;
        this.handshakes = handshakes;
        this.onShortage = onShortage;
    }

    /** The lasting failure that now keeps clients from being accepted, or null. Any thread may ask. */
    public @Nullable Throwable shortage() {
        return isQuiet() ? null : shortage;
    }

    @Override
    protected int doReadMessages(List<Object> accepted) throws IOException {
        SocketChannel socket = null;
        try {
            socket = javaChannel().accept();
            if (socket != null) accepted.add(channels.apply(this, socket));
            failures = 0;
            shortage = null;
            return socket == null ? 0 : 1;
        } catch (IOException | RuntimeException | Error e) {
            if (socket != null) socket.close();
            if (isOpen()) retryLater(e);
            return 0;
        }
    }

    private void retryLater(Throwable failure) {
        failures = isQuiet() ? 1 : failures + 1;
        shortage = failures < FAILURES_TO_REPORT ? null : failure;
        lastFailureNanos = System.nanoTime();
        EventLoops.schedule(eventLoop(), RETRY_DELAY, () -> config().setAutoRead(true));
        config().setAutoRead(false);
        handshakes.dropOlderThan(IDLE_HANDSHAKE);
        if (failures >= FAILURES_TO_REPORT) onShortage.accept(failure);
    }

    private boolean isQuiet() {
        return System.nanoTime() - lastFailureNanos > QUIET_NANOS;
    }
}
