package io.ccl4j.transport;

import io.netty.channel.Channel;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * A server's connections that have not finished their greeting, bounded in time and number. A member that is dropped
 * here has lost nothing yet, and calls again. Only the server's one thread touches this.
 */
@SuppressWarnings("FutureReturnValueIgnored") // nothing waits for a stranger to be gone
public final class Doorstep {
    public static final Duration PATIENCE = Duration.ofSeconds(10);
    public static final int ROOM = 1024;

    private final SequencedMap<Channel, Future<?>> waiting = new LinkedHashMap<>();
    private final Duration patience;

    public Doorstep(Duration patience) {
        this.patience = patience;
    }

    /** The longest waiter makes room, so that idle connections cannot lock a member out. */
    public void arrive(Channel caller) {
        if (waiting.size() == ROOM) drop(waiting.firstEntry().getKey());
        waiting.put(caller, caller.eventLoop().schedule(() -> drop(caller), patience.toNanos(), TimeUnit.NANOSECONDS));
        caller.closeFuture().addListener(_ -> leave(caller));
    }

    /** The caller has finished its greeting, or gone. */
    public void leave(Channel caller) {
        Future<?> timer = waiting.remove(caller);
        if (timer != null) timer.cancel(false);
    }

    private void drop(Channel caller) {
        leave(caller);
        caller.close();
    }
}
