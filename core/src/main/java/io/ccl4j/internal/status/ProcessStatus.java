package io.ccl4j.internal.status;

import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.util.PlatformThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The open groups of this process, and its calls that are still looking for their group's ranks. While there are any, a
 * thread runs a {@link StatusWatcher}.
 */
public final class ProcessStatus {
    /** By this name {@code ccl4j status} tells a rank from any other process. The kernel keeps 15 characters of it. */
    static final String THREAD = "ccl4j-status";

    private static final long TICK_MILLIS = 200;

    private static final Object LOCK = new Object();
    private static final List<OpenGroup> GROUPS = new ArrayList<>();
    private static final List<Meeting> MEETINGS = new ArrayList<>();
    private static boolean isWatched;

    record OpenGroup(OperationTracker tracker, String backend) {}

    /** A call such as init, until it is closed. */
    public static final class Meeting implements AutoCloseable {
        final String description;
        private final long start = System.nanoTime();

        private Meeting(String description) {
            this.description = description;
        }

        long ageMillis() {
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }

        @Override
        public void close() {
            synchronized (LOCK) {
                MEETINGS.remove(this);
                if (isEmpty()) LOCK.notifyAll();
            }
        }
    }

    private ProcessStatus() {}

    public static Meeting meeting(String description) {
        var meeting = new Meeting(description);
        synchronized (LOCK) {
            startWatching();
            MEETINGS.add(meeting);
        }
        return meeting;
    }

    public static void add(OperationTracker group, String backend) {
        synchronized (LOCK) {
            startWatching();
            GROUPS.add(new OpenGroup(group, backend));
        }
    }

    public static void remove(OperationTracker group) {
        synchronized (LOCK) {
            GROUPS.removeIf(open -> open.tracker().equals(group));
            if (isEmpty()) LOCK.notifyAll();
        }
    }

    static List<OpenGroup> groups() {
        synchronized (LOCK) {
            return List.copyOf(GROUPS);
        }
    }

    static List<Meeting> meetings() {
        synchronized (LOCK) {
            return List.copyOf(MEETINGS);
        }
    }

    private static boolean isEmpty() {
        return GROUPS.isEmpty() && MEETINGS.isEmpty();
    }

    private static void startWatching() {
        if (!isWatched)
            PlatformThreads.named(THREAD).newThread(ProcessStatus::watch).start();
        isWatched = true;
    }

    /** The watcher is made only after the first tick, so that loading its classes takes nothing from init. */
    private static void watch() {
        StatusWatcher watcher = null;
        while (true) {
            if (awaitTick()) {
                if (watcher == null) watcher = new StatusWatcher();
                watcher.look();
                continue;
            }
            // The bean goes first, so that the next such thread does not find its name taken.
            if (watcher != null) watcher.unregister();
            synchronized (LOCK) {
                isWatched = !isEmpty();
                if (!isWatched) return;
            }
        }
    }

    /** Returns whether there is still anything to report on. */
    @SuppressWarnings("WaitNotInLoop") // A wake-up that comes early only makes a tick shorter.
    private static boolean awaitTick() {
        synchronized (LOCK) {
            try {
                if (!isEmpty()) LOCK.wait(TICK_MILLIS);
            } catch (InterruptedException e) {
                // An interrupt means nothing to this thread.
            }
            return !isEmpty();
        }
    }
}
