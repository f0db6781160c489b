package io.ccl4j.internal.device;

import io.ccl4j.internal.op.Idle;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.op.Words;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * Gives back a group's channels once it has failed or closed, or finds that the device is lost.
 *
 * <p>It runs on a thread of its own, since the device's may be stuck, and any vendor call that it makes may stick too.
 */
final class Teardown {
    private static final System.Logger LOG = System.getLogger("io.ccl4j");

    /** How long a launch gets to return by itself. */
    private static final Duration PATIENCE = Duration.ofMillis(500);

    /** How long the device gets to finish what it has begun. */
    private static final Duration STUCK = Duration.ofSeconds(5);

    private static final Duration LIMIT = STUCK.plusSeconds(3);

    private final Accelerator device;
    private final Operations group;
    private final Supplier<List<Channel>> channels;
    private final AtomicBoolean started = new AtomicBoolean();
    private final CompletableFuture<Boolean> finished = new CompletableFuture<>();

    /** When it began its current calls into the vendor, or 0. */
    private volatile long callingSince;

    Teardown(Accelerator device, Operations group, Supplier<List<Channel>> channels) {
        this.device = device;
        this.group = group;
        this.channels = channels;
    }

    /** Starts it, unless it has started. The group admits no more operations. */
    void start() {
        if (started.getAndSet(true)) return;
        PlatformThreads.named("ccl4j-teardown").newThread(this::run).start();
    }

    void await() {
        start();
        if (finished.completeOnTimeout(false, LIMIT.toMillis(), TimeUnit.MILLISECONDS)
                .join()) return;
        // It may merely have much to do, or be waiting behind another group's launch, and then goes on by itself.
        long since = callingSince;
        if (since != 0 && System.nanoTime() - since > STUCK.toNanos()) lose("a vendor call");
    }

    private void run() {
        long deadline = System.nanoTime() + STUCK.toNanos();
        callingSince = System.nanoTime();
        // Until then, an operation may still be polling a stream.
        boolean quiet = group.drain(deadline);
        List<Channel> all = channels.get();
        try {
            device.driver.bind();
            for (Channel channel : all) {
                if (!device.health.isLost() && !settle(channel, deadline)) lose("a vendor call or stream");
            }
            if (!quiet) lose("an operation");
        } catch (RuntimeException e) {
            device.health.lose(String.valueOf(e.getMessage()), e);
        }
        callingSince = 0;
        if (!device.health.isLost()) giveBack(all);
        finished.complete(true);
    }

    private void giveBack(List<Channel> all) {
        for (Channel channel : all) {
            try {
                device.queue.between(() -> {
                    callingSince = System.nanoTime();
                    channel.close();
                });
            } catch (RuntimeException e) {
                LOG.log(Level.WARNING, "A communicator on " + device.driver.name() + " was not given back", e);
            }
            callingSince = 0;
        }
    }

    /** Returns whether no launch is under way and the stream is idle. */
    private boolean settle(Channel channel, long deadline) {
        while (!awaitLaunch(channel, System.nanoTime() + PATIENCE.toNanos())) {
            if (deadline - System.nanoTime() < 0) return false;
            channel.abort();
        }
        return channel.isIdleWithin(Duration.ofNanos(Math.max(deadline - System.nanoTime(), PATIENCE.toNanos())));
    }

    private static boolean awaitLaunch(Channel channel, long deadline) {
        var idle = new Idle();
        while (channel.isLaunching() && deadline - System.nanoTime() > 0) idle.pause();
        return !channel.isLaunching();
    }

    private void lose(String what) {
        device.health.lose(
                what + " is still stuck " + Words.duration(STUCK) + " after its group ended", group.failure());
    }
}
