package io.ccl4j.internal.device;

import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.spi.Driver;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Launches one device's steps in the order of submission, one at a time, as vendors require.
 *
 * <p>A step looks for its peers only at the head of the queue. So when they agree, each of them is free to call the
 * vendor, and a cycle of waiting ranks times out here, where it can be undone. Whichever thread polls does the
 * launching, except that calls which may block go to the device's own thread.
 */
final class LaunchQueue {
    private final Queue<Step> waiting = new ConcurrentLinkedQueue<>();
    private final ThreadPoolExecutor deviceThread;

    /** Set by the thread that works on the head of the queue, and cleared by the one that finishes with it. */
    private final AtomicBoolean busy = new AtomicBoolean();

    /** Held during calls on communicators. */
    private final ReentrantLock vendor = new ReentrantLock();

    LaunchQueue(Driver driver) {
        deviceThread = new ThreadPoolExecutor(
                0,
                1,
                5,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                PlatformThreads.named("ccl4j-" + driver.name()));
    }

    /** Adds an operation's steps, with no others between them. */
    void add(List<Step> steps) {
        if (steps.size() == 1) waiting.add(steps.get(0));
        else waiting.addAll(steps);
    }

    /** Launches what is ready, and tells whether anything was. For platform threads. */
    boolean advance() {
        boolean moved = false;
        while (!waiting.isEmpty() && busy.compareAndSet(false, true)) {
            Step head = waiting.peek();
            Step.Readiness readiness = head == null ? Step.Readiness.WAITING : head.prepare();
            if (readiness == Step.Readiness.WAITING) {
                busy.set(false);
                break;
            }
            Step step = waiting.remove();
            moved = true;
            if (readiness == Step.Readiness.SKIP) {
                busy.set(false);
            } else if (!step.mayBlock() && vendor.tryLock()) {
                launch(step);
            } else {
                deviceThread.execute(() -> {
                    vendor.lock();
                    launch(step);
                    advance();
                });
            }
        }
        return moved;
    }

    /** Runs calls on communicators between launches. */
    void between(Runnable calls) {
        vendor.lock();
        try {
            calls.run();
        } finally {
            vendor.unlock();
        }
    }

    private void launch(Step step) {
        try {
            step.launch();
        } finally {
            vendor.unlock();
            busy.set(false);
        }
    }
}
