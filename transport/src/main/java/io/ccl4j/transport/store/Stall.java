package io.ccl4j.transport.store;

import io.netty.channel.Channel;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Drops a client that leaves one request or reply unfinished for too long. An idle or waiting client is not timed. */
final class Stall {
    private final Channel channel;
    private final Duration patience;
    private @Nullable Future<?> timer;

    Stall(Channel channel, Duration patience) {
        this.channel = channel;
        this.patience = patience;
    }

    /** Starts the time, unless it is running. */
    void begin() {
        if (timer != null || !channel.isActive()) return;
        timer = channel.eventLoop().schedule(this::drop, TimeUnit.NANOSECONDS.convert(patience), TimeUnit.NANOSECONDS);
    }

    private void drop() {
        var _ = channel.close();
    }

    void end() {
        if (timer != null) timer.cancel(false);
        timer = null;
    }
}
