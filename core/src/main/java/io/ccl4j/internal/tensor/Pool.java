package io.ccl4j.internal.tensor;

import io.ccl4j.CclException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.Predicate;

/** Keeps a bounded amount of freed memory for reuse, since taking it from the system is slow. */
public final class Pool {
    private static final long SMALLEST_BLOCK = 512;

    private static final long CLEANER_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final LongFunction<Block> system;
    private final Predicate<CclException> isShortage;
    private final long cacheLimit;
    private final long firstCollection;

    /** Free blocks by capacity, the least recently used size first. */
    private final LinkedHashMap<Long, ArrayDeque<Block>> cache = new LinkedHashMap<>(16, 0.75f, true);

    private long allocated;
    private long cached;
    private long collectAt;

    /**
     * @param isShortage tells a lack of memory from the system's other failures
     * @param firstCollection how many bytes may be allocated before the pool first asks for a garbage collection
     *     without a shortage. That is for a system which kills the process instead of refusing an allocation.
     */
    public Pool(LongFunction<Block> system, Predicate<CclException> isShortage, long cacheLimit, long firstCollection) {
        this.system = system;
        this.isShortage = isShortage;
        this.cacheLimit = cacheLimit;
        this.firstCollection = firstCollection;
        this.collectAt = firstCollection;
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
        if (isCollectionDue()) System.gc();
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

    /** Takes a block back, and returns those that the caller must free: this one, or others that make room for it. */
    synchronized List<Block> giveBack(Block block, boolean reusable) {
        long capacity = block.capacity();
        if (capacity == 0) return List.of();
        allocated -= capacity;
        if (!reusable || capacity > cacheLimit) return List.of(block);
        cached += capacity;
        cache.computeIfAbsent(capacity, _ -> new ArrayDeque<>()).add(block);
        return evictDownTo(cacheLimit);
    }

    /** A tensor that nobody closed has been collected, so the next collection may come sooner. */
    synchronized void onCollected() {
        collectAt = Math.max(firstCollection, Math.min(collectAt, 2 * allocated));
    }

    public synchronized long allocatedBytes() {
        return allocated;
    }

    public synchronized long cachedBytes() {
        return cached;
    }

    /** Frees all cached blocks, even if one of them fails. */
    public void emptyCache() {
        Block.freeAll(evictDownTo(0));
    }

    private synchronized List<Block> evictDownTo(long limit) {
        if (cached <= limit) return List.of();
        List<Block> evicted = new ArrayList<>();
        while (cached > limit) {
            Block block = cache.firstEntry().getValue().pollFirst();
            if (block == null) {
                cache.pollFirstEntry();
            } else {
                cached -= block.capacity();
                evicted.add(block);
            }
        }
        return evicted;
    }

    private Block fromSystem(long capacity) {
        try {
            return system.apply(capacity);
        } catch (CclException e) {
            if (!isShortage.test(e)) throw e;
            // Tensors that nobody closed are given back by the cleaner's thread, a moment after a collection.
            System.gc();
            var _ = Wait.uninterruptibly(() -> Progress.IDLE, Clock.SYSTEM, CLEANER_NANOS);
            emptyCache();
            return system.apply(capacity);
        }
    }

    /** The collector does not see this memory, so tensors that nobody closed pile up unless it is asked to run. */
    private synchronized boolean isCollectionDue() {
        if (allocated <= collectAt) return false;
        collectAt = 2 * allocated;
        return true;
    }
}
