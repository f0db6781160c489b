package io.ccl4j.internal.call;

import io.ccl4j.internal.control.TensorSignature;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.StreamEvent;
import io.ccl4j.internal.tensor.View;
import java.time.Duration;
import java.util.List;

/**
 * What a user has asked a group to do, once the arguments have passed their checks. A call keeps its tensors pinned
 * until it is released, and owns the scratch memory that is taken for it.
 */
public abstract class Call {
    final ArgumentChecks checks;

    private final MemoryScope memory = new MemoryScope();
    private CallMode mode;
    private StreamEvent after = StreamEvent.COMPLETED;

    // A subclass sets these when it is filled in.
    String name = "";
    long bytes;
    boolean collective;
    int peer = -1;
    int tag;

    Call(ArgumentChecks checks, CallMode mode) {
        this.checks = checks;
        this.mode = mode;
    }

    /** Comes before a call that has been released is filled in again. */
    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    public final void setMode(CallMode next) {
        if (mode != next) mode = next;
    }

    /** The name of the public method. */
    public final String name() {
        return name;
    }

    /** The size of the tensors, or of the larger of a collective's input and output. */
    public final long bytes() {
        return bytes;
    }

    /** Whether all the ranks make it, in the same order as their other collectives. */
    public final boolean isCollective() {
        return collective;
    }

    /** The other rank, if there is just one, and otherwise -1. */
    public final int peer() {
        return peer;
    }

    public final int tag() {
        return tag;
    }

    public Duration timeout() {
        Duration limit = mode.limit();
        return limit != null ? limit : checks.settings().timeout();
    }

    /** Whether its timeout is its own, and not the group's. */
    public final boolean hasOwnLimit() {
        return mode.limit() != null;
    }

    /** Whether it can be taken back as a whole, as long as it has met no partner. */
    public boolean isCancellable() {
        return false;
    }

    /** False for a later step of the making of the group, which users do not see as a call of their own. */
    public boolean isNumbered() {
        return true;
    }

    /** What a message with this tensor is signed with. */
    public long signatureOf(View tensor) {
        return TensorSignature.of(tensor.dtype());
    }

    public final boolean isAsync() {
        return mode.async();
    }

    public final MemoryScope memory() {
        return memory;
    }

    /** The work on an engine's stream that the call must follow. */
    public final StreamEvent after() {
        return after;
    }

    /** Lets go of the tensors and the scratch, and returns the blocks that the caller must now free. */
    public List<Block> release(boolean failed) {
        if (mode.ordered()) {
            after.close();
            after = StreamEvent.COMPLETED;
        }
        return memory.unpinAll();
    }

    /** Checks the tensors, and {@linkplain #pin(View, boolean) pins} each. */
    abstract void checkAndPinTensors();

    /** The last step of making a call. If it throws, nothing stays pinned. */
    final void checkAndPin() {
        try {
            if (mode.ordered()) after = checks.memory().recordEvent(mode.stream());
            checkAndPinTensors();
        } catch (RuntimeException | Error e) {
            Block.freeAll(release(true));
            throw e;
        }
    }

    public final void pin(View view, boolean written) {
        if (mode.nested()) {
            memory.pinAgain(view.storage());
            return;
        }
        checks.checkTensor(view, written, mode.async());
        memory.pin(view.storage());
    }
}
