package io.ccl4j.internal.dispatch.device;

import io.ccl4j.CclException;
import io.ccl4j.internal.dispatch.device.memory.DeviceHealth;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Communicator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Gives back a group's communicators and streams once it has failed or closed, and a {@link Drain} has found them
 * quiet.
 *
 * <p>It runs on a thread of its own, since the device's thread may be stuck. Any vendor call made here may stick too,
 * so a second thread watches the time.
 */
final class Teardown {
    /*
     * Right results depend on the order of these three. A rank that fails tells its peers at once. Its operations end,
     * so that their inputs may change, no sooner than INPUT_HOLD later, and it aborts no sooner than ABORT_DELAY later.
     * So a peer's call that took less than QUICK_CALL from its agreement to its end cannot have been spoilt by either.
     */
    static final long QUICK_CALL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    static final long INPUT_HOLD_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
    static final long ABORT_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private enum Stage {
        NOT_STARTED,
        DRAINING,
        GIVING_BACK,
        FINISHED
    }

    private final DeviceDispatcher dispatcher;
    private final Collection<CommStream> streams;
    private final DeviceHealth health;
    private final Clock clock;
    private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();

    private volatile Stage stage = Stage.NOT_STARTED;

    /** When it started, or last gave a communicator back. */
    private volatile long progressAt;

    /** When it began its current call into the vendor, or 0. */
    private volatile long callingSince;

    private volatile Duration callLimit = Duration.ZERO;

    Teardown(DeviceDispatcher dispatcher, Collection<CommStream> streams) {
        this.dispatcher = dispatcher;
        this.streams = streams;
        health = dispatcher.device.health;
        clock = dispatcher.tracker.clock();
    }

    TeardownLimits limits() {
        return new TeardownLimits(dispatcher.tracker.settings().timeout(), dispatcher.factory.connectLimit());
    }

    /** Starts it, unless it has started. The group has failed or closed. */
    synchronized void start() {
        if (stage != Stage.NOT_STARTED) return;
        progressAt = clock.nanoTime();
        stage = Stage.DRAINING;
        try {
            PlatformThreads.named("ccl4j-teardown-" + dispatcher.device.driver.name())
                    .newThread(this::run)
                    .start();
        } catch (OutOfMemoryError noThread) {
            stage = Stage.NOT_STARTED;

            throw noThread;
        }
    }

    /** For memory that the device may still touch. The release never runs if the device turns out to be lost. */
    void runWhenIdle(Runnable release) {
        releases.add(release);
        start();
    }

    /**
     * Waits for a slow destroy, but not for as long as a stuck call or another group's launch may take. The teardown
     * then goes on by itself.
     */
    void await() {
        start();
        Wait.uninterruptibly(Wait.isTrueLater(() -> isOver() || hasWaitedEnough()), clock, Wait.FOREVER);
    }

    /** Whether a new group may begin, since this one will neither abort the device nor soon free memory on it. */
    boolean isSettled() {
        if (isOver()) return true;
        return stage == Stage.GIVING_BACK && hasWaitedEnough();
    }

    private boolean hasWaitedEnough() {
        boolean isDestroying = stage == Stage.GIVING_BACK && callingSince != 0;
        return !isDestroying && clock.nanoTime() - progressAt > limits().close().toNanos();
    }

    private boolean isOver() {
        return stage == Stage.FINISHED || health.isLost();
    }

    /** Whether the group has work on the device that has been given up, or is about to be for a partner's death. */
    boolean mayNeedAbort() {
        if (health.isLost()) return false;
        return stage == Stage.DRAINING
                || (stage == Stage.NOT_STARTED
                        && streams.stream().anyMatch(stream -> stream.hasWork() && stream.hasLostPartner()));
    }

    /** Whether the peers have had the time to hear of the group's end. */
    boolean isPastAbortDelay() {
        return stage != Stage.NOT_STARTED && clock.nanoTime() - progressAt >= ABORT_DELAY_NANOS;
    }

    /** Makes a vendor call that waits for no peer, under the watch. */
    boolean watched(BooleanSupplier call) {
        return watched(limits().localCall(), call);
    }

    private boolean watched(Duration limit, BooleanSupplier call) {
        callLimit = limit;
        callingSince = clock.nanoTime();
        try {
            return call.getAsBoolean();
        } finally {
            callingSince = 0;
        }
    }

    private void run() {
        try {
            Log.ifFails("A teardown is not watched", () -> {
                var _ = PlatformThreads.submit(this::watch);
            });
            new Drain(dispatcher, streams).run();
            stage = Stage.GIVING_BACK;
            if (!health.isLost()) giveBack();
        } finally {
            dispatcher.device.recovery.remove(dispatcher);
            stage = Stage.FINISHED;
        }
    }

    private void watch() {
        Wait.Condition overOrStuck = Wait.isTrueLater(() -> {
            long now = clock.nanoTime();
            long since = callingSince;
            Duration limit = callLimit;
            if (since != 0 && since == callingSince && now - since > limit.toNanos()) lose("a vendor call", limit, "");
            return isOver();
        });
        Wait.uninterruptibly(overOrStuck, clock, Wait.FOREVER);
    }

    void lose(String what, Duration limit, String remark) {
        CclException cause = dispatcher.tracker.failure();
        health.lose(what + " is still stuck after " + ErrorText.duration(limit) + remark, cause);
    }

    private void giveBack() {
        Accelerator device = dispatcher.device;
        for (Runnable release = releases.poll(); release != null; release = releases.poll()) {
            Log.ifFails("Memory on " + device.driver.name() + " was not given back", release);
        }
        for (CommStream stream : streams) {
            callVendor("A communicator", limits().localCall(), stream::close);
            if (stream.hasUnusedId()) endUnusedId(stream);
        }
    }

    /** The vendor waits for the ranks of an id until a communicator has been made with it. */
    private void endUnusedId(CommStream stream) {
        List<Communicator> alone = new ArrayList<>(1);
        callVendor("The id of a communicator", limits().call(), () -> {
            if (health.isLost()) return;
            stream.joinAlone().ifPresent(alone::add);
            alone.forEach(Communicator::awaitReady);
        });
        if (health.isLost()) return;
        alone.forEach(each -> callVendor("A communicator", limits().localCall(), each::destroyAfterFailure));
    }

    private void callVendor(String givenBack, Duration limit, Runnable calls) {
        Accelerator device = dispatcher.device;
        Supplier<Boolean> underWatch = () -> watched(limit, () -> {
            try {
                calls.run();
                return true;
            } finally {
                progressAt = clock.nanoTime();
            }
        });
        Log.ifFails(
                givenBack + " on " + device.driver.name() + " was not given back",
                () -> device.queue.betweenLaunches(() -> device.recovery.outsideAborts(underWatch)));
    }
}
