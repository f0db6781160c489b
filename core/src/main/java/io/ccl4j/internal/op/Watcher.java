package io.ccl4j.internal.op;

import io.ccl4j.spi.Task.Progress;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/** A rank's thread for the operations that nobody is waiting for. It sleeps while there are none. */
public final class Watcher implements AutoCloseable {
    private static final long DRIVEN_SLEEP_NANOS = 1_000_000;

    private final Queue<Operation> added = new ConcurrentLinkedQueue<>();
    private final Thread thread;
    private volatile boolean closed;

    public Watcher(int rank) {
        thread = PlatformThreads.named("ccl4j-progress-" + rank).newThread(this::run);
        thread.start();
    }

    void watch(Operation operation) {
        if (operation.advance(true) == Progress.DONE) return;
        added.add(operation);
        LockSupport.unpark(thread);
    }

    private void run() {
        List<Operation> running = new ArrayList<>();
        var idle = new Idle();
        while (!closed || !running.isEmpty() || !added.isEmpty()) {
            boolean moved = false;
            for (Operation next = added.poll(); next != null; next = added.poll()) moved |= running.add(next);
            boolean polled = false;
            for (Operation operation : running) {
                if (operation.isDriven()) continue;
                polled = true;
                moved |= operation.advance(true) != Progress.IDLE;
            }
            running.removeIf(Operation::isDone);

            if (moved) idle.reset();
            else if (polled) idle.pause();
            else if (!running.isEmpty()) LockSupport.parkNanos(DRIVEN_SLEEP_NANOS);
            else if (!closed) LockSupport.park();
        }
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
    }
}
