package io.ccl4j.internal.tensor;

import io.ccl4j.CclException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongFunction;
import java.util.function.Predicate;

/** Keeps a bounded amount of freed memory for reuse, since taking it from the system is slow. */
public final class Pool {
    private static final long SMALLEST_BLOCK = 512;
    private static final long FIRST_COLLECTION = 1L << 30;
    private static final long CLEANER_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final LongFunction<Block> system;
    private final Predicate<CclException> isShortage;
    private final long cacheLimit;

    /** Free blocks by capacity, the least recently used size first. */
    private final LinkedHashMap<Long, ArrayDeque<Block>> cache = new LinkedHashMap<>(16, 0.75f, true);

    private long allocated;
    private long cached;
    private long collectAt = FIRST_COLLECTION;

    /** {@code isShortage} tells a lack of memory from the system's other failures. */
    public Pool(LongFunction<Block> system, Predicate<CclException> isShortage, long cacheLimit) {
        this.system = system;
        this.isShortage = isShortage;
        this.cacheLimit = cacheLimit;
    }

    /** Rounds up by at most an eighth, so that tensors of changing shape find blocks to reuse. */
    static long capacity(long bytes) {
        long step = Math.max(SMALLEST_BLOCK, Long.highestOneBit(bytes) / 8);
        return Math.max(bytes, (bytes + step - 1) & -step);
    }

    public Block take(long bytes) {
        if (bytes == 0) return Block.EMPTY;
        long capacity = capacity(bytes);
        synchronized (this) {
            ArrayDeque<Block> free = cache.get(capacity);
            if (free != null && !free.isEmpty()) {
                cached -= capacity;
                allocated += capacity;
                return free.removeLast();
            }
        }
        if (hasDoubled()) collectForgottenTensors();
        Block block = fromSystem(capacity);
        synchronized (this) {
            allocated += capacity;
        }
        return block;
    }

    /** Counts a block from elsewhere as taken. */
    synchronized Block adopt(Block block) {
        allocated += block.capacity();
        return block;
    }

    /** A block that is not {@code reusable} goes back to the system. */
    void give(Block block, boolean reusable) {
        long capacity = block.capacity();
        if (capacity == 0) return;
        boolean fits = reusable && capacity <= cacheLimit;
        synchronized (this) {
            allocated -= capacity;
            if (fits) {
                cached += capacity;
                cache.computeIfAbsent(capacity, _ -> new ArrayDeque<>()).add(block);
                if (cached <= cacheLimit) return;
            }
        }
        if (fits) trim(cacheLimit);
        else block.free().run();
    }

    public synchronized long allocatedBytes() {
        return allocated;
    }

    public synchronized long cachedBytes() {
        return cached;
    }

    /** Frees cached blocks until at most {@code limit} bytes of them are left, even if one of them fails. */
    public void trim(long limit) {
        List<Block> evicted = new ArrayList<>();
        synchronized (this) {
            while (cached > limit) {
                Block block = cache.firstEntry().getValue().pollFirst();
                if (block == null) {
                    cache.pollFirstEntry();
                } else {
                    cached -= block.capacity();
                    evicted.add(block);
                }
            }
        }
        RuntimeException first = null;
        for (Block block : evicted) {
            try {
                block.free().run();
            } catch (RuntimeException e) {
                if (first == null) first = e;
            }
        }
        if (first != null) throw first;
    }

    private Block fromSystem(long capacity) {
        try {
            return system.apply(capacity);
        } catch (CclException e) {
            if (!isShortage.test(e)) throw e;
            collectForgottenTensors();
            trim(0);
            return system.apply(capacity);
        }
    }

    private synchronized boolean hasDoubled() {
        return allocated > collectAt;
    }

    /** The collector does not see this memory, so tensors that nobody closed would pile up unless it is asked to run. */
    private void collectForgottenTensors() {
        System.gc();
        LockSupport.parkNanos(CLEANER_NANOS);
        synchronized (this) {
            collectAt = Math.max(FIRST_COLLECTION, 2 * allocated);
        }
    }
}
