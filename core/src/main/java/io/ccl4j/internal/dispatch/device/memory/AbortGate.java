package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.CclException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Tells work on a device whether an abort has hit it. The vendor cannot: once the abort is over, the streams are idle
 * and the events are complete, as if the dropped work had run. So work takes a {@link #mark()} before it starts, and
 * counts as done only if no abort has begun since.
 */
public final class AbortGate {
    /** An abort waits this long for the copies that are running, so that it hits only those that are stuck. */
    private static final long COPY_GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final String device;

    /** Rises when an abort begins and when it ends, so it is odd meanwhile. */
    private final AtomicLong phase = new AtomicLong();

    private final AtomicInteger copies = new AtomicInteger();
    private volatile boolean closed;

    AbortGate(String device) {
        this.device = device;
    }

    public long mark() {
        return phase.get();
    }

    public boolean hasAbortedSince(long mark) {
        return phase.get() != mark || mark % 2 != 0;
    }

    public void requireNoAbortSince(long mark) {
        if (hasAbortedSince(mark)) throw new CclException("the work on " + device + " was aborted");
    }

    /** Waits for an abort to end, and returns a mark. {@link #endCopy()} follows. */
    long beginCopy() {
        if (!tryBeginCopy()) Wait.uninterruptibly(Wait.isTrue(this::tryBeginCopy), Clock.SYSTEM, Wait.FOREVER);
        return mark();
    }

    private boolean tryBeginCopy() {
        if (closed) return false;
        copies.incrementAndGet();
        if (!closed) return true;
        endCopy();
        return false;
    }

    void endCopy() {
        copies.decrementAndGet();
    }

    /** Runs an abort, which ends within a bound. Only one runs at a time. */
    public void during(Runnable abort) {
        closed = true;
        Wait.uninterruptibly(Wait.isTrue(() -> copies.get() == 0), Clock.SYSTEM, COPY_GRACE_NANOS);
        phase.incrementAndGet();
        try {
            abort.run();
        } finally {
            phase.incrementAndGet();
            closed = false;
        }
    }
}
