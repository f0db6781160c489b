package io.ccl4j.internal.control;

import io.ccl4j.spi.Task;

/** The messages by which ranks commit to a launch. It succeeds once this rank has sent its own, and has all of theirs. */
public interface Exchange extends Task {
    /** Sends this rank's first message, for the commitment with this number. Unless it is {@code willing}, it declines. */
    void open(int peer, long number, boolean willing);

    /** Once it has succeeded, tells whether a rank has declined. */
    boolean takeDeclined();

    /** Stops waiting for a peer that has skipped the attempt. */
    default void abandon() {}
}
