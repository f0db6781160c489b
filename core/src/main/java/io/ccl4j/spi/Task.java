package io.ccl4j.spi;

import java.util.List;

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
}
