package io.ccl4j.internal.mapped;

import static io.ccl4j.transport.link.MappedMemory.NONE;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * This process's sparse segment: it hands out ranges for tensors, and lends them to peers.
 *
 * <p>A peer may be frozen in the middle of a write when its loan is reclaimed, and wake at any later time. The heap
 * then puts private pages under the range's addresses, so that the peer writes to pages that nobody reads. Such a range
 * is <em>retired</em>: it is never lent or handed out again.
 */
final class MappedHeap {
    /** With this, a process can attach the heaps of some hundred peers. Further tensors get ordinary memory. */
    private static final long LARGEST = 256L << 30;

    /** A range that is retired moves in pieces, so that it never takes twice its memory. */
    private static final long MOVED_AT_ONCE = 4 << 20;

    private final SharedSegment segment;

    /** A second attachment, which keeps the shared pages within reach where the first has private ones. */
    private final MemorySegment shared;

    private final LoanTable loans;
    private final FreeRanges free = new FreeRanges();
    private final List<Range> retired = new ArrayList<>();

    /** The ranges that were freed while they were lent, as happens to a tensor whose memory another one wraps. */
    private final List<Range> freedOnLoan = new ArrayList<>();

    // The loans by slot, in memory that no peer can write.
    private final BitSet openSlots = new BitSet();
    private final long[] starts = new long[LoanTable.SLOTS];
    private final long[] ends = new long[LoanTable.SLOTS];
    private long serial;

    private MappedHeap(SharedSegment segment, MemorySegment shared) {
        this.segment = segment;
        this.shared = shared;
        loans = new LoanTable(shared);
        openSlots.set(0);
        free.add(new Range(Pages.roundUp(LoanTable.BYTES), shared.byteSize()));
    }

    /** Returns null if the system does not allow a heap, or could not free a part of one. */
    static @Nullable MappedHeap create() {
        if (!Pages.maySparselyMap()) return null;
        long bytes = Math.min(Pages.physicalBytes(), LARGEST);
        SharedSegment segment = SharedSegment.create(bytes, true);
        if (segment == null) return null;
        Pages.keepOutOfCoreDumps(segment.memory());
        boolean frees = Pages.freeShared(segment.memory().asSlice(bytes - Pages.SIZE));
        PeerHeap again = frees ? PeerHeap.attach(segment.id()) : null;
        if (again != null) return new MappedHeap(segment, again.memory());
        segment.detach();
        return null;
    }

    long id() {
        return segment.id();
    }

    /** Returns zeroed memory that starts on a page, or null if there is no room. */
    synchronized @Nullable MemorySegment allocate(long bytes) {
        Range range = bytes > LARGEST ? null : free.take(Pages.roundUp(bytes));
        return range == null ? null : range.of(segment.memory());
    }

    /** Takes back what {@link #allocate} returned, and gives its pages to the system. */
    void free(MemorySegment memory) {
        long start = memory.address() - segment.memory().address();
        var range = new Range(start, start + memory.byteSize());
        synchronized (this) {
            if (isLent(range)) {
                freedOnLoan.add(range);
                return;
            }
        }
        // This takes long for a large range, and must not hold up the loans of other threads.
        var _ = Pages.freeShared(range.of(shared));
        synchronized (this) {
            if (isRetired(range.start(), range.end())) Pages.freePrivate(memory);
            else free.add(range);
        }
    }

    long lend(MemorySegment memory, long offset, long bytes) {
        long start = memory.address() + offset - segment.memory().address();
        if (!memory.isNative() || start < LoanTable.BYTES || start > shared.byteSize() - bytes) return NONE;
        synchronized (this) {
            int slot = openSlots.nextClearBit(1);
            if (slot == LoanTable.SLOTS
                    || isRetired(start, start + bytes)
                    || !memory.scope().isAlive()) return NONE;
            openSlots.set(slot);
            starts[slot] = start;
            ends[slot] = start + bytes;
            return loans.open(slot, ++serial, start, bytes);
        }
    }

    boolean tryWithdraw(long loan) {
        if (!loans.tryEndUnclaimed(loan)) return false;
        release(LoanTable.slot(loan));
        return true;
    }

    void reclaim(long loan) {
        int slot = LoanTable.slot(loan);
        if (loans.end(loan)) retire(slot);
        release(slot);
    }

    /** Replaces the whole pages of a loan with private copies. */
    private synchronized void retire(int slot) {
        var range = new Range(Pages.roundUp(starts[slot]), ends[slot] & -Pages.SIZE);
        if (range.start() >= range.end()) return;
        retired.add(range);
        Pages.makePrivate(range.of(segment.memory()));
        for (long start = range.start(); start < range.end(); start += MOVED_AT_ONCE) {
            var piece = new Range(start, Math.min(start + MOVED_AT_ONCE, range.end()));
            piece.of(segment.memory()).copyFrom(piece.of(shared));
            var _ = Pages.freeShared(piece.of(shared));
        }
    }

    private synchronized void release(int slot) {
        openSlots.clear(slot);
        if (freedOnLoan.isEmpty()) return;
        List<Range> waiting = List.copyOf(freedOnLoan);
        freedOnLoan.clear();
        for (Range range : waiting) free(range.of(segment.memory()));
    }

    private boolean isLent(Range range) {
        for (int slot = openSlots.nextSetBit(1); slot >= 0; slot = openSlots.nextSetBit(slot + 1)) {
            if (range.overlaps(starts[slot], ends[slot])) return true;
        }
        return false;
    }

    private boolean isRetired(long start, long end) {
        for (int i = 0; i < retired.size(); i++) {
            if (retired.get(i).overlaps(start, end)) return true;
        }
        return false;
    }
}
