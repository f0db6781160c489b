package io.ccl4j.internal.device;

import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.spi.Driver;

/** One device's events, of which a bounded number are kept for reuse. */
final class Events {
    private static final int MOST_SPARE = 256;

    private final Driver driver;
    private final long[] spare = new long[MOST_SPARE];
    private int spareCount;

    Events(Driver driver) {
        this.driver = driver;
    }

    /** Marks the work on a stream so far with an event, which the caller gives back. */
    long record(long stream) {
        long event = takeSpare();
        if (event == 0) event = driver.createEvent();
        try {
            driver.record(event, stream);
        } catch (RuntimeException e) {
            giveBack(event);
            throw e;
        }
        return event;
    }

    void giveBack(long event) {
        if (keep(event)) return;
        PlatformThreads.call(() -> {
            driver.bind();
            driver.destroyEvent(event);
            return true;
        });
    }

    /** Like {@link #record}, for a stream that is not ours. */
    Mark mark(long stream) {
        long event = record(stream);
        return new Mark() {
            @Override
            public boolean isReached() {
                return driver.isReached(event);
            }

            @Override
            public void delay(long other) {
                driver.bind();
                driver.waitFor(other, event);
            }

            @Override
            public void close() {
                giveBack(event);
            }
        };
    }

    private synchronized long takeSpare() {
        return spareCount == 0 ? 0 : spare[--spareCount];
    }

    private synchronized boolean keep(long event) {
        if (spareCount == MOST_SPARE) return false;
        spare[spareCount++] = event;
        return true;
    }
}
