package io.ccl4j.transport;

import io.netty.channel.Channel;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * A server's connections that have not finished their handshake, bounded in time and number. A member whose connection
 * is dropped here has sent no message yet, and connects again. Only the server's event loop touches this class.
 */
@SuppressWarnings("FutureReturnValueIgnored") // nothing waits for a dropped connection to close
public final class PendingHandshakes {
    public static final Duration TIMEOUT = Duration.ofSeconds(10);
    public static final int CAPACITY = 1024;

    private record Pending(long startNanos, Future<?> timer) {}

    private final SequencedMap<Channel, Pending> pending = new LinkedHashMap<>();
    private final Duration timeout;

    public PendingHandshakes(Duration timeout) {
        this.timeout = timeout;
    }

    /** Adds a new connection. At capacity the oldest is dropped, so that idle connections cannot lock a member out. */
    public void add(Channel client) {
        if (pending.size() == CAPACITY) drop(pending.firstEntry().getKey());
        Future<?> timer = client.eventLoop().schedule(() -> drop(client), timeout.toNanos(), TimeUnit.NANOSECONDS);
        pending.put(client, new Pending(System.nanoTime(), timer));
        client.closeFuture().addListener(_ -> remove(client));
    }

    /** Forgets a connection that has finished its handshake, or closed. */
    public void remove(Channel client) {
        Pending removed = pending.remove(client);
        if (removed != null) removed.timer().cancel(false);
    }

    /** Drops the connections that have been pending for longer than {@code age}. */
    void dropOlderThan(Duration age) {
        long now = System.nanoTime();
        while (!pending.isEmpty() && now - pending.firstEntry().getValue().startNanos() > age.toNanos()) {
            drop(pending.firstEntry().getKey());
        }
    }

    private void drop(Channel client) {
        remove(client);
        client.close();
    }
}
