package io.ccl4j.internal.util;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Keeps one object for reuse, so that a call which is made again and again allocates nothing. */
public final class Spare<T> {
    private final AtomicReference<@Nullable T> slot = new AtomicReference<>();

    /** Returns null if there is none, because it has not been made yet or another thread is using it. */
    public @Nullable T take() {
        return slot.getAndSet(null);
    }

    /** The caller must not touch the object afterwards. */
    public void put(T reusable) {
        slot.setRelease(reusable);
    }
}
