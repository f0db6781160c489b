package io.ccl4j.internal.device;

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

    /** How long a launch or a stream gets to finish by itself, before it is aborted. */
    static final Duration PATIENCE = Duration.ofMillis(500);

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
        try {
            device.driver.bind();
            // Until it has drained, an operation may still be polling a stream, or be stuck in a launch of its own.
            if (!group.drain(System.nanoTime() + PATIENCE.toNanos())) settle(deadline);
            boolean quiet = group.drain(deadline);
            settle(deadline);
            if (!quiet) lose("an operation");
        } catch (RuntimeException e) {
            device.health.lose(String.valueOf(e.getMessage()), e);
        }
        callingSince = 0;
        if (!device.health.isLost()) giveBack(channels.get());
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

    /** Afterwards no launch is under way and the streams are idle, or else the device is lost. */
    private void settle(long deadline) {
        List<Channel> stuck = channels.get();
        while (!device.health.isLost()) {
            long patience = System.nanoTime() + PATIENCE.toNanos();
            stuck = stuck.stream()
                    .filter(channel -> !channel.settlesBy(patience))
                    .toList();
            if (stuck.isEmpty()) return;
            if (deadline - System.nanoTime() < 0) lose("a vendor call or stream");
            else Channel.abort(stuck);
        }
    }

    private void lose(String what) {
        device.health.lose(
                what + " is still stuck " + Words.duration(STUCK) + " after its group ended", group.failure());
    }
}
