package io.ccl4j.internal.dispatch.host;

import io.ccl4j.DType;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.GroupLoans;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.reduce.HostReducer;
import io.ccl4j.internal.reduce.Operands;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.spi.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A reduction in one pass over mapped tensors: each rank reads its share from everyone, and writes the result to all
 * who want it. A barrier then tells that every share is done. A group has one of these, and starts it for each call.
 *
 * <p>A rank may write only whole pages of a peer's tensor. So each rank that wants the result folds the two ends of the
 * tensor itself, and holds them back until the barrier, since its peers read the same elements.
 */
final class MappedReduction implements Task {
    /** The most that one poll folds, so that the operation keeps its deadline. */
    private static final long CHUNK = 256 << 10;

    /** Shares are made of cache lines, which also hold whole elements of every type. */
    private static final long LINE = 64;

    private enum Stage {
        LENDING,
        FOLDING,
        BARRIER,
        THROUGH_BACKEND,
        CLOSED
    }

    private final ControlPlane control;
    private final GroupLoans loans;
    private final boolean allowed;
    private final int rank;
    private final int size;
    private final Operands inputs = new Operands();
    private final Operands outputs = new Operands();
    private MemorySegment ends = MemorySegment.NULL;

    private Stage stage = Stage.LENDING;
    private Task messages = Task.done();
    private @Nullable CollectiveCall call;
    private DType type = DType.UINT8;
    private @Nullable Supplier<Task> throughBackend;
    private MemorySegment input = MemorySegment.NULL;
    private MemorySegment output = MemorySegment.NULL;

    // The members whose tensors this rank writes to, and the bytes of its share that are still to be folded.
    private int firstWritten;
    private int endWritten;
    private long next;
    private long end;

    // The sizes of the two ends that are held back.
    private long head;
    private long tail;

    /** {@code allowed} is whether the backend leaves reductions to core, and the group is on one machine. */
    MappedReduction(ControlPlane control, GroupLoans loans, boolean allowed) {
        this.control = control;
        this.loans = loans;
        rank = control.members().rank();
        size = control.members().size();
        this.allowed = allowed && size > 1;
    }

    /** Whether to try it for a tensor of this size. All ranks give the same answer for the same call. */
    boolean takes(CollectiveCall collective, long bytes) {
        return bytes >= GroupLoans.SMALLEST && allowed && collective.kind().reduces() && loans.isPossible();
    }

    /**
     * Compares the call, with checks off too, and reduces one tensor.
     *
     * @param in all of this rank's input, or nothing if that is in several tensors
     * @param out the same as {@code in} except in a reduce-scatter
     * @param fallback starts the same reduction on the backend, for when any rank cannot lend its input
     */
    synchronized Task start(
            CollectiveCall collective, DType ofTensor, MemorySegment in, MemorySegment out, Supplier<Task> fallback) {
        if (stage == Stage.CLOSED) return this;
        call = collective;
        type = ofTensor;
        input = in;
        output = out;
        throughBackend = fallback;
        stage = Stage.LENDING;
        messages = loans;
        loans.start(collective, in);
        return this;
    }

    @Override
    public synchronized Progress advance() {
        // The group has failed, which the operation is about to see.
        if (stage == Stage.CLOSED) return Progress.IDLE;
        if (stage == Stage.FOLDING) return foldChunk();
        Progress progress = messages.advance();
        if (progress != Progress.DONE) return progress;
        if (stage != Stage.LENDING) return finish();
        if (loans.allLent()) {
            plan();
            stage = Stage.FOLDING;
            return foldChunk();
        }
        stage = Stage.THROUGH_BACKEND;
        messages = Objects.requireNonNull(throughBackend).get();
        return Progress.MOVED;
    }

    @Override
    public synchronized List<Integer> awaited() {
        return stage == Stage.FOLDING ? List.of() : messages.awaited();
    }

    /** Called when the group fails or closes. From then on no peer reaches this rank's tensor. */
    synchronized void close() {
        stage = Stage.CLOSED;
        forgetTensors();
        loans.close();
    }

    private void plan() {
        CollectiveCall reduction = Objects.requireNonNull(call);
        long start = 0;
        if (reduction.kind() == Kind.REDUCE_SCATTER) {
            for (int member = 0; member < rank; member++)
                start += reduction.in().counts()[member];
        }
        for (int member = 0; member < size; member++) {
            inputs.add(loans.memory(member), loans.offset(member) + start * type.byteSize());
        }
        switch (reduction.kind()) {
            case ALL_REDUCE -> planShare(0, size);
            case REDUCE -> planShare(reduction.root(), reduction.root() + 1);
            default -> {
                outputs.add(output, 0);
                firstWritten = endWritten = 0;
                next = head = tail = 0;
                end = output.byteSize();
            }
        }
    }

    /** Divides among all ranks what lies in whole pages of every tensor that is written, and folds the rest. */
    private void planShare(int first, int last) {
        long bytes = input.byteSize();
        long page = loans.pageSize();
        long from = 0;
        long to = bytes;
        for (int member = first; member < last; member++) {
            long address = loans.memory(member).address() + loans.offset(member);
            from = Math.max(from, ((-address & (page - 1)) + LINE - 1) & -LINE);
            to = Math.min(to, (bytes - ((address + bytes) & (page - 1))) & -LINE);
        }
        if (from >= to) from = to = 0;
        long lines = (to - from) / LINE;
        next = from + lines * rank / size * LINE;
        end = from + lines * (rank + 1) / size * LINE;
        boolean wanted = first <= rank && rank < last;
        head = wanted ? from : 0;
        tail = wanted ? bytes - to : 0;
        if (head + tail > ends.byteSize()) ends = Arena.ofAuto().allocate(2 * (page + LINE), LINE);
        foldEnd(0, head, 0);
        foldEnd(to, tail, head);
        firstWritten = first;
        endWritten = last;
        for (int member = first; member < last; member++) outputs.add(loans.memory(member), loans.offset(member));
    }

    private void foldEnd(long start, long bytes, long place) {
        if (bytes == 0) return;
        outputs.add(ends, place - start);
        reducer().fold(outputs, inputs, start, bytes);
        outputs.clear();
    }

    private Progress foldChunk() {
        long bytes = Math.min(CHUNK, end - next);
        boolean lent = loans.beginWrites(firstWritten, endWritten);
        if (lent) {
            try {
                reducer().fold(outputs, inputs, next, bytes);
            } finally {
                loans.endWrites(firstWritten, endWritten);
            }
        }
        next += bytes;
        if (!lent || !loans.confirmReads()) {
            // This rank never enters the barrier, so no peer takes what it has written for a result.
            stage = Stage.LENDING;
        } else if (next == end) {
            stage = Stage.BARRIER;
            messages = control.compare(Objects.requireNonNull(call), ControlPlane.ALL);
        }
        return Progress.MOVED;
    }

    private Progress finish() {
        loans.reclaim();
        if (stage == Stage.BARRIER && head + tail > 0) {
            BulkCopy.copy(ends, 0, output, 0, head);
            BulkCopy.copy(ends, head, output, output.byteSize() - tail, tail);
        }
        forgetTensors();
        return Progress.DONE;
    }

    private HostReducer reducer() {
        return Reducers.of(type, Objects.requireNonNull(call).op());
    }

    private void forgetTensors() {
        inputs.clear();
        outputs.clear();
        input = output = MemorySegment.NULL;
        messages = Task.done();
        throughBackend = null;
        call = null;
    }
}
