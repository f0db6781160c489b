package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.OperationListener;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.Wait;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/**
 * Reports a group's operations to the rank's flight recorder of its last few, to JDK Flight Recorder and to listeners.
 * Nothing that a listener throws gets out of here.
 */
public final class Recorder {
    private static final int REMEMBERED = 8;
    private static final int BACKLOG = 1 << 16;
    private static final long FLUSH_SECONDS = 2;
    private static final String LISTENER_FAILED = "A listener has thrown";

    /** What the groups of one rank share. */
    private static final class History {
        final int rank;
        final OperationInfo[] last =
                Stream.generate(OperationInfo::new).limit(REMEMBERED).toArray(OperationInfo[]::new);
        final ThreadPoolExecutor listenerThread = new ThreadPoolExecutor(
                0,
                1,
                1,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(BACKLOG),
                Thread.ofVirtual().name("ccl4j-listeners").factory(),
                (_, _) -> onOverflow());

        /** Threads race for this number. At worst that garbles an entry, and it spares each operation an atomic step. */
        int next;

        volatile boolean overflowed;

        History(int rank) {
            this.rank = rank;
        }

        OperationInfo entry(int number) {
            return last[number & (REMEMBERED - 1)];
        }

        private void onOverflow() {
            if (!overflowed)
                Log.log(Level.WARNING, "The listeners of rank " + rank + " are too slow, and miss operations", null);
            overflowed = true;
        }
    }

    private final History history;
    private final @Nullable Recorder parent;
    private final List<OperationListener> listeners = new CopyOnWriteArrayList<>();

    public Recorder(int worldRank) {
        this.history = new History(worldRank);
        this.parent = null;
    }

    /** For a subgroup, whose operations the parent's listeners hear of too. */
    public Recorder(Recorder parent) {
        this.history = parent.history;
        this.parent = parent;
    }

    public List<OperationListener> listeners() {
        return listeners;
    }

    void onStart(OperationInfo operation) {
        operation.number = history.next++;
        history.entry(operation.number).copyFrom(operation).ended = false;
        operation.timed = hasListeners();
        // This is asked first, since merely loading an event class starts up JDK Flight Recorder.
        if (operation.timed || FlightRecorder.isInitialized())
            Log.ifFails(LISTENER_FAILED, () -> publishStart(operation));
    }

    void onEnd(OperationInfo operation, @Nullable CclException failure) {
        OperationInfo entry = history.entry(operation.number);
        if (entry.number == operation.number) {
            entry.ended = true;
            entry.cause = failure;
        }
        if (operation.timed || operation.event != null)
            Log.ifFails(LISTENER_FAILED, () -> publishEnd(operation, failure));
    }

    private void publishStart(OperationInfo operation) {
        if (FlightRecorder.isInitialized()) {
            operation.event = new OperationEvent();
            operation.event.begin();
        }
        eachListener(listener -> Log.ifFails(LISTENER_FAILED, () -> listener.onStart(operation.operation())));
        operation.nanos = System.nanoTime();
    }

    private void publishEnd(OperationInfo operation, @Nullable CclException failure) {
        OperationInfo record = new OperationInfo().copyFrom(operation);
        record.cause = failure;
        record.nanos = System.nanoTime() - operation.nanos;
        if (operation.event != null) operation.event.commit(record, history.rank);
        if (!operation.timed) return;
        eachListener(listener ->
                history.listenerThread.execute(() -> Log.ifFails(LISTENER_FAILED, () -> listener.onEnd(record))));
    }

    /** The rank's last operations in all its groups, a line each. */
    String summary() {
        var lines = new StringJoiner("\n  ", "\nThe last operations here, oldest first:\n  ", "");
        for (int i = 0, oldest = history.next; i < REMEMBERED; i++) {
            OperationInfo entry = history.entry(oldest + i);
            if (entry.operation().isEmpty()) continue;
            String outcome = !entry.ended ? "unfinished" : entry.cause == null ? "done" : "failed";
            lines.add(entry + (entry.bytes() == 0 ? "" : ", " + entry.bytes() + " bytes") + ": " + outcome);
        }
        return lines.toString();
    }

    /** Gives the listeners a moment to catch up. */
    public void flush() {
        if (!hasListeners()) return;
        CompletableFuture<?> caughtUp = CompletableFuture.runAsync(() -> {}, history.listenerThread);
        var _ = Wait.uninterruptibly(
                Wait.isTrue(caughtUp::isDone), Clock.SYSTEM, TimeUnit.SECONDS.toNanos(FLUSH_SECONDS));
    }

    private boolean hasListeners() {
        return !listeners.isEmpty() || (parent != null && parent.hasListeners());
    }

    private void eachListener(Consumer<OperationListener> action) {
        for (Recorder each = this; each != null; each = each.parent) each.listeners.forEach(action);
    }
}
