package io.ccl4j.internal.group;

import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Waits for the members of a new group, but not for one whose parent group has failed, since that one will not come.
 */
final class SubgroupArrival implements Task {
    /** The parent may fail just after one member has made the subgroup, when the others are about to. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Task check;
    private final OperationTracker parent;
    private final int[] members;
    private long lastMoved;

    SubgroupArrival(Task check, OperationTracker parent, int[] members) {
        this.check = check;
        this.parent = parent;
        this.members = members;
        lastMoved = parent.clock().nanoTime();
    }

    @Override
    public Progress advance() {
        Progress progress = check.advance();
        long now = parent.clock().nanoTime();
        if (progress != Progress.IDLE) lastMoved = now;
        if (now - lastMoved <= GRACE_NANOS) return progress;
        parent.requireUsable();
        for (int member : members) {
            if (member != parent.control().members().rank()) parent.control().requireNotFailed(member);
        }
        return progress;
    }

    @Override
    public List<Integer> awaited() {
        return check.awaited();
    }
}
