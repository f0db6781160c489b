package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;

/** The writing end of a ring or a socket. Guarded by the link's lock. */
interface FrameWriter {
    /** The most payload that a frame of a message of this size should carry here. */
    int chunk(long size);

    /** Copies a frame and its payload, or returns false when there is no room yet. */
    boolean tryWrite(Frame frame, MemorySegment payload, long offset);

    /** How many frames have been written. */
    long written();

    /** How many of the written frames would still arrive if this process ended now. */
    long flushed();

    /** Whether any written frames will stay unread until the peer polls. The event loop reads a socket unprompted. */
    boolean hasUnreadFrames();
}
