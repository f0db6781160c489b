package io.ccl4j.internal.mapped;

import io.ccl4j.transport.link.MappedMemory;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A heap as its peers see it. A process attaches each heap once, for as long as a link or a group uses it. */
final class PeerHeap implements MappedMemory.Peer {
    private static final Map<Long, PeerHeap> ATTACHED = new HashMap<>();

    private final SharedSegment segment;
    private final LoanTable loans;
    private int users;

    private PeerHeap(SharedSegment segment) {
        this.segment = segment;
        loans = new LoanTable(segment.memory());
    }

    /** Returns null if the heap is out of reach. Each caller closes the result once. */
    static @Nullable PeerHeap attach(long id) {
        synchronized (ATTACHED) {
            PeerHeap heap = ATTACHED.get(id);
            if (heap == null) {
                SharedSegment segment = SharedSegment.attach(id);
                if (segment == null) return null;
                Pages.keepOutOfCoreDumps(segment.memory());
                heap = new PeerHeap(segment);
                ATTACHED.put(id, heap);
            }
            heap.users++;
            return heap;
        }
    }

    @Override
    public MemorySegment memory() {
        return segment.memory();
    }

    @Override
    public long claim(long loan, long bytes) {
        return loans.claim(loan, bytes);
    }

    @Override
    public boolean isOpen(long loan) {
        return loans.isOpen(loan);
    }

    @Override
    public boolean beginWrite(long loan) {
        return loans.tryChange(loan, 1);
    }

    @Override
    public void endWrite(long loan) {
        var _ = loans.tryChange(loan, -1);
    }

    @Override
    public void close() {
        synchronized (ATTACHED) {
            if (--users > 0) return;
            ATTACHED.remove(segment.id());
        }
        segment.detach();
    }
}
