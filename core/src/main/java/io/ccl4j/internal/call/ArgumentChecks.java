package io.ccl4j.internal.call;

import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Overlap;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.Clock;
import java.util.List;

/** The checks that the arguments of all of a group's calls must pass, and what they need to know about the group. */
public record ArgumentChecks(
        Memory memory, ControlPlane control, Members members, GroupSettings settings, Clock clock) {
    public void checkRank(String role, int value) {
        if (value < 0 || value >= members.size()) {
            throw new IllegalArgumentException(role + " " + value + " is out of range: " + members.describe());
        }
    }

    /** Checks the root, and tells whether it is this rank. */
    public boolean isRoot(int root) {
        checkRank("root", root);
        return root == members.rank();
    }

    public void checkPeer(int peer, int tag, boolean batched) {
        checkRank("rank", peer);
        if (peer == members.rank() && !batched) {
            throw new IllegalArgumentException(
                    "rank " + peer + " cannot send to or receive from itself, except tensors in a batch()"
                            + members.inWorld(List.of()));
        }
        checkTag(tag);
    }

    static void checkTag(int tag) {
        if (tag < 0) throw new IllegalArgumentException("tag " + tag + " is negative");
    }

    void checkTensor(View view, boolean written, boolean async) {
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
    }

    static void checkOutputsApart(List<View> outputs) {
        if (Overlap.existsAmong(outputs)) {
            throw new IllegalArgumentException("two outputs of one call would write to the same memory");
        }
    }
}
