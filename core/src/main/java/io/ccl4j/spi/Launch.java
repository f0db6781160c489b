package io.ccl4j.spi;

import java.lang.foreign.MemorySegment;

/**
 * Where work is being queued, with memory that stays valid until the stream has passed that work.
 *
 * <p>Only ccl4j implements this interface, which may gain methods.
 */
public interface Launch {
    long stream();

    /** Uninitialised device memory, for work on this stream alone. */
    long deviceScratch(long bytes);

    /** Device memory that holds these values, for work on this stream alone. */
    long deviceIndex(long[] values);

    /** Zeroed host memory, aligned to 64 bytes. */
    MemorySegment hostScratch(long bytes);
}
