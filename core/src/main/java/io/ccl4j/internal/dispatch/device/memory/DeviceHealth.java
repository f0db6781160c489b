package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.util.Log;
import io.ccl4j.spi.Driver;
import java.lang.System.Logger.Level;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether a device is lost: a vendor call or a stream is stuck or broken, and nothing can undo that in this process.
 */
public final class DeviceHealth {

    private final Driver driver;
    private final Set<OperationTracker> groups = new HashSet<>();
    private final AbortGate aborts;
    private final Restart restart;
    private volatile @Nullable CclException loss;
    private volatile boolean hasEngine;

    /** Tries to free the device by an abort, unless there has been one since the mark. */
    @FunctionalInterface
    public interface Restart {
        boolean tryRestart(long mark, String reason);
    }

    public DeviceHealth(Driver driver, Restart restart) {
        this.driver = driver;
        this.restart = restart;
        aborts = new AbortGate(driver.name());
        hasEngine = driver.hasEngine();
    }

    public AbortGate aborts() {
        return aborts;
    }

    /** Records that code other than ccl4j's may have work on the device. */
    public void noteEngine() {
        if (hasEngine) return;
        driver.noteEngine();
        hasEngine = true;
    }

    public boolean hasEngine() {
        return hasEngine;
    }

    /** For a stream that has failed since the mark. Tells whether it is now idle; if not, the device is lost. */
    boolean restartOrLose(long mark, CclException failure) {
        String reason = String.valueOf(failure.getMessage());
        if (restart.tryRestart(mark, reason)) return true;
        lose(reason, failure);
        return false;
    }

    public boolean isLost() {
        return loss != null;
    }

    public void requireNotLost() {
        CclException cause = loss;
        if (cause != null) throw Failures.restate("", cause);
    }

    /** Throws if the device is lost. Otherwise the group will fail when the device is lost. */
    public synchronized void add(OperationTracker tracker) {
        requireNotLost();
        groups.add(tracker);
    }

    public synchronized void remove(OperationTracker tracker) {
        groups.remove(tracker);
    }

    public void lose(String reason, @Nullable Throwable cause) {
        String message =
                "device " + driver.name() + " is lost: " + reason + ". Only a new process can communicate on it again";
        CclException lost = cause instanceof NativeCallException call
                ? new NativeCallException(message, call.function(), call.code(), call.detail())
                : new CclException(message, cause);
        List<OperationTracker> affected;
        synchronized (this) {
            if (loss != null) return;
            loss = lost;
            affected = List.copyOf(groups);
        }
        Log.log(Level.WARNING, message, null);
        affected.forEach(tracker -> tracker.fail(lost));
    }
}
