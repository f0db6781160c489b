package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;

/** The routines of the C library, for one instruction set. The C sources say what each argument means to each. */
interface Routines {
    /**
     * The most bytes that one call should write. A call may get pointers into the heap, so a garbage collection waits
     * until it returns. This many take about 0.2 ms.
     */
    long CALL_BYTES = 1 << 20;

    /** The most elements or runs that one call should handle, where each may need a division or miss the caches. */
    long CALL_STEPS = 1 << 15;

    enum Routine {
        FOLD("ccl4j_fold_"),
        PLANE("ccl4j_plane_"),
        STREAM("ccl4j_stream_");

        private final String prefix;

        Routine(String prefix) {
            this.prefix = prefix;
        }

        String symbol(String instructionSet) {
            return prefix.concat(instructionSet);
        }
    }

    /**
     * Calls a routine. The caller must have checked the bounds, and that the outputs can be written. The call itself
     * checks that the segments are alive and open to this thread, and keeps them alive.
     */
    void call(
            Routine routine,
            MemorySegment a,
            long aAt,
            MemorySegment b,
            long bAt,
            MemorySegment c,
            long cAt,
            MemorySegment d,
            long dAt,
            long p,
            long q,
            long r,
            long s);

    /** Throws what an access to the range from Java would throw. */
    static void checkRange(MemorySegment segment, long offset, long bytes, boolean written) {
        if (written && segment.isReadOnly()) throw new IllegalArgumentException("the segment is read-only");
        if ((offset | bytes) < 0 || bytes > segment.byteSize() - offset) {
            throw new IndexOutOfBoundsException(
                    bytes + " bytes at offset " + offset + " do not fit a segment of " + segment.byteSize());
        }
    }
}
