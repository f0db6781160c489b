package io.ccl4j.cpu;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The scratch memory of a group's running collective. It is made on first use, and kept until the group is closed. */
final class Workspace implements AutoCloseable {
    /** The algorithms ask for no more than this, except in groups of more than 1,024 ranks, which need 2 KiB a rank. */
    static final long SOFT_LIMIT = 2 << 20;

    private static final long SMALLEST = 4 << 10;

    private @Nullable Arena arena;
    private volatile MemorySegment memory = MemorySegment.NULL;

    /**
     * Returns memory of at least this size. Its contents are undefined, and earlier results of this method may be
     * freed.
     */
    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena
    MemorySegment atLeast(long bytes) {
        if (bytes > memory.byteSize()) {
            close();
            arena = Arena.ofShared();
            memory = arena.allocate(Math.max(SMALLEST, Long.highestOneBit(bytes - 1) * 2), 64);
        }
        return memory;
    }

    long byteSize() {
        return memory.byteSize();
    }

    @Override
    public void close() {
        memory = MemorySegment.NULL;
        if (arena != null) arena.close();
        arena = null;
    }
}
