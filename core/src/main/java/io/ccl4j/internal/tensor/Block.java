package io.ccl4j.internal.tensor;

import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A piece of memory, and how to give it back to the system.
 *
 * @param memory on a device it has length 0, so that the host cannot read through it
 */
public record Block(MemorySegment memory, long capacity, Runnable free) {
    static final Runnable NOTHING = () -> {};
    static final Block EMPTY = new Block(MemorySegment.NULL, 0, NOTHING);

    /** Frees every block, even if some fail, and then throws the first failure. */
    public static void freeAll(List<Block> blocks) {
        RuntimeException first = null;
        for (Block block : blocks) {
            try {
                block.free.run();
            } catch (RuntimeException e) {
                if (first == null) first = e;
            }
        }
        if (first != null) throw first;
    }
}
