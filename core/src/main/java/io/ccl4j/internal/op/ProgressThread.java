package io.ccl4j.internal.op;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/** A rank's thread for the operations that nobody is awaiting. It sleeps while there are none. */
public final class ProgressThread implements AutoCloseable {
    /** How often it looks whether an operation is still being awaited. */
    private static final long RECHECK_NANOS = 1_000_000;

    private final Queue<Operation<?>> added = new ConcurrentLinkedQueue<>();
    private final List<Operation<?>> running = new ArrayList<>();
    private final Thread thread;
    private volatile boolean closed;

    public ProgressThread(int rank) {
        thread = PlatformThreads.named("ccl4j-progress-" + rank).newThread(this::run);
        thread.start();
    }

    void add(Operation<?> operation) {
        added.add(operation);
        LockSupport.unpark(thread);
    }

    private void run() {
        while (!closed || !running.isEmpty() || !added.isEmpty()) {
            try {
                var _ = Wait.until(this::pollAll, Clock.SYSTEM, Wait.FOREVER);
            } catch (Throwable e) {
                // An operation catches its own failures, so this is a lack of heap, and the next poll may do better.
                Log.log(Level.WARNING, "A poll has failed, and is tried again", e);
            }
            // An interrupt means nothing to this thread, and would turn its sleep into a spin.
            var _ = Thread.interrupted();
            if (!running.isEmpty()) LockSupport.parkNanos(RECHECK_NANOS);
            else if (!closed && added.isEmpty()) LockSupport.park();
        }
    }

    /** It is done when no operation needs this thread. */
    private Progress pollAll() {
        boolean moved = false;
        boolean needed = false;
        for (Operation<?> next = added.poll(); next != null; next = added.poll()) moved |= running.add(next);
        for (Operation<?> operation : running) {
            if (operation.isAwaited()) continue;
            needed = true;
            moved |= operation.poll() != Progress.IDLE;
        }
        running.removeIf(Operation::isDone);
        return moved ? Progress.MOVED : needed ? Progress.IDLE : Progress.DONE;
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
    }
}
