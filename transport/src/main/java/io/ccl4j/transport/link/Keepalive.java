package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;

/**
 * How long another host may stay silent. Its kernel answers keepalive probes and accepts connections whatever its JVM
 * is doing, so a pause never counts. TCP_USER_TIMEOUT would not do, since it also ends a connection whose reader has
 * paused with a full buffer.
 *
 * @param seconds 0 for no limit
 */
public record Keepalive(int seconds) {
    public static final Keepalive DEFAULT = new Keepalive(25);

    /** The kernel needs a second before its first probe, and another for the answer. */
    public static final int LEAST_SECONDS = 2;

    public static final int MOST_SECONDS = 86_400;

    private static final int MOST_PROBES = 4;

    void apply(LinkChannel channel) throws IOException {
        SocketChannel socket = channel.socket();
        if (seconds == 0 || !socket.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) return;
        int probes = Math.min(seconds - 1, MOST_PROBES);
        int interval = Math.max(seconds / (probes + 2), 1);
        socket.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds - probes * interval);
        socket.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, interval);
        socket.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, probes);
        socket.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
    }

    /**
     * Runs {@code onSilent} if a channel is still connecting after the limit. The last second is a timer of its own,
     * so that after a pause of this JVM the event loop first sees a connection that was made meanwhile.
     */
    void limitConnecting(LinkChannel channel, Runnable onSilent) {
        if (seconds == 0) return;
        Runnable check = () -> {
            if (channel.socket().isConnectionPending()) onSilent.run();
        };
        EventLoops.schedule(
                channel.eventLoop(),
                Duration.ofSeconds(seconds - 1L),
                () -> EventLoops.schedule(channel.eventLoop(), Duration.ofSeconds(1), check));
    }

    /** Whether an open connection has ended for want of an answer. Java gives the kernel's reason only as text. */
    static boolean isSilence(Throwable cause) {
        return cause instanceof IOException
                && String.valueOf(cause.getMessage()).matches("(?i).*(timed out|no route to host|unreachable).*");
    }
}
