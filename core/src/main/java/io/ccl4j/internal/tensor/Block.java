package io.ccl4j.internal.tensor;

import java.lang.foreign.MemorySegment;

/**
 * A piece of memory, and how to give it back to the system.
 *
 * @param memory on a device it has length 0, so that the host cannot read through it
 */
public record Block(MemorySegment memory, long capacity, Runnable free) {
    static final Runnable NOTHING = () -> {};
    static final Block EMPTY = new Block(MemorySegment.NULL, 0, NOTHING);
}
