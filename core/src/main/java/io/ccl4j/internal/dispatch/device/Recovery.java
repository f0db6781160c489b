package io.ccl4j.internal.dispatch.device;

import io.ccl4j.CclException;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.config.RecoveryMode;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/**
 * Frees a stuck or stopped device by aborting all its work, for a vendor that cannot abort one communicator.
 *
 * <p>There is one for each backend, because the abort also ends the communicators of the process's other devices. So
 * every group that has a communicator fails first, and tells its peers.
 */
final class Recovery {
    private static final Map<String, Recovery> OF_BACKEND = new ConcurrentHashMap<>();

    private final Set<Accelerator> devices = ConcurrentHashMap.newKeySet();
    private final Set<DeviceDispatcher> groups = ConcurrentHashMap.newKeySet();

    /**
     * An abort holds the write lock, and never queues for it. Otherwise a rank of this process could be kept out of the
     * very init that the abort is waiting for.
     */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    private Recovery() {}

    static Recovery of(String backend) {
        return OF_BACKEND.computeIfAbsent(backend, _ -> new Recovery());
    }

    void add(DeviceDispatcher group) {
        devices.add(group.device);
        groups.add(group);
    }

    void remove(DeviceDispatcher group) {
        groups.remove(group);
    }

    /** Runs calls that make or destroy a communicator or its stream, which must not overlap an abort. */
    <T> T outsideAborts(Supplier<T> calls) {
        lock.readLock().lock();
        try {
            return calls.get();
        } finally {
            lock.readLock().unlock();
        }
    }

    boolean mayAbort(Accelerator device) {
        return device.driver.canAbortWork() && refusal(device).isEmpty();
    }

    /** Why the settings forbid an abort that the device could make. */
    Optional<String> refusal(Accelerator device) {
        RecoveryMode mode = device.recoveryMode;
        if (!device.driver.canAbortWork() || mode == RecoveryMode.ON) return Optional.empty();
        if (mode == RecoveryMode.OFF) return Optional.of(Options.DEVICE_RECOVERY + "=off forbids aborting its work");
        if (devices.stream().noneMatch(each -> each.health.hasEngine())) return Optional.empty();
        return Optional.of("an abort would end an engine's work too, which takes " + Options.DEVICE_RECOVERY + "=on");
    }

    /** Whether a group of this process may be about to abort, which would fail a group that is made now. */
    boolean isPending() {
        return groups.stream().anyMatch(group -> mayAbort(group.device) && group.teardown.mayNeedAbort());
    }

    /** Like {@link #tryAbort}, but waits for its turn. It does nothing if an abort is forbidden. */
    boolean abort(Accelerator device, long mark, String reason, Duration limit) {
        if (!mayAbort(device)) return false;
        Wait.Condition done = Wait.isTrue(() -> tryAbort(device, mark, reason, limit));
        return Wait.uninterruptibly(done, Clock.SYSTEM, limit.toNanos()) && !device.health.isLost();
    }

    /**
     * Aborts the device's work, unless that has been done since {@code mark}. If the vendor fails, the device is lost.
     *
     * @return false if it cannot be done now, as a communicator is being made or destroyed, or an abort is under way
     */
    boolean tryAbort(Accelerator device, long mark, String reason, Duration limit) {
        if (!lock.writeLock().tryLock()) return false;
        try {
            if (device.health.isLost() || device.health.aborts().hasAbortedSince(mark)) return true;
            String message = "the work on " + device.driver.name() + " was aborted, because " + reason;
            failGroups(new CclException(message + ". shrink() gives a group with new communicators"));
            device.health.aborts().during(() -> callVendor(device, reason, limit));
            if (!device.health.isLost()) Log.log(Level.WARNING, message, null);
            return true;
        } finally {
            lock.writeLock().unlock();
        }
    }

    /** The peers get the same time to hear of these failures as they do before any other abort. */
    private void failGroups(CclException cause) {
        List<DeviceDispatcher> hit =
                groups.stream().filter(DeviceDispatcher::hasCommunicator).toList();
        boolean isNews = hit.stream().anyMatch(group -> !group.teardown.isPastAbortDelay());
        hit.forEach(group -> group.onAbort(cause));
        if (isNews) Wait.uninterruptibly(Wait.isTrue(() -> false), Clock.SYSTEM, Teardown.ABORT_DELAY_NANOS);
    }

    private static void callVendor(Accelerator device, String reason, Duration limit) {
        CompletableFuture<?> call = PlatformThreads.submit(() -> {
            device.driver.bind();
            device.driver.abortWork(limit);
        });
        if (!Wait.uninterruptibly(Wait.isTrue(call::isDone), Clock.SYSTEM, limit.toNanos())) {
            device.health.lose(reason + ", and its abort is still stuck after " + ErrorText.duration(limit), null);
        } else if (call.isCompletedExceptionally()) {
            Throwable failure = call.exceptionNow();
            device.health.lose(reason + ", and its abort has failed: " + failure.getMessage(), failure);
        }
    }
}
