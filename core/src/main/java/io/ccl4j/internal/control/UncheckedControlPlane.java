package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.spi.Task;
import java.util.concurrent.atomic.AtomicLong;

/** What is common to the control planes whose other ranks compare no calls: all their state is on this rank. */
abstract class UncheckedControlPlane implements ControlPlane {
    private final Members members;
    private final AtomicLong collectives = new AtomicLong();
    private volatile boolean hasLeft;

    UncheckedControlPlane(Members members) {
        this.members = members;
    }

    @Override
    public final Members members() {
        return members;
    }

    @Override
    public final long nextCollective() {
        return collectives.getAndIncrement();
    }

    @Override
    public final Task compare(CallFingerprint call, int peer) {
        return Task.done();
    }

    @Override
    public void leave(CclException cause) {
        hasLeft = true;
    }

    @Override
    public final boolean hasLeft() {
        return hasLeft;
    }

    @Override
    public final void close() {
        leave(new CclException("the group is closed"));
    }
}
