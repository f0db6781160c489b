package io.ccl4j.transport.link;

/**
 * A blocked Bloom filter of hashed tags: each sets four bits of one word. It takes a byte for each tag, so it stays in
 * the processor's cache where a hash table does not. When it is full, about 3% of absent tags are false positives.
 *
 * <p>One thread at a time adds. Bits are never cleared, so any thread may ask meanwhile.
 */
final class TagFilter {
    private static final int TAGS_PER_WORD = 8;

    private final long[] words;
    private int added;

    /** The capacity is a multiple of 8. */
    TagFilter(int capacity) {
        words = new long[capacity / TAGS_PER_WORD];
    }

    int capacity() {
        return words.length * TAGS_PER_WORD;
    }

    boolean isFull() {
        return added >= capacity();
    }

    void add(long hash) {
        words[wordOf(hash)] |= bitsOf(hash);
        added++;
    }

    boolean mayContain(long hash) {
        long bits = bitsOf(hash);
        return (words[wordOf(hash)] & bits) == bits;
    }

    private int wordOf(long hash) {
        return (int) Math.unsignedMultiplyHigh(hash, words.length);
    }

    /** A shift takes only the lowest six bits of its distance. */
    private static long bitsOf(long hash) {
        return 1L << hash | 1L << (hash >>> 6) | 1L << (hash >>> 12) | 1L << (hash >>> 18);
    }
}
