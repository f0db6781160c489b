package io.ccl4j.internal.group;

import io.ccl4j.internal.op.Operations;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Waits for the members of a new group, but not for one whose parent group has failed, since that one will not come. */
final class UnlessParentFails implements Task {
    /** The parent may fail just after a member has finished, when the others are about to. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Task arrivals;
    private final Operations parent;
    private final List<Integer> members;
    private long lastMoved = System.nanoTime();

    UnlessParentFails(Task arrivals, Operations parent, List<Integer> members) {
        this.arrivals = arrivals;
        this.parent = parent;
        this.members = members;
    }

    @Override
    public Progress advance() {
        Progress progress = arrivals.advance();
        if (progress != Progress.IDLE) {
            lastMoved = System.nanoTime();
        } else if (System.nanoTime() - lastMoved > GRACE_NANOS) {
            parent.checkUsable();
            for (int member : members) {
                if (member != parent.peers().rank()) parent.peers().checkSound(member);
            }
        }
        return progress;
    }

    @Override
    public List<Integer> awaited() {
        return arrivals.awaited();
    }
}
