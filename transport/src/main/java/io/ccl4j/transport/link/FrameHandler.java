package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;

/** Takes frames from a ring or a socket. */
@FunctionalInterface
interface FrameHandler {
    /** The frame's payload starts at {@code offset}, and is readable only during the call. */
    void onFrame(Frame frame, MemorySegment payload, long offset);
}
