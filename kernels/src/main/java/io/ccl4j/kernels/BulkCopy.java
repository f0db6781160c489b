package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl4j.kernels.Routines.Routine;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Copies between segments of any kind and alignment, and makes no garbage. The two ranges must not overlap. A long copy
 * runs in pieces, between which a garbage collection can start.
 */
public final class BulkCopy {
    /** The C library streams whole cache lines, and needs room to align them. */
    private static final long LEAST_STREAMED = 128;

    private BulkCopy() {}

    /** Copies through the caches, which suits data that is read again soon. */
    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        if (bytes <= Routines.CALL_BYTES) {
            // With layouts, the JDK skips its loops for short copies, which cost a new JVM much time to compile.
            MemorySegment.copy(from, JAVA_BYTE, fromOffset, to, JAVA_BYTE, toOffset, bytes);
        } else {
            inPieces(null, from, fromOffset, to, toOffset, bytes);
        }
    }

    /**
     * Copies past the caches where the processor can, which suits a transfer that is too large for them. The bytes are
     * visible to other threads and processes before any later store is. Neither segment may be one of the {@link MappedFiles}, unless nobody cuts it short, as with a ring.
     */
    public static void stream(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        inPieces(KernelLibrary.routinesFor(bytes, false), from, fromOffset, to, toOffset, bytes);
    }

    /** Streams with these routines, or copies in Java if there are none. */
    static void inPieces(
            @Nullable Routines routines,
            MemorySegment from,
            long fromOffset,
            MemorySegment to,
            long toOffset,
            long bytes) {
        Routines.checkRange(from, fromOffset, bytes, false);
        Routines.checkRange(to, toOffset, bytes, true);
        MemorySegment none = MemorySegment.NULL;
        for (long done = 0; done < bytes; done += Routines.CALL_BYTES) {
            long piece = Math.min(Routines.CALL_BYTES, bytes - done);
            long read = fromOffset + done;
            long write = toOffset + done;
            if (routines == null || piece < LEAST_STREAMED) {
                copy(from, read, to, write, piece);
            } else {
                routines.call(Routine.STREAM, from, read, to, write, none, 0, none, 0, piece, 0, 0, 0);
            }
        }
        VarHandle.storeStoreFence();
    }
}
