package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Asks the vendor whether a stream's work has failed, and fails the group if so. The question may stall like any vendor
 * call, so it is asked on another thread than the one that keeps the operation's deadline, and only one at a time.
 */
final class HealthProbe {
    private final OperationTracker tracker;
    private final Runnable question;
    private final AtomicBoolean running = new AtomicBoolean();
    private volatile long startedAt;

    HealthProbe(OperationTracker tracker, Runnable question) {
        this.tracker = tracker;
        this.question = question;
    }

    /** Returns at once. A failure is reported in the name of the operation. */
    void start(Object operation) {
        if (running.get()) return;
        String prefix = operation + ": ";
        startedAt = tracker.clock().nanoTime();
        if (running.getAndSet(true)) return;
        try {
            var _ = PlatformThreads.submit(() -> ask(prefix));
        } catch (OutOfMemoryError noThread) {
            running.set(false);
            throw noThread;
        }
    }

    private void ask(String prefix) {
        try {
            question.run();
        } catch (RuntimeException | Error e) {
            if (tracker.failure() != null) return;
            if (tracker.isIdle()) Log.log(Level.WARNING, prefix + "a check has failed after the operation's end", e);
            tracker.fail(Failures.restate(prefix, e));
        } finally {
            running.set(false);
        }
    }

    boolean isRunning() {
        return running.get();
    }

    long startedAt() {
        return startedAt;
    }
}
