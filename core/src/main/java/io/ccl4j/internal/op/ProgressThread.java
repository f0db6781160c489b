package io.ccl4j.internal.op;

import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A rank's thread for the operations that nobody is awaiting. It sleeps while there are none.
 *
 * <p>It puts aside an operation that is only waiting for its partner, until a link wakes it or its deadline comes. It
 * then polls the group's links instead, once for all such operations. While the links are quiet too, it sleeps until they
 * wake it.
 */
public final class ProgressThread implements AutoCloseable {
    /** How often it looks whether an operation is still being awaited. */
    private static final long RECHECK_NANOS = 1_000_000;

    /** How long an operation is polled before it is put aside, since most partners come sooner. */
    private static final long PATIENCE_NANOS = 2_000_000;

    /** How long it sleeps at most while operations are put aside, after which it looks at their deadlines. */
    private static final long LONGEST_SLEEP_NANOS = 1_000_000_000;

    /** The thread dozes while more operations than this start within {@link #RECHECK_NANOS}. */
    private static final int MOST_WAKE_UPS = 8;

    private final Clock clock;
    private final Queue<WorkHandle> added = new ConcurrentLinkedQueue<>();

    /** The newest operation stays out of {@link #added}, since its caller mostly sees it to its end before the next. */
    private final AtomicReference<@Nullable WorkHandle> newest = new AtomicReference<>();

    /** How many operations have started. Threads race for this count, which only steers the dozing. */
    private int started;

    /** How many operations of each group sleep, and need its links read. */
    private final Map<ControlPlane, Integer> watched = new ConcurrentHashMap<>();

    private final Thread thread;
    private final Runnable wakeUp = this::wake;
    private volatile boolean closed;

    /**
     * Whether it wakes by itself every {@link #RECHECK_NANOS}, so that new operations need not wake it. That would cost their
     * callers more than a short operation does.
     */
    private volatile boolean dozes;

    /** Set before a sleep and cleared by a wake-up, since a wait for a link's lock in between may use up the unpark. */
    private volatile boolean awaitsWakeUp;

    // These belong to the thread.
    private final List<Entry> running = new ArrayList<>();
    private final Map<WorkHandle, Entry> aside = new HashMap<>();
    private final NavigableSet<Entry> byDeadline =
            new TreeSet<>(Comparator.<Entry>comparingLong(entry -> entry.due).thenComparingLong(entry -> entry.number));
    private final long origin;
    private long entries;
    private long countedSince = System.nanoTime();
    private int startedBefore;

    private static final class Entry {
        final WorkHandle operation;
        final long number;

        /** When to try to put it aside or, once it has been, when to poll it again. */
        long due;

        Entry(WorkHandle operation, long number, long due) {
            this.operation = operation;
            this.number = number;
            this.due = due;
        }
    }

    public ProgressThread(int rank, Clock clock) {
        this.clock = clock;
        origin = clock.nanoTime();
        thread = PlatformThreads.named("ccl4j-progress-" + rank).newThread(this::run);
        thread.start();
    }

    /** Takes a new operation. One that its own thread {@code mayAwait} can go without a poll for {@link #RECHECK_NANOS}. */
    void add(WorkHandle operation, boolean mayAwait) {
        started++;
        WorkHandle previous = newest.getAndSet(operation);
        if (previous != null && !previous.hasEnded()) added.add(previous);
        if (!mayAwait || !dozes) wake();
    }

    /** Takes back an operation that it had put aside. */
    void resume(WorkHandle operation) {
        added.add(operation);
        wake();
    }

    /** Has the thread take the new operations now, since somebody is waiting. The caller polls {@code own} itself. */
    void hurry(@Nullable WorkHandle own) {
        if (hasUntaken(own)) wake();
    }

    private boolean hasUntaken(@Nullable WorkHandle apartFrom) {
        WorkHandle last = newest.get();
        return (last != null && last != apartFrom && !last.hasEnded()) || !added.isEmpty();
    }

    private void wake() {
        if (awaitsWakeUp) awaitsWakeUp = false;
        LockSupport.unpark(thread);
    }

