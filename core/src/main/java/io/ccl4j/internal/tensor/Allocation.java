package io.ccl4j.internal.tensor;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Counts the users of a block, which is released once its owner has closed it and nothing has it pinned. */
final class Allocation {
    // The bits of `users`: the owner has not closed it, it is being moved, and above those the number of pins.
    private static final int OWNER = 1;
    private static final int MOVING = 2;
    private static final int PIN = 4;

    private final AtomicInteger users = new AtomicInteger(OWNER);

    /** Null if the block belongs to an engine or to another rank. */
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

    /** Adds a pin, unless the owner has closed the block. While the block is being moved, it waits for the copy. */
    boolean tryPin() {
        for (int now = users.get(); (now & OWNER) != 0; now = users.get()) {
            if ((now & MOVING) != 0) awaitMove();
            else if (users.compareAndSet(now, now + PIN)) return true;
        }
        return false;
    }

    /** Adds a pin for a caller who has one already. */
    void pinAgain() {
        users.addAndGet(PIN);
    }

    /** Returns the blocks that the caller must now free. */
    List<Block> unpin() {
        return users.addAndGet(-PIN) == 0 ? release(false) : List.of();
    }

    /** Replaces the block with one that has the same memory, and frees it in another way. */
    void replaceFree(Block same) {
        block = same;
        reusable = false;
    }

    /** Changes over to the block that {@code move} fills, unless there is another pin than the caller's. */
    boolean tryMove(Supplier<Block> move) {
        if (pool == null || !users.compareAndSet(OWNER + PIN, OWNER + PIN + MOVING)) return false;
        try {
            Block old = block;
            block = pool.adopt(move.get());
            Block.freeAll(pool.giveBack(old, reusable));
            reusable = false;
            return true;
        } finally {
            users.addAndGet(-MOVING);
        }
    }

    /** {@code byUser} is false when the tensor was never closed, and has become unreachable. */
    void close(boolean byUser) {
        if (users.getAndUpdate(now -> now & ~OWNER) != OWNER) return;
        Block.freeAll(release(byUser));
        if (!byUser && pool != null) pool.onCollected();
    }

    /** Releasing a wrapped block runs the user's code, which must not hold up one of ccl4j's threads. */
    private List<Block> release(boolean onUsersThread) {
        if (pool != null) return pool.giveBack(block, reusable);
        if (onUsersThread) return List.of(block);
        if (!block.free().equals(Block.NOTHING)) PlatformThreads.execute(block.free());
        return List.of();
    }

    private void awaitMove() {
        var _ = Wait.uninterruptibly(Wait.isTrue(() -> (users.get() & MOVING) == 0), Clock.SYSTEM, Wait.FOREVER);
    }
}
