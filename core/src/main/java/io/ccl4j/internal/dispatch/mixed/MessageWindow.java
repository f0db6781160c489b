package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.spi.Task;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * Lets the matched messages of one call, with one peer and in one direction, cross a few at a time. So a long list takes
 * no more memory than a short one.
 *
 * <p>A message waits only for those with lower ids, on which its two ends agree. So both ends always run the lowest
 * unfinished one, however they have divided their messages into calls.
 */
final class MessageWindow implements Task {
    private static final int AT_ONCE = 4;

    private final NavigableMap<Long, Supplier<Task>> waiting = new TreeMap<>();
    private final NavigableMap<Long, Task> running = new TreeMap<>();

    void add(long id, Supplier<Task> start) {
        waiting.put(id, start);
    }

    @Override
    public Progress advance() {
        while (!waiting.isEmpty() && running.headMap(waiting.firstKey()).size() < AT_ONCE) {
            var next = waiting.pollFirstEntry();
            running.put(next.getKey(), next.getValue().get());
        }
        boolean moved = advanceEach(running.values());
        return waiting.isEmpty() && running.isEmpty() ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    public List<Integer> awaited() {
        return Task.all(List.copyOf(running.values())).awaited();
    }

    /** Removes the tasks that have succeeded, and tells whether any has moved. */
    static boolean advanceEach(Collection<? extends Task> tasks) {
        boolean moved = false;
        for (Iterator<? extends Task> each = tasks.iterator(); each.hasNext(); ) {
            Progress progress = each.next().advance();
            moved |= progress != Progress.IDLE;
            if (progress == Progress.DONE) each.remove();
        }
        return moved;
    }
}
