package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.UnexpectedMessages.NONE;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.nio.ByteBuffer;

/**
 * A hash index of the records in one buffer of {@link UnexpectedMessages}, in native memory like them. Each bucket chains
 * its records from the oldest to the newest. The caller compares the keys.
 */
final class RecordIndex {
    /** No record is shorter than this, so each starts in a cell of its own. */
    private static final int CELL = 64;

    // Each cell has a pair of links, to its record's neighbours. So has each bucket, to its first and its last record.
    private static final int NEXT = 0;
    private static final int PREVIOUS = 4;
    private static final int PAIR = 8;

    private final MemorySegment memory;
    private final ByteBuffer links;
    private final int cells;
    private final int buckets;

    /** The buffer's capacity is a power of two. */
    RecordIndex(SegmentAllocator allocator, long capacity) {
        cells = (int) (capacity / CELL);
        buckets = cells / 2;
        memory = allocator.allocate(bytesFor(capacity), Long.BYTES);
        links = Frame.viewOf(memory);
        clear();
    }

    /** The memory of an index for a buffer of this capacity. */
    static long bytesFor(long capacity) {
        return (capacity / CELL + capacity / CELL / 2) * PAIR;
    }

    void clear() {
        memory.fill((byte) NONE);
    }

    void add(long key, long record) {
        int bucket = pairOfBucket(key);
        link(links.getInt(bucket + PREVIOUS), record, bucket);
        link(record, NONE, bucket);
    }

    void remove(long key, long record) {
        link(links.getInt(pairOf(record) + PREVIOUS), next(record), pairOfBucket(key));
    }

    /** The oldest record that may have this key, or {@code NONE}. */
    long first(long key) {
        return links.getInt(pairOfBucket(key) + NEXT);
    }

    /** The next record in this one's bucket, or {@code NONE}. */
    long next(long record) {
        return links.getInt(pairOf(record) + NEXT);
    }

    /** {@code NONE} stands for the bucket itself. */
    private void link(long earlier, long later, int bucket) {
        links.putInt((earlier == NONE ? bucket : pairOf(earlier)) + NEXT, (int) later);
        links.putInt((later == NONE ? bucket : pairOf(later)) + PREVIOUS, (int) earlier);
    }

    private static int pairOf(long record) {
        return (int) (record / CELL) * PAIR;
    }

    private int pairOfBucket(long key) {
        return (cells + ((int) Tags.hash(key) & (buckets - 1))) * PAIR;
    }
}
