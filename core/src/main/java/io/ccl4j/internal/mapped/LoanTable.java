package io.ccl4j.internal.mapped;

import io.ccl4j.transport.link.MappedMemory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The open loans of a heap, in its first pages, where the owner and its peers change them with atomic instructions.
 *
 * <p>A loan is a serial number above the index of a slot. A slot is a cache line with a state, an offset and a size.
 * The state of an open loan is its serial number above a flag that it has been claimed and a count of the peers that
 * are writing. Serial numbers never repeat, so a peer that wakes late cannot mistake another loan for its own.
 */
final class LoanTable {
    /** Slot 0 is the segment's header. */
    static final int SLOTS = 1024;

    static final long BYTES = (long) SLOTS * SharedSegment.HEADER;

    private static final int SERIAL_SHIFT = 16;
    private static final long SERIAL = -1L << SERIAL_SHIFT;
    private static final long CLAIMED = 1L << (SERIAL_SHIFT - 1);
    private static final long WRITERS = CLAIMED - 1;
    private static final int OFFSET = 8;
    private static final int SIZE = 16;
    private static final VarHandle LONG = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    /** A buffer costs a new JVM less to interpret and compile than a segment does. */
    private final ByteBuffer memory;

    LoanTable(MemorySegment memory) {
        this.memory = memory.asSlice(0, BYTES).asByteBuffer().order(ByteOrder.nativeOrder());
    }

    static int slot(long loan) {
        return (int) loan & (SLOTS - 1);
    }

    // What the owner does.

    /** Opens a loan in a free slot. {@code serial} is positive. */
    long open(int slot, long serial, long offset, long bytes) {
        long loan = serial << SERIAL_SHIFT | slot;
        memory.putLong(at(loan) + OFFSET, offset);
        memory.putLong(at(loan) + SIZE, bytes);
        VarHandle.releaseFence();
        memory.putLong(at(loan), loan & SERIAL);
        return loan;
    }

    boolean tryEndUnclaimed(long loan) {
        return LONG.compareAndSet(memory, at(loan), loan & SERIAL, 0L);
    }

    /** Ends a loan, and tells whether a peer is in the middle of a write. */
    boolean end(long loan) {
        return ((long) LONG.getAndSet(memory, at(loan), 0L) & WRITERS) != 0;
    }

    // What a peer does.

    /** The offset is read first. If the loan is open afterwards, the offset was this loan's. */
    long claim(long loan, long bytes) {
        long offset = memory.getLong(at(loan) + OFFSET);
        boolean fits = bytes <= memory.getLong(at(loan) + SIZE);
        return fits && tryChange(loan, 0) ? offset : MappedMemory.Peer.ENDED;
    }

    boolean isOpen(long loan) {
        VarHandle.fullFence();
        return isOf(loan, memory.getLong(at(loan)));
    }

    /** Marks an open loan as claimed, and adds to its count of writers. Returns false if the loan has ended. */
    boolean tryChange(long loan, int writers) {
        // The guess is right for the only peer of a loan, which then fetches the cache line once.
        long state = (loan & SERIAL) | (writers == 0 ? 0 : CLAIMED) | (writers < 0 ? 1 : 0);
        while (isOf(loan, state)) {
            long found = (long) LONG.compareAndExchange(memory, at(loan), state, (state | CLAIMED) + writers);
            if (found == state) return true;
            state = found;
        }
        return false;
    }

    private static boolean isOf(long loan, long state) {
        return state != 0 && (state & SERIAL) == (loan & SERIAL);
    }

    private static int at(long loan) {
        return slot(loan) * SharedSegment.HEADER;
    }
}
