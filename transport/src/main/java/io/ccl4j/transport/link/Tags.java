package io.ccl4j.transport.link;

/** How tags are spread over hash tables. */
final class Tags {
    private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;

    private Tags() {}

    /**
     * Every bit of the tag affects every part of the hash, since tags such as {@code request << 16} differ only in their high
     * bits. The function is a bijection, so the hash can stand for the tag as a key.
     */
    static long hash(long tag) {
        long mixed = (tag ^ tag >>> 32) * GOLDEN_RATIO;
        mixed = (mixed ^ mixed >>> 32) * GOLDEN_RATIO;
        return mixed ^ mixed >>> 29;
    }
}
