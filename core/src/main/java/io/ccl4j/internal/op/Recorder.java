package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.OperationListener;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/** Tells a group's operations to the rank's record of its last ones, to JDK Flight Recorder and to listeners. */
public final class Recorder {
    private static final System.Logger LOG = System.getLogger("io.ccl4j");
    private static final int REMEMBERED = 8;
    private static final int BACKLOG = 1 << 16;
    private static final long FLUSH_SECONDS = 2;

    /** What the groups of one rank share. */
    private static final class Rank {
        final int number;
        final @Nullable Ticket[] last = new Ticket[REMEMBERED];
        final ThreadPoolExecutor courier = new ThreadPoolExecutor(
                0,
                1,
                1,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(BACKLOG),
                Thread.ofVirtual().name("ccl4j-listeners").factory(),
                (_, _) -> onOverflow());

        /** Threads race for it, which at worst loses an entry, and spares each operation an atomic step. */
        int next;

        volatile boolean overflowed;

        Rank(int number) {
            this.number = number;
        }

        private void onOverflow() {
            if (!overflowed)
                LOG.log(Level.WARNING, "The listeners of rank {0} are too slow, and miss operations", number);
            overflowed = true;
        }
    }

    private final Rank rank;
    private final @Nullable Recorder parent;
    private final List<OperationListener> listeners = new CopyOnWriteArrayList<>();

    public Recorder(int worldRank) {
        this.rank = new Rank(worldRank);
        this.parent = null;
    }

    /** For a group that is made from the parent's, whose listeners hear of it too. */
    public Recorder(Recorder parent) {
        this.rank = parent.rank;
        this.parent = parent;
    }

    public List<OperationListener> listeners() {
        return listeners;
    }

    void onStart(Ticket ticket) {
        rank.last[rank.next++ & (REMEMBERED - 1)] = ticket;
        // Asked first, since merely loading an event class starts up the flight recorder.
        if (FlightRecorder.isInitialized()) {
            ticket.event = new OperationEvent();
            ticket.event.begin();
        }
        ticket.timed = hasListeners();
        if (!ticket.timed) return;
        eachListener(listener -> tell(() -> listener.onStart(ticket.operation())));
        ticket.nanos = System.nanoTime();
    }

    void onEnd(Ticket ticket, @Nullable CclException failure) {
        ticket.cause = failure;
        ticket.ended = true;
        if (ticket.event != null) ticket.event.commit(ticket, rank.number);
        if (!ticket.timed) return;
        ticket.nanos = System.nanoTime() - ticket.nanos;
        eachListener(listener -> rank.courier.execute(() -> tell(() -> listener.onEnd(ticket))));
    }

    /** The rank's last operations in all its groups, a line each. */
    String summary() {
        var lines = new StringJoiner("\n  ", "\nThe last operations here, oldest first:\n  ", "");
        for (int i = 0, start = rank.next; i < REMEMBERED; i++) {
            Ticket ticket = rank.last[(start + i) & (REMEMBERED - 1)];
            if (ticket == null) continue;
            String outcome = !ticket.ended ? "unfinished" : ticket.cause == null ? "done" : "failed";
            lines.add(ticket + (ticket.bytes() == 0 ? "" : ", " + ticket.bytes() + " bytes") + ": " + outcome);
        }
        return lines.toString();
    }

    /** Gives the listeners a moment to catch up. */
    void flush() {
        if (!hasListeners()) return;
        CompletableFuture.runAsync(() -> {}, rank.courier)
                .completeOnTimeout(null, FLUSH_SECONDS, TimeUnit.SECONDS)
                .join();
    }

    private boolean hasListeners() {
        return !listeners.isEmpty() || (parent != null && parent.hasListeners());
    }

    private void eachListener(Consumer<OperationListener> action) {
        for (Recorder each = this; each != null; each = each.parent) each.listeners.forEach(action);
    }

    private static void tell(Runnable listener) {
        try {
            listener.run();
        } catch (RuntimeException e) {
            LOG.log(Level.WARNING, "A listener has thrown", e);
        }
    }
}
