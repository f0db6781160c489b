package io.ccl4j.internal.op;

import io.ccl4j.spi.Task;
import java.util.List;

/** An engine's side of a running operation. */
public interface Execution extends Task {
    /** Whether this thread can make it advance. */
    default boolean canAdvanceHere() {
        return true;
    }

    /** Gives up, because the group has failed. What the hardware may still touch, the execution keeps. */
    default void abandon() {}

    /** Makes an engine's stream wait for it, or returns false if some of it is not on a stream of its own yet. */
    default boolean tryDelay(long stream) {
        return false;
    }

    /** What to add to a timeout's message. */
    default String advice() {
        return "";
    }

    /** A task that needs nothing but polling. */
    static Execution of(Task task) {
        return new Execution() {
            @Override
            public Progress advance() {
                return task.advance();
            }

            @Override
            public List<Integer> awaited() {
                return task.awaited();
            }
        };
    }
}
