package io.ccl4j.transport.store;

import io.netty.channel.Channel;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Drops a client that leaves one request or reply unfinished for too long. An idle or waiting client is not timed. */
final class TransferTimeout {
    private final Channel channel;
    private final Duration limit;
    private @Nullable Future<?> timer;

    TransferTimeout(Channel channel, Duration limit) {
        this.channel = channel;
        this.limit = limit;
    }

    /** Starts the timer, unless it is running. */
    void start() {
        if (timer != null || !channel.isActive()) return;
        timer = channel.eventLoop().schedule(this::drop, TimeUnit.NANOSECONDS.convert(limit), TimeUnit.NANOSECONDS);
    }

    private void drop() {
        var _ = channel.close();
    }

    void cancel() {
        if (timer != null) timer.cancel(false);
        timer = null;
    }
}
