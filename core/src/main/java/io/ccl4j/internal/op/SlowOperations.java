package io.ccl4j.internal.op;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The unfinished operations of a group, for a thread that reports on them. An operation enters only once it has had to
 * wait, so a quick one never comes here.
 */
public final class SlowOperations {
    /**
     * An operation as it was a moment ago.
     *
     * @param awaited is completed by the thread that polls it, unless that is stuck or the operation ends first
     */
    public record Unfinished(
            String operation,
            long sequence,
            long bytes,
            boolean isCollective,
            String description,
            Duration age,
            CompletableFuture<List<Integer>> awaited) {}

    private final List<Supervisor> operations = new ArrayList<>();

    synchronized void add(Supervisor operation) {
        operations.add(operation);
        operation.slot = operations.size() - 1;
    }

    synchronized void remove(Supervisor operation) {
        Supervisor last = operations.removeLast();
        if (last.slot != operation.slot) {
            operations.set(operation.slot, last);
            last.slot = operation.slot;
        }
    }

    /** Under this lock no operation can end, and so none is used again for another call. */
    public synchronized List<Unfinished> list() {
        return operations.stream().map(Supervisor::describe).toList();
    }
}
