package io.ccl4j.internal.call;

import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Overlap;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import java.util.List;

/**
 * One rank of a group, and the checks that the arguments of all its calls must pass.
 *
 * @param members what a refusal says about the group's ranks
 *
 */
public record Caller(Memory memory, int rank, int size, String members, Operations.Rules rules) {
    public void checkRank(String role, int value) {
        if (value < 0 || value >= size) {
            throw new IllegalArgumentException(role + " " + value + " is out of range: " + members);
        }
    }

    public void checkPeer(int peer, int tag, boolean batched) {
        checkRank("rank", peer);
        if (peer == rank && !batched) {
            throw new IllegalArgumentException(
                    "rank " + rank + " cannot send to or receive from itself, except tensors in a batch()");
        }
        if (tag < 0) throw new IllegalArgumentException("tag " + tag + " is negative");
    }

    /** Checks a tensor, and has {@code held} keep its memory. */
    public void admit(View view, boolean written, boolean async, Scratch held) {
        if (!view.memory().equals(memory)) {
            throw new IllegalArgumentException(
                    "the tensor is on " + view.memory().name() + ", but the group is on " + memory.name()
                            + "; move it with to(group.device())");
        }
        view.checkStorageOffset();
        if (written) view.checkWritable();
        if (async && view.storage().isConfined()) {
            throw new IllegalArgumentException(
                    "the tensor wraps a confined arena, but other threads carry out async() and batch() calls;"
                            + " use Arena.ofShared()");
        }
        held.hold(view.storage());
    }

    static void checkApart(List<View> outputs) {
        for (int i = 1; i < outputs.size(); i++) {
            for (int j = 0; j < i; j++) {
                if (Overlap.exists(outputs.get(i), outputs.get(j))) {
                    throw new IllegalArgumentException("two outputs of one call would write to the same memory");
                }
            }
        }
    }
}
