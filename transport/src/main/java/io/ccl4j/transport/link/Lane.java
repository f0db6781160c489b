package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;

/** The writing end of one direction of a link. One thread at a time writes. */
interface Lane {
    /** The most payload that a frame should carry here. */
    int chunk();

    /** Copies a frame into the lane, or returns false when there is no room yet. */
    boolean offer(Frame frame, MemorySegment payload, long offset);

    /** How many frames have been taken. */
    long taken();

    /** How many of those would still arrive if this process ended now. */
    long secured();
}
