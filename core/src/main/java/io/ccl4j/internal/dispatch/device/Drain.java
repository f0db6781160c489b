package io.ccl4j.internal.dispatch.device;

import io.ccl4j.CclException;
import io.ccl4j.internal.dispatch.device.memory.DeviceHealth;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Communicator;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * The first part of a {@link Teardown}: waits until no thread is in a vendor call for the group, and its streams are
 * idle. What does not end by itself is aborted, by its communicator if the vendor can do that and otherwise through a
 * {@link Recovery}. If that does not end it either, the device is lost.
 */
final class Drain {
    private static final long LOOK_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final DeviceDispatcher dispatcher;
    private final Collection<CommStream> streams;
    private final Teardown teardown;
    private final TeardownLimits limits;
    private final Accelerator device;
    private final DeviceHealth health;
    private final Clock clock;
    private final long start;

    /** The streams that have work, and when that was first seen. */
    private final Map<CommStream, Long> busySince = new HashMap<>();

    private long lookedAt;
    private long abortedAt;
    private boolean hasAbortedDevice;

    Drain(DeviceDispatcher dispatcher, Collection<CommStream> streams) {
        this.dispatcher = dispatcher;
        this.streams = streams;
        teardown = dispatcher.teardown;
        limits = teardown.limits();
        device = dispatcher.device;
        health = device.health;
        clock = dispatcher.tracker.clock();
        start = clock.nanoTime();
        abortedAt = start;
        lookedAt = start - LOOK_INTERVAL_NANOS;
    }

    /** Returns when the streams are quiet, or the device is lost. */
    void run() {
        try {
            teardown.watched(() -> {
                device.driver.bind();
                return true;
            });
            Wait.uninterruptibly(Wait.isTrueLater(() -> health.isLost() || look()), clock, Wait.FOREVER);
        } catch (RuntimeException | Error e) {
            health.lose(e.getMessage() + refusal(), e);
        }
    }

    /** Tells whether all is quiet. */
    private boolean look() {
        if (clock.nanoTime() - lookedAt < LOOK_INTERVAL_NANOS) return false;
        // An operation may start a call, and a call may queue work, so they are looked at in that order.
        boolean ended = dispatcher.tracker.isIdle();
        List<CommStream> inCall = streams.stream().filter(CommStream::isInCall).toList();
        long mark = health.aborts().mark();
        try {
            streams.forEach(this::lookAt);
        } catch (CclException stopped) {
            restartDevice(mark, stopped);
            return false;
        } finally {
            lookedAt = clock.nanoTime();
        }
        if (inCall.isEmpty() && busySince.isEmpty()) {
            if (!ended && isPast(start, limits.call())) teardown.lose("an operation", limits.call(), "");
            return ended;
        }
        abortCommunicators(inCall);
        inCall.forEach(this::loseIfCallIsStuck);
        if (mayAbortDevice()) abortDeviceIfStuck(mark);
        else busySince.forEach(this::loseIfStreamIsStuck);
        return false;
    }

    private void lookAt(CommStream stream) {
        long now = clock.nanoTime();
        if (teardown.watched(stream::isIdleSoon)) busySince.remove(stream);
        else busySince.putIfAbsent(stream, now);
    }

    /** An abort that does not end queued work would leave a live partner stuck, so such a partner is given longer. */
    private void abortCommunicators(List<CommStream> inCall) {
        if (clock.nanoTime() - abortedAt < Teardown.ABORT_DELAY_NANOS) return;
        List<Communicator> stuck = streams.stream()
                .filter(stream -> busySince.containsKey(stream) ? stream.abortsQueuedWork() : inCall.contains(stream))
                .filter(stream -> stream.abortsQueuedWork() || stream.hasLostPartner() || isPast(start, limits.grace()))
                .flatMap(stream -> stream.communicator().stream())
                .toList();
        if (stuck.isEmpty()) return;
        device.recovery.outsideAborts(() -> teardown.watched(() -> {
            dispatcher.factory.abort(stuck);
            return true;
        }));
        abortedAt = clock.nanoTime();
    }

    private boolean mayAbortDevice() {
        return !hasAbortedDevice && device.recovery.mayAbort(device);
    }

    private void abortDeviceIfStuck(long mark) {
        boolean isStuck = busySince.entrySet().stream()
                .anyMatch(busy -> isPast(
                        busy.getValue(),
                        busy.getKey().hasLostPartner()
                                ? Duration.ofNanos(Teardown.ABORT_DELAY_NANOS)
                                : limits.grace()));
        if (isStuck) abortDevice(mark, "an operation of group " + dispatcher.members.name() + " could not finish");
    }

    /** A task that fails stops the whole device, which an abort undoes. So does another group's abort, while it lasts. */
    private void restartDevice(long mark, CclException stopped) {
        if (health.aborts().hasAbortedSince(mark)) return;
        if (!mayAbortDevice()) throw stopped;
        abortDevice(mark, String.valueOf(stopped.getMessage()));
    }

    private void abortDevice(long mark, String reason) {
        if (device.recovery.tryAbort(device, mark, reason, limits.localCall())) {
            hasAbortedDevice = true;
            busySince.clear();
        } else if (isPast(start, limits.call())) {
            teardown.lose("a vendor call that must end before an abort", limits.call(), "");
        }
    }

    private void loseIfCallIsStuck(CommStream stream) {
        Duration limit = limits.call();
        boolean isStuck = stream.isInCall() && isPast(stream.callStartedAt(start), limit);
        // A call that waits for its stream ends with the abort of the device.
        if (isStuck && isPast(start, TeardownLimits.LEAST) && !(busySince.containsKey(stream) && mayAbortDevice()))
            teardown.lose("a vendor call", limit, "");
    }

    private void loseIfStreamIsStuck(CommStream stream, long since) {
        Duration limit = stream.abortsQueuedWork()
                ? limits.localCall()
                : stream.hasLostPartner() ? TeardownLimits.LEAST : limits.grace();
        if (isPast(since, limit)) teardown.lose("a stream of a group that has ended", limit, refusal());
    }

    private String refusal() {
        return device.recovery.refusal(device).map(", and "::concat).orElse("");
    }

    private boolean isPast(long since, Duration limit) {
        return clock.nanoTime() - since >= limit.toNanos();
    }
}
