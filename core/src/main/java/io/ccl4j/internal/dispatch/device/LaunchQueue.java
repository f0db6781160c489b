package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Launches one device's calls in the order of submission, one at a time, as vendors require.
 *
 * <p>A call looks for its peers only at the head of the queue. So when they agree, each of them is free to call the
 * vendor, and a cycle of waiting ranks times out here, where it can be undone.
 *
 * <p>Whichever thread polls does the launching. Such a thread also enforces timeouts, so a call that may block is
 * handed to the device's own thread.
 */
final class LaunchQueue {
    private static final Progress HANDED_OVER = Progress.MOVED;

    private final Executor deviceThread;

    /** Set by the thread that works on the head of the queue, and cleared by the one that finishes with it. */
    private final AtomicBoolean busy = new AtomicBoolean();

    /** Held during calls on communicators. */
    private final ReentrantLock vendor = new ReentrantLock();

    private final ArrayDeque<DeviceCall> behindHead = new ArrayDeque<>();
    private volatile @Nullable DeviceCall head;

    LaunchQueue(String device) {
        deviceThread = new ThreadPoolExecutor(
                0, 1, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), PlatformThreads.named("ccl4j-" + device));
    }

    /** Adds an operation's calls, with no others between them. */
    synchronized void add(List<DeviceCall> calls) {
        for (int i = 0; i < calls.size(); i++) {
            if (head == null) head = calls.get(i);
            else behindHead.add(calls.get(i));
        }
    }

    /** Launches the calls that are ready, and tells whether anything has moved. It never blocks. */
    boolean advance() {
        boolean moved = false;
        while (head != null && !busy.get() && busy.compareAndSet(false, true)) {
            Progress progress = Progress.IDLE;
            try {
                progress = advanceHead();
            } finally {
                // Otherwise the device's thread has the head, and clears the flag itself.
                if (progress != HANDED_OVER) busy.setRelease(false);
            }
            if (progress != Progress.DONE) return moved || progress == HANDED_OVER;
            moved = true;
        }
        return moved;
    }

    /** Is done when the head has had its turn, and idle while it waits for its peers. */
    private Progress advanceHead() {
        DeviceCall call = head;
        if (call == null) return Progress.IDLE;
        if (call.begin()) return handOver(call, false);
        Progress progress = call.prepare();
        while (progress == Progress.MOVED) progress = call.prepare();
        if (progress == Progress.IDLE) return progress;
        // Another group's teardown may be holding the lock for long.
        if (call.isToBeLaunched() && !vendor.tryLock()) return handOver(call, true);
        finishTurn(call);
        return Progress.DONE;
    }

    /** Runs calls on communicators between launches. */
    void betweenLaunches(Runnable calls) {
        vendor.lock();
        try {
            calls.run();
        } finally {
            vendor.unlock();
        }
    }

    /** Has the device's thread take the head of the queue to its end, and then go on with the calls behind it. */
    private Progress handOver(DeviceCall call, boolean prepared) {
        try {
            deviceThread.execute(() -> Log.ifFails("A launch has failed", () -> {
                try {
                    // This wait ends with the operation's, whose timeout fails the group.
                    if (!prepared) Wait.uninterruptibly(call::prepare, Clock.SYSTEM, Wait.FOREVER);
                    if (call.isToBeLaunched()) vendor.lock();
                    finishTurn(call);
                } finally {
                    busy.setRelease(false);
                }
                advance();
            }));
            return HANDED_OVER;
        } catch (RuntimeException | Error noThread) {
            call.drop(noThread);
            finishTurn(call);
            return Progress.DONE;
        }
    }

    /** If the call is to be launched, this thread holds the vendor's lock. */
    private void finishTurn(DeviceCall call) {
        boolean locked = call.isToBeLaunched();
        try {
            synchronized (this) {
                head = behindHead.poll();
            }
            call.finishTurn();
        } finally {
            if (locked) vendor.unlock();
        }
    }
}
