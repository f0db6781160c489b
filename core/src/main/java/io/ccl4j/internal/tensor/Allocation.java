package io.ccl4j.internal.tensor;

import io.ccl4j.internal.op.PlatformThreads;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Counts the users of a block, which is freed once its owner has closed it and every holder has let go. */
final class Allocation {
    private static final int OWNER = 1;
    private static final int MOVING = 2;
    private static final int HOLDER = 4;

    private final AtomicInteger users = new AtomicInteger(OWNER);

    /** Null if the block is somebody else's. */
    private final @Nullable Pool pool;

    private volatile Block block;
    private volatile boolean reusable = true;

    Allocation(Block block, @Nullable Pool pool) {
        this.block = block;
        this.pool = pool;
    }

    Block block() {
        return block;
    }

    /** Has the block go back to the system in the end, and not to another tensor. */
    void preventReuse() {
        reusable = false;
    }

    boolean isClosed() {
        return (users.get() & OWNER) == 0;
    }

    /** Becomes a holder, unless the owner has closed. */
    boolean tryHold() {
        for (int now = users.get(); (now & OWNER) != 0; now = users.get()) {
            if ((now & MOVING) != 0) LockSupport.parkNanos(1000);
            else if (users.compareAndSet(now, now + HOLDER)) return true;
        }
        return false;
    }

    /** Adds a holder on behalf of one that exists. */
    void holdAgain() {
        users.addAndGet(HOLDER);
    }

    /** Has the same memory freed in another way. */
    void relabel(Block same) {
        block = same;
        reusable = false;
    }

    /** Changes over to the block that {@code move} fills, unless there is another holder than the caller. */
    boolean tryMove(Supplier<Block> move) {
        if (pool == null || !users.compareAndSet(OWNER + HOLDER, OWNER + HOLDER + MOVING)) return false;
        try {
            Block old = block;
            block = pool.adopt(move.get());
            pool.give(old, reusable);
            reusable = false;
            return true;
        } finally {
            users.addAndGet(-MOVING);
        }
    }

    void release() {
        if (users.addAndGet(-HOLDER) == 0) free(false);
    }

    void close(boolean byUser) {
        if (users.getAndUpdate(now -> now & ~OWNER) == OWNER) free(byUser);
    }

    /** Giving back a stranger's block runs the stranger's code, which must not hold up one of ccl4j's threads. */
    private void free(boolean onUsersThread) {
        if (pool != null) pool.give(block, reusable);
        else if (onUsersThread) block.free().run();
        else if (!block.free().equals(Block.NOTHING)) PlatformThreads.execute(block.free());
    }
}