    void watch(ControlPlane group) {
        if (watched.merge(group, 1, Integer::sum) == 1) wake();
    }

    void unwatch(ControlPlane group) {
        watched.computeIfPresent(group, (_, count) -> count == 1 ? null : count - 1);
    }

    private void run() {
        while (!closed || !running.isEmpty() || hasUntaken(null)) {
            try {
                var _ = Wait.until(this::pollAll, Clock.SYSTEM, Wait.FOREVER);
                // An interrupt means nothing to this thread, and would turn its sleep into a spin.
                var _ = Thread.interrupted();
                decideOnDozing();
                if (!dozes && running.isEmpty() && sleepIfQuiet()) continue;
            } catch (Throwable e) {
                // An operation catches its own failures, so this is a lack of heap, and the next poll may do better.
                Log.log(Level.WARNING, "A poll has failed, and is tried again", e);
            }
            LockSupport.parkNanos(RECHECK_NANOS);
        }
    }

    /** Returns false if a link needs polls. Otherwise it returns once there is work, or a deadline has come. */
    private boolean sleepIfQuiet() {
        awaitsWakeUp = true;
        boolean quiet = true;
        for (ControlPlane group : watched.keySet()) quiet &= group.wakeOnTraffic(wakeUp);
        if (!quiet || !awaitsWakeUp || closed || hasUntaken(null)) return quiet;
        if (byDeadline.isEmpty()) LockSupport.park();
        else LockSupport.parkNanos(Math.min(byDeadline.first().due - (clock.nanoTime() - origin), LONGEST_SLEEP_NANOS));
        return true;
    }

    private void decideOnDozing() {
        long now = System.nanoTime();
        if (now - countedSince < RECHECK_NANOS) return;
        dozes = started - startedBefore > MOST_WAKE_UPS;
        startedBefore = started;
        countedSince = now;
    }

    /** It is done when no operation needs this thread at once. */
    private Progress pollAll() {
        boolean moved = false;
        boolean needed = false;
        long now = clock.nanoTime() - origin;
        if (!watched.isEmpty()) {
            for (ControlPlane group : watched.keySet()) moved |= group.pollUnattended();
        }
        while (!byDeadline.isEmpty() && byDeadline.first().due <= now) {
            byDeadline.removeFirst().operation.wake();
        }
        for (WorkHandle next = added.poll(); next != null; next = added.poll()) moved |= take(next, now);
        WorkHandle last = newest.get() == null ? null : newest.getAndSet(null);
        if (last != null) moved |= take(last, now);

        int kept = 0;
        for (int i = 0; i < running.size(); i++) {
            Entry entry = running.get(i);
            if (!entry.operation.isAttended()) {
                needed = true;
                moved |= entry.operation.poll() != Progress.IDLE;
            }
            if (!entry.operation.hasEnded() && (entry.due > now || !tryPutAside(entry, now)))
                running.set(kept++, entry);
        }
        while (running.size() > kept) running.removeLast();

        return moved ? Progress.MOVED : needed ? Progress.IDLE : Progress.DONE;
    }

    private boolean take(WorkHandle operation, long now) {
        Entry woken = aside.isEmpty() ? null : aside.remove(operation);
        if (woken != null) {
            byDeadline.remove(woken);
            unwatch(operation.tracker.control());
        }

        return !operation.hasEnded() && running.add(new Entry(operation, entries++, now + PATIENCE_NANOS));
    }

    /** Returns true if the operation will come back through {@link #resume}. */
    private boolean tryPutAside(Entry entry, long now) {
        WorkHandle operation = entry.operation;
        entry.due = now + PATIENCE_NANOS;
        operation.putAside.set(true);
        long allowed = operation.watch();
        if (allowed == 0) return !operation.putAside.getAndSet(false);
        entry.due = now + Math.max(allowed, PATIENCE_NANOS);
        aside.put(operation, entry);
        byDeadline.add(entry);
        watched.merge(operation.tracker.control(), 1, Integer::sum);
        return true;
    }

    @Override
    public void close() {
        closed = true;
        wake();
    }
}
