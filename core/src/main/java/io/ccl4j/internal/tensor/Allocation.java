package io.ccl4j.internal.tensor;

import java.util.concurrent.atomic.AtomicInteger;

/** Counts the users of some memory, which is freed once its owner has closed it and every holder has let go. */
final class Allocation {
    private static final int OWNER = 1;
    private static final int HOLDER = 2;

    private final AtomicInteger users = new AtomicInteger(OWNER);
    private final Runnable free;

    Allocation(Runnable free) {
        this.free = free;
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
        if (users.addAndGet(-HOLDER) == 0) free.run();
    }

    void close() {
        if (users.getAndUpdate(now -> now & ~OWNER) == OWNER) free.run();
    }
}
