package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.OperationListener;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.Wait;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/**
 * Reports a group's operations to its listeners, to JDK Flight Recorder and to a trace. Nothing that those throw gets out of here.
 */
public final class Recorder {
    private static final int BACKLOG = 1 << 16;
    private static final long FLUSH_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final String LISTENER_FAILED = "A listener has thrown";

    // The groups of one rank share these.
    final FlightLog log;
    private final int worldRank;
    private final Executor listenerThread;

    private final @Nullable Recorder parent;
    private final List<OperationListener> listeners = new CopyOnWriteArrayList<>();

    public Recorder(int worldRank) {
        this.worldRank = worldRank;
        parent = null;
        log = new FlightLog();
        var warned = new AtomicBoolean();
        String warning = "The listeners of rank " + worldRank + " are too slow, and miss operations";
        listenerThread = new ThreadPoolExecutor(
                0,
                1,
                1,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(BACKLOG),
                Thread.ofVirtual().name("ccl4j-listeners").factory(),
                (_, _) -> {
                    if (!warned.getAndSet(true)) Log.log(Level.WARNING, warning, null);
                });
    }

    /** For a subgroup, whose operations the parent's listeners hear of too. */
    public Recorder(Recorder parent) {
        this.parent = parent;
        log = parent.log;
        worldRank = parent.worldRank;
        listenerThread = parent.listenerThread;
    }

    /** The rank's last few operations, in all its groups. */
    public FlightLog history() {
        return log;
    }

    public List<OperationListener> listeners() {
        return listeners;
    }

    /** Whether anyone wants to hear of an operation. If not, it is neither described nor timed. */
    boolean isObserved() {
        return TraceLog.OF_PROCESS != null || hasListeners() || isJfrRecording();
    }

    void onStart(Observation operation) {
        if (isJfrRecording()) {
            operation.event = new OperationEvent();
            operation.event.begin();
        }
        eachListener(listener -> Log.ifFails(LISTENER_FAILED, () -> listener.onStart(operation.operation())));
        operation.begin();
        if (TraceLog.OF_PROCESS != null) TraceLog.OF_PROCESS.onStart(operation, worldRank);
    }

    void onEnd(Observation operation, Call call, @Nullable CclException failure) {
        Log.ifFails("The end of an operation was not reported", () -> {
            operation.end(call, failure);
            if (TraceLog.OF_PROCESS != null) TraceLog.OF_PROCESS.onEnd(operation);
            if (operation.event != null) operation.event.commit(operation);
            eachListener(listener ->
                    listenerThread.execute(() -> Log.ifFails(LISTENER_FAILED, () -> listener.onEnd(operation))));
        });
    }

    /** Gives the listeners a moment to catch up. */
    public void flush() {
        if (!hasListeners()) return;
        CompletableFuture<?> caughtUp = CompletableFuture.runAsync(() -> {}, listenerThread);
        Wait.uninterruptibly(Wait.isTrue(caughtUp::isDone), Clock.SYSTEM, FLUSH_NANOS);
    }

    /** Merely loading an event class starts up JDK Flight Recorder, so that is tested last. */
    private static boolean isJfrRecording() {
        return FlightRecorder.isInitialized() && OperationEvent.SAMPLE.isEnabled();
    }

    private boolean hasListeners() {
        return !listeners.isEmpty() || (parent != null && parent.hasListeners());
    }

    private void eachListener(Consumer<OperationListener> action) {
        for (Recorder each = this; each != null; each = each.parent) each.listeners.forEach(action);
    }
}
