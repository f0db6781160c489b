package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;

/** A message that came before its receive: an offer, or an eager message with as much as has arrived of it. */
final class Arrival {
    final Frame header;

    /** The offer's number, or 0 for an eager message. */
    final long offer;

    final MemorySegment buffer;
    long filled;

    Arrival(Frame header, long offer) {
        this.header = header;
        this.offer = offer;
        this.buffer = MemorySegment.ofArray(new byte[offer == 0 ? (int) header.size() : 0]);
    }

    /** Whether it can be received without more from its sender. */
    boolean isWhole() {
        return offer == 0 && filled == header.size();
    }
}
