package io.ccl4j.spi;

import java.util.List;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** Work that goes on by being polled. One thread polls at a time, though not always the same one. */
public interface Task {
    /** What one poll came to. */
    enum Progress {
        /** Nothing could be done. */
        IDLE,
        /** Something was done, so the next poll is worth making at once. */
        MOVED,
        /** The task has succeeded. */
        DONE
    }

    /** Does what can be done without waiting. It throws to fail, and is not called again after that or {@code DONE}. */
    Progress advance();

    /** The ranks that it is waiting for, which a timeout names. */
    List<Integer> awaited();

    /** A task that has succeeded. */
    static Task done() {
        return AllOf.NONE;
    }

    /** Tasks that run side by side. */
    static Task all(List<? extends Task> tasks) {
        return tasks.size() == 1 ? tasks.getFirst() : new AllOf(tasks);
    }

    /** Starts {@code count} tasks in order, such that task i starts only when task i - {@code depth} has succeeded. */
    static Task pipeline(long count, int depth, LongFunction<Task> start) {
        return count == 1 ? start.apply(0) : new Pipeline(count, depth, start);
    }

    /** This task, and after it the one that {@code next} starts. */
    default Task then(Supplier<Task> next) {
        return new Pipeline(2, 1, index -> index == 0 ? this : next.get());
    }

    /** This task, and after it an action that does not wait. */
    default Task thenRun(Runnable action) {
        Task first = this;
        return new Task() {
            @Override
            public Progress advance() {
                Progress progress = first.advance();
                if (progress == Progress.DONE) action.run();
                return progress;
            }

            @Override
            public List<Integer> awaited() {
                return first.awaited();
            }
        };
    }
}
