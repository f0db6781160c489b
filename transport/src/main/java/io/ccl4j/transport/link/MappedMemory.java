package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A process's memory that its peers on the same host can map. They touch a range of it only under a <em>loan</em>,
 * which the owner makes for one operation and names by a positive number. Any thread may call.
 */
public interface MappedMemory {
    /** Stands in place of a loan or an id where there is none. */
    long NONE = 0;

    /** Below this size, two copies through a ring cost less than a loan. */
    long SMALLEST_LOAN = 32 << 10;

    /** What a peer passes to {@link #attach}, or {@link #NONE} if this process cannot map memory. */
    long id();

    /** Lends a range. Returns {@link #NONE} if it lies in other memory, or too many loans are open. */
    long lend(MemorySegment memory, long offset, long bytes);

    /** Ends a loan if no peer has claimed it, and tells whether it did. */
    boolean tryWithdraw(long loan);

    /** Ends a loan. From then on no peer changes the range, or takes what it reads there for the lent bytes. */
    void reclaim(long loan);

    /** A peer may write only to whole pages of a loan, since only those can be taken from a peer that is frozen. */
    long pageSize();

    /** Maps a peer's memory, or returns null if it is out of reach. */
    @Nullable
    Peer attach(long id);

    /** The memory of a peer, which may be this same process. Nothing may use it during or after {@link #close}. */
    interface Peer extends AutoCloseable {
        /** What {@link #claim} returns for a loan that has ended. */
        long ENDED = -1;

        MemorySegment memory();

        /** Keeps a loan of at least this size from being withdrawn, and returns its offset in {@link #memory()}. */
        long claim(long loan, long bytes);

        /** Whether the loan is still open. If so, all that was read from it until now is what the owner lent. */
        boolean isOpen(long loan);

        /** Must come before each write to a loan. Returns false, and allows no write, if the loan has ended. */
        boolean beginWrite(long loan);

        void endWrite(long loan);

        @Override
        void close();
    }
}
