package io.ccl4j.internal.control;

import static io.ccl4j.transport.link.MappedMemory.NONE;

import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.MappedMemory;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Has the members of a group on one machine lend each other a tensor for one collective. The loans travel inside the
 * fingerprint check, so all members learn alike whether all have lent. One thread calls at a time.
 *
 * <p>The first call also exchanges the ids of the members' heaps. If any member cannot attach them all, the group never
 * tries again.
 */
public final class GroupLoans implements Task {
    /** Below this size a collective is quicker through the rings. */
    public static final long SMALLEST = MappedMemory.SMALLEST_LOAN;

    /** What a member that cannot attach the heaps sends in place of a loan. */
    private static final long REFUSED = -1;

    private static final int NOBODY = -1;

    private final LinkControlPlane control;
    private final FingerprintCheck check;
    private final @Nullable MappedMemory own;
    private final int rank;

    // These have an entry for each member, once the first call has begun.
    private MappedMemory.@Nullable Peer[] heaps = {};
    private long[] loans = {};
    private long[] offsets = {};

    private boolean introduced;
    private boolean refused;
    private @Nullable CallFingerprint call;
    private MemorySegment tensor = MemorySegment.NULL;
    private long ownLoan = NONE;
    private boolean allLent;

    /** A member that has ended its loan before the collective was over, as it does when it fails. */
    private int defaulter = NOBODY;

    /** {@code own} is null if this rank does not map memory. It still takes part, to say so. */
    GroupLoans(LinkControlPlane control, FingerprintCheck check, @Nullable MappedMemory own) {
        this.control = control;
        this.check = check;
        this.own = own;
        rank = control.members().rank();
    }

    /** Whether a call is worth trying. All members give the same answer. */
    public boolean isPossible() {
        return !refused;
    }

    /** Starts to compare the call, and offers a tensor, which has the same size on all members or else is empty. */
    public void start(CallFingerprint fingerprint, MemorySegment lent) {
        call = fingerprint;
        tensor = lent;
        if (introduced) offer(true);
        else gather(own == null ? NONE : own.id());
    }

    @Override
    public Progress advance() {
        if (defaulter != NOBODY) {
            // Its note, which gives the cause, is on the way.
            control.requirePresent(defaulter);
            return Progress.IDLE;
        }
        Progress progress = check.advance();
        if (progress != Progress.DONE) return progress;
        if (!introduced) {
            introduced = true;
            offer(attachAll());
            return Progress.MOVED;
        }
        allLent = true;
        for (int member = 0; member < loans.length; member++) {
            loans[member] = check.word(member);
            allLent &= loans[member] > NONE;
            refused |= loans[member] == REFUSED;
        }
        if (refused) close();
        else if (!allLent) reclaim();
        return !allLent || claimAll() ? Progress.DONE : Progress.IDLE;
    }

    @Override
    public List<Integer> awaited() {
        return defaulter != NOBODY ? List.of(defaulter) : check.awaited();
    }

    /** Once the task has succeeded, whether every member has lent its tensor. If not, none is lent. */
    public boolean allLent() {
        return allLent;
    }

    /** The memory that holds a member's tensor. */
    public MemorySegment memory(int member) {
        return member == rank ? tensor : heap(member).memory();
    }

    /** Where a member's tensor starts in its {@link #memory}. */
    public long offset(int member) {
        return offsets[member];
    }

    public long pageSize() {
        return Objects.requireNonNull(own).pageSize();
    }

    /**
     * Allows writes to the whole pages of the tensors of the members from {@code first} up to {@code end}, until
     * {@link #endWrites}. After false, here and from {@link #confirmReads}, {@link #advance} throws the cause in time.
     */
    public boolean beginWrites(int first, int end) {
        for (int member = first; member < end; member++) {
            if (member == rank || heap(member).beginWrite(loans[member])) continue;
            endWrites(first, member);
            defaulter = member;
            return false;
        }
        return true;
    }

    public void endWrites(int first, int end) {
        for (int member = first; member < end; member++) {
            if (member != rank) heap(member).endWrite(loans[member]);
        }
    }

    /** Whether all that has been read so far is what the members lent. */
    public boolean confirmReads() {
        for (int member = 0; member < loans.length; member++) {
            if (member != rank && !heap(member).isOpen(loans[member])) defaulter = member;
        }
        return defaulter == NOBODY;
    }

    /** Ends this rank's loan, if it has one open. */
    public void reclaim() {
        long loan = ownLoan;
        ownLoan = NONE;
        call = null;
        tensor = MemorySegment.NULL;
        if (loan != NONE) Objects.requireNonNull(own).reclaim(loan);
    }

    /** Ends this rank's loan, and unmaps the members' heaps. */
    public void close() {
        reclaim();
        for (int member = 0; member < heaps.length; member++) {
            MappedMemory.Peer heap = heaps[member];
            heaps[member] = null;
            if (heap != null) heap.close();
        }
    }

    private void offer(boolean attached) {
        if (attached && own != null) ownLoan = own.lend(tensor, 0, tensor.byteSize());
        gather(attached ? ownLoan : REFUSED);
    }

    private void gather(long value) {
        var _ = check.startWithWord(Objects.requireNonNull(call), ControlPlane.ALL, value);
    }

    private boolean attachAll() {
        heaps = new MappedMemory.Peer[control.members().size()];
        loans = new long[heaps.length];
        offsets = new long[heaps.length];
        for (int member = 0; member < heaps.length; member++) {
            heaps[member] = own == null ? null : own.attach(check.word(member));
            if (heaps[member] == null) return false;
        }
        return true;
    }

    private boolean claimAll() {
        for (int member = 0; member < loans.length; member++) {
            if (member != rank) offsets[member] = heap(member).claim(loans[member], tensor.byteSize());
            if (offsets[member] == MappedMemory.Peer.ENDED) defaulter = member;
        }
        return defaulter == NOBODY;
    }

    private MappedMemory.Peer heap(int member) {
        return Objects.requireNonNull(heaps[member]);
    }
}
