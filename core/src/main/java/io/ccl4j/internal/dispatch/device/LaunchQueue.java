package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Launches one device's calls in their {@link LaunchOrder}, one at a time, as vendors require.
 *
 * <p>A call enters the queue once all its ranks have arrived, and they commit to it at the heads of their queues. So
 * each of them is then free to call the vendor. The exception is an <em>attempt</em>, which takes the head of an empty
 * queue before its peers have arrived, and gives way if other calls come.
 *
 * <p>Whichever thread polls does the launching. Such a thread also enforces timeouts, so a call that may block is
 * handed to the device's own thread.
 */
final class LaunchQueue {
    private static final Progress HANDED_OVER = Progress.MOVED;

    /** After an attempt has been in the way of other calls, this many calls make none. */
    private static final int ATTEMPTS_FORGONE = 256;

    private final Executor deviceThread;

    /** Set by the thread that works on the head of the queue, and cleared by the one that finishes with it. */
    private final AtomicBoolean busy = new AtomicBoolean();

    /** Held during calls on communicators. */
    private final ReentrantLock vendor = new ReentrantLock();

    private final LaunchOrder order = new LaunchOrder();

    /** Whether calls are waiting behind the head. */
    private volatile boolean contended;

    private int attemptsToForgo;
    private volatile @Nullable DeviceCall head;

    LaunchQueue(String device) {
        deviceThread = new ThreadPoolExecutor(
                0, 1, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), PlatformThreads.named("ccl4j-" + device));
    }

    /** Makes the call the head, as an attempt, if the queue is empty. Tells whether it has. */
    synchronized boolean tryAttempt(DeviceCall call) {
        if (head != null || contended) return false;
        if (attemptsToForgo > 0) {
            attemptsToForgo--;
            return false;
        }
        call.makeAttempt();
        head = call;
        return true;
    }

    /** Whether an attempt at the head should give way. */
    boolean isContended() {
        return contended;
    }

    synchronized void onAttemptGaveWay() {
        attemptsToForgo = ATTEMPTS_FORGONE;
    }

    synchronized long propose() {
        contended = true;
        return order.propose();
    }

    synchronized void schedule(DeviceCall call, long time, long tieBreak) {
        order.schedule(call, time, tieBreak);
    }

    /** Ends a proposal, after its calls have been scheduled or given up. */
    synchronized void close(long proposal) {
        order.close(proposal);
        moveUp();
    }

    /** Adds a call whose ranks do not agree on its place. */
    synchronized void append(DeviceCall call) {
        if (head == null && !contended) {
            head = call;
        } else {
            order.append(call);
            moveUp();
        }
    }

    private void moveUp() {
        if (head == null) head = order.poll();
        if (contended == order.isEmpty()) contended = !order.isEmpty();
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
        if (call.isToBeLaunched() && !(call.mayLaunchOnThisThread() && vendor.tryLock())) return handOver(call, true);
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
                head = null;
                moveUp();
            }
            call.finishTurn();
        } finally {
            if (locked) vendor.unlock();
        }
    }
}
