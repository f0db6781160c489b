package io.ccl4j.internal.tensor;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Counts the users of some memory, which is freed once its owner has closed it and every holder has let go. */
final class Allocation {
    private static final int OWNER = 1;
    private static final int HOLDER = 2;

    private final AtomicInteger users = new AtomicInteger(OWNER);
    private final Consumer<Boolean> free;
    private volatile boolean exposed;

    /** {@code free} is told whether the memory was exposed. */
    Allocation(Consumer<Boolean> free) {
        this.free = free;
    }

    void expose() {
        exposed = true;
    }

    boolean isClosed() {
        return (users.get() & OWNER) == 0;
    }

    /** Becomes a holder, unless the owner has closed. */
    boolean tryHold() {
        for (int now = users.get(); (now & OWNER) != 0; now = users.get()) {
            if (users.compareAndSet(now, now + HOLDER)) return true;
        }
        return false;
    }

    /** Adds a holder on behalf of one that exists. */
    void holdAgain() {
        users.addAndGet(HOLDER);
    }

    void release() {
        if (users.addAndGet(-HOLDER) == 0) free.accept(exposed);
    }

    void close() {
        if (users.getAndUpdate(now -> now & ~OWNER) == OWNER) free.accept(exposed);
    }
}
