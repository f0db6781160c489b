package io.ccl4j.transport.link;

import org.jspecify.annotations.Nullable;

/**
 * Lets the progress thread sleep while a link is quiet, and wakes it at the next frame. It is set and rung under the
 * link's lock.
 *
 * <p>The event loop reads that frame, and rings the bell. It cannot watch shared memory, so a peer that writes the frame
 * there also sends a WAKE frame on the socket.
 */
final class Doorbell {
    /**
     * A link is polled until it has been quiet this long. Ringing the bell wakes up to three threads, and so costs about as
     * much as the three polls that fit into this time.
     */
    private static final long QUIET_NANOS = 3_000_000;

    private volatile @Nullable Runnable sleeper;

    /** The thread that would sleep clears this without the lock. A lost update only sets the bell early. */
    private boolean hadTraffic;

    private long quietSinceNanos = System.nanoTime();

    /** Any thread may ask. */
    boolean isSet() {
        return sleeper != null;
    }

    /** Notes any traffic since the last call, and tells whether the silence is long enough. Only the sleeper calls. */
    boolean checkQuiet() {
        long now = System.nanoTime();
        if (hadTraffic) {
            hadTraffic = false;
            quietSinceNanos = now;
        }
        return now - quietSinceNanos >= QUIET_NANOS;
    }

    /** Has {@code wakeUp} run once, at the next traffic. */
    void set(Runnable wakeUp) {
        sleeper = wakeUp;
    }

    /** Something has arrived, or there is something to write that needs polls. */
    void onTraffic() {
        hadTraffic = true;
        Runnable wakeUp = sleeper;
        if (wakeUp == null) return;
        sleeper = null;
        wakeUp.run();
    }
}
