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
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Launches one device's calls in their {@link LaunchOrder}, one at a time, as vendors require.
 *
 * <p>A call enters the queue once all its ranks have arrived, and they commit to it at the heads of their queues. So
 * each of them is then free to call the vendor. The exception is an <em>attempt</em>, which takes the head of an empty
 * queue before its peers have arrived, and gives way if other calls come.
 *
 * <p>Whichever thread starts or polls a call does the launching. Such a thread also enforces timeouts, so a call that may block is
 * handed to the device's own thread.
 */
final class LaunchQueue {
    private static final Progress HANDED_OVER = Progress.MOVED;

    /** After an attempt has been in the way of other calls, this many calls make none. */
    private static final int ATTEMPTS_FORGONE = 256;

    private final Executor deviceThread;

    /** Set by the thread that works on the head of the queue, and cleared by the one that finishes with it. */
    private final AtomicBoolean busy = new AtomicBoolean();

    /** The call whose turn it is. Only the thread that has set {@link #busy} changes it. */
    private final AtomicReference<@Nullable DeviceCall> head = new AtomicReference<>();

    /** Held during calls on communicators. */
    private final ReentrantLock vendor = new ReentrantLock();

    private final LaunchOrder order = new LaunchOrder();

    /** Whether calls are waiting behind the head. */
    private volatile boolean contended;

    /** Threads race for this count, and a stale one is harmless. */
    private int attemptsToForgo;

    LaunchQueue(String device) {
        deviceThread = new ThreadPoolExecutor(
                0, 1, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), PlatformThreads.named("ccl4j-" + device));
    }

    /** Gives the call its turn at once, as an attempt, if the queue is empty. Tells whether it has. */
    boolean tryAttempt(DeviceCall call) {
        if (attemptsToForgo > 0) {
            attemptsToForgo--;
            return false;
        }
        if (!tryTakeEmptyQueue()) return false;
        call.makeAttempt();
        startWith(call);
        return true;
    }

    /** Gives the call its turn at once, if no other has. Its proposal is the first in the order. Tells whether it has. */
    boolean tryStartFirst(DeviceCall call) {
        if (!tryTakeHead()) return false;
        startWith(call);
        return true;
    }

    private boolean tryTakeEmptyQueue() {
        return !contended && tryTakeHead();
    }

    private boolean tryTakeHead() {
        if (!busy.compareAndSet(false, true)) return false;
        if (head.get() == null) return true;
        busy.setRelease(false);
        return false;
    }

    /** A virtual thread makes no vendor call, and leaves the turn to the next thread that polls. */
    private void startWith(DeviceCall call) {
        head.setRelease(call);
        if (Thread.currentThread().isVirtual()) busy.setRelease(false);
        else takeTurn();
    }

    /** Whether an attempt at the head should give way. */
    boolean isContended() {
        return contended;
    }

    void onAttemptGaveWay() {
        attemptsToForgo = ATTEMPTS_FORGONE;
    }

    /** Returns true if the order was empty, so that no other call can take the head until the proposal is closed. */
    synchronized boolean propose(Tickets.Ticket proposal) {
        boolean isFirst = order.isEmpty();
        contended = true;
        order.propose(proposal);
        return isFirst;
    }

    synchronized void schedule(DeviceCall call, long time, long tieBreak) {
        order.schedule(call, time, tieBreak);
    }

    /** Ends a proposal, after its calls have been scheduled or given up. */
    synchronized void close(Tickets.Ticket proposal) {
        order.close(proposal);
        if (order.isEmpty()) contended = false;
    }

    /** Adds a call whose ranks do not agree on its place. */
    void append(DeviceCall call) {
        if (tryTakeEmptyQueue()) startWith(call);
        else appendBehindOthers(call);
    }

    private synchronized void appendBehindOthers(DeviceCall call) {
        contended = true;
        order.append(call);
    }

    private synchronized @Nullable DeviceCall next() {
        DeviceCall next = order.poll();
        if (order.isEmpty()) contended = false;
        return next;
    }

    /** Launches the calls that are ready, and tells whether anything has moved. It never blocks. */
    boolean advance() {
        boolean moved = false;
        while ((contended || head.get() != null) && !busy.get() && busy.compareAndSet(false, true)) {
            Progress progress = takeTurn();
            if (progress != Progress.DONE) return moved || progress == HANDED_OVER;
            moved = true;
        }
        return moved;
    }

    /** This thread has set {@link #busy}. Either it clears that again, or the device's thread does. */
    private Progress takeTurn() {
        Progress progress = Progress.IDLE;
        try {
            progress = advanceHead();
            return progress;
        } finally {
            if (progress != HANDED_OVER) busy.setRelease(false);
        }
    }

    /** Is done when the head has had its turn, and idle while it waits for its peers. */
    private Progress advanceHead() {
        if (head.get() == null) head.setRelease(next());
        DeviceCall call = head.get();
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
            head.setRelease(null);
            call.finishTurn();
        } finally {
            if (locked) vendor.unlock();
        }
    }
}
