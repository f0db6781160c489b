package io.ccl4j.internal.util;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Keeps objects for reuse, so that a call which is made again and again allocates nothing. The first thread to ask has a
 * slot of its own, which costs it no atomic step. All other threads share a second.
 */
public final class Spare<T> {
    private final AtomicLong owner = new AtomicLong();
    private @Nullable T owned;
    private final AtomicReference<@Nullable T> shared = new AtomicReference<>();

    /** Returns null if there is none, because it has not been made yet or another thread is using it. */
    public @Nullable T take() {
        long self = Thread.currentThread().threadId();
        T own = owner.get() == self ? owned : null;
        if (own != null) {
            owned = null;
            return own;
        }
        if (owner.get() == 0) owner.compareAndSet(0, self);
        return shared.getAndSet(null);
    }

    /** The caller must not touch the object afterwards. */
    public void put(T reusable) {
        if (owner.get() == Thread.currentThread().threadId()) owned = reusable;
        else shared.setRelease(reusable);
    }
}
