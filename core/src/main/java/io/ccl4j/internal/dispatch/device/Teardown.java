package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.dispatch.device.memory.DeviceHealth;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Communicator;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Gives back a group's communicators and streams once it has failed or closed, or finds that the device is lost.
 *
 * <p>It runs on a thread of its own, since the device's thread may be stuck, and any vendor call made here may stick
 * too.
 */
final class Teardown {
    /*
     * Right results depend on the order of these three. A rank that fails tells its peers at once. Its operations end,
     * so that their inputs may change, no sooner than INPUT_HOLD later, and it aborts no sooner than ABORT_DELAY later.
     * So a peer's call that took less than QUICK_CALL from its agreement to its end cannot have been spoilt by either.
     */
    static final long QUICK_CALL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    static final long INPUT_HOLD_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
    private static final long ABORT_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** A vendor that cannot abort queued work gets longer, since an abort here would leave a live partner stuck. */
    private static final long LONG_ABORT_DELAY_NANOS = TimeUnit.SECONDS.toNanos(3);

    /** How long the device gets to finish what it has begun. */
    private static final Duration STUCK = Duration.ofSeconds(5);

    private static final Duration CLOSE_LIMIT = STUCK.plusSeconds(3);

    private final DeviceDispatcher dispatcher;
    private final Collection<CommStream> streams;
    private final Clock clock;
    private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean started = new AtomicBoolean();
    private volatile boolean finished;

    /** When it began its current calls into the vendor, or 0. */
    private volatile long callingSince;

    private long abortedAt;

    Teardown(DeviceDispatcher dispatcher, Collection<CommStream> streams) {
        this.dispatcher = dispatcher;
        this.streams = streams;
        clock = dispatcher.tracker.clock();
    }

    /** Starts it, unless it has started. The group has failed or closed. */
    void start() {
        if (started.getAndSet(true)) return;
        try {
            PlatformThreads.named("ccl4j-teardown").newThread(this::run).start();
        } catch (OutOfMemoryError noThread) {
            started.set(false);
            throw noThread;
        }
    }

    /** For memory that the device may still touch. The release never runs if the device turns out to be lost. */
    void runWhenIdle(Runnable release) {
        releases.add(release);
        start();
    }

    void await() {
        start();
        if (Wait.uninterruptibly(Wait.isTrue(() -> finished), clock, CLOSE_LIMIT.toNanos())) return;
        // It may merely have much to do, or be waiting behind another group's launch, and then it goes on by itself.
        long since = callingSince;
        if (since != 0 && clock.nanoTime() - since > STUCK.toNanos()) loseDevice("a vendor call");
    }

    private void run() {
        DeviceHealth health = dispatcher.device.health;
        long start = clock.nanoTime();
        abortedAt = start;
        callingSince = start;
        try {
            dispatcher.device.driver.bind();
            Wait.Condition quiet = Wait.isTrue(() -> health.isLost() || isQuietOrAbort(start));
            if (!Wait.uninterruptibly(quiet, clock, STUCK.toNanos())) loseDevice("a vendor call or stream");
        } catch (RuntimeException | Error e) {
            health.lose(String.valueOf(e.getMessage()), e);
        }
        callingSince = 0;
        if (!health.isLost()) giveBack();
        finished = true;
    }

    /**
     * Tells whether nothing uses the streams any more. If something does, it aborts those that are past the abort
     * delay.
     */
    private boolean isQuietOrAbort(long start) {
        // Until it has ended, an operation may still be polling a stream, or be about to launch.
        boolean ended = dispatcher.tracker.isIdle();
        List<CommStream> busy =
                streams.stream().filter(stream -> !stream.isQuiet()).toList();
        if (busy.isEmpty()) return ended;
        long now = clock.nanoTime();
        if (now - abortedAt < ABORT_DELAY_NANOS) return false;
        List<Communicator> stuck = busy.stream()
                .filter(stream -> stream.mayAbortEarly() || now - start >= LONG_ABORT_DELAY_NANOS)
                .flatMap(stream -> stream.abortable().stream())
                .toList();
        if (!stuck.isEmpty()) dispatcher.factory.abort(stuck);
        abortedAt = clock.nanoTime();
        return false;
    }

    private void giveBack() {
        String device = dispatcher.device.driver.name();
        for (Runnable release = releases.poll(); release != null; release = releases.poll()) {
            Log.ifFails("Memory on " + device + " was not given back", release);
        }
        for (CommStream stream : streams) {
            Log.ifFails(
                    "A communicator on " + device + " was not given back",
                    () -> dispatcher.device.queue.betweenLaunches(() -> {
                        callingSince = clock.nanoTime();
                        stream.close();
                    }));
            callingSince = 0;
        }
    }

    private void loseDevice(String what) {
        dispatcher.device.health.lose(
                what + " is still stuck " + ErrorText.duration(STUCK) + " after its group ended",
                dispatcher.tracker.failure());
    }
}
