package io.ccl4j.transport.store;

import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** A time limit that began at a reading of {@link System#nanoTime()}. */
record Deadline(Duration limit, long start) {
    static Deadline after(Duration limit) {
        if (limit.isNegative()) throw new IllegalArgumentException("a timeout must not be negative: " + limit);
        return new Deadline(limit, System.nanoTime());
    }

    /** Returns the time left, which is 0 once it has run out. A limit of centuries saturates. */
    long nanosLeft() {
        return Math.max(0, TimeUnit.NANOSECONDS.convert(limit) - (System.nanoTime() - start));
    }

    /** Returns this deadline, or an earlier one if more than {@code most} is left. */
    Deadline atMost(Duration most) {
        return nanosLeft() > most.toNanos() ? after(most) : this;
    }

    SocketTimeoutException expired(String waitingFor) {
        return new SocketTimeoutException(
                "timed out after %s ms waiting for %s".formatted(TimeUnit.MILLISECONDS.convert(limit), waitingFor));
    }
}
