package io.ccl4j.transport.store;

import io.netty.handler.codec.TooLongFrameException;

/** The limits on what a server keeps for all its clients together. Only the server's one thread touches it. */
final class Quota {
    /** What is counted for each key, item or field beside its bytes. */
    static final int OVERHEAD = 64;

    static final int MAX_CLIENTS = 65_536;

    /** For keys, values, queues and waits. */
    static final long MAX_STORED = 192 << 20;

    /** A client that has added more than {@link #HEAVY_CLIENT} stops here, so its flood leaves room for the others. */
    static final long MAX_STORED_BY_HEAVY = 128 << 20;

    private static final long HEAVY_CLIENT = 16 << 20;

    /** For requests that are still arriving. The start of each is not counted, so a small one always gets through. */
    private static final long MAX_ARRIVING = 128 << 20;

    private static final long UNCOUNTED_START = 64 << 10;

    private long arriving;

    static void checkRoom(long stored, long addedByClient, long more) {
        long limit = addedByClient + more > HEAVY_CLIENT ? MAX_STORED_BY_HEAVY : MAX_STORED;
        if (stored + more > limit) throw new TooLongFrameException("the store is full");
    }

    /** Notes that one client's unfinished request has changed in size. */
    void resize(long before, long after) {
        long growth = Math.max(after - UNCOUNTED_START, 0) - Math.max(before - UNCOUNTED_START, 0);
        if (growth > 0 && arriving + growth > MAX_ARRIVING) throw new TooLongFrameException("too many large requests");
        arriving += growth;
    }
}
