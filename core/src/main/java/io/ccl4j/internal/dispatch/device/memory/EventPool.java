package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.internal.tensor.StreamEvent;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Driver;
import java.util.concurrent.atomic.AtomicLong;

/** One device's events, of which a bounded number are kept for reuse. */
public final class EventPool {
    private static final int MOST_SPARE = 256;

    private final Driver driver;
    private final long[] spare = new long[MOST_SPARE];
    private int spareCount;

    /** The event that was given back last, or 0. Calls that follow one another use only this one, and need no lock. */
    private final AtomicLong latest = new AtomicLong();

    public EventPool(Driver driver) {
        this.driver = driver;
    }

    /** Records an event behind the work that is on a stream now. The caller gives the event back. */
    public long record(long stream) {
        long event = latest.getAndSet(0);
        if (event == 0) event = takeSpare();
        if (event == 0) event = driver.createEvent();
        try {
            driver.record(event, stream);
        } catch (RuntimeException e) {
            giveBack(event);
            throw e;
        }
        return event;
    }

    public void giveBack(long event) {
        if (latest.compareAndSet(0, event) || keep(event)) return;
        Log.ifFails(
                "An event was not given back",
                () -> PlatformThreads.call(() -> {
                    driver.bind();
                    driver.destroyEvent(event);
                    return true;
                }));
    }

    /** Like {@link #record}, on an engine's stream. Closing the result gives the event back. It throws once an abort may have dropped the engine's work. */
    StreamEvent recordOnEngine(long stream, AbortGate aborts) {
        long mark = aborts.mark();
        long event = record(stream);
        return new StreamEvent() {
            @Override
            public boolean isComplete() {
                boolean isReached = driver.isReached(event);
                aborts.requireNoAbortSince(mark);
                return isReached;
            }

            @Override
            public void makeWait(long other) {
                aborts.requireNoAbortSince(mark);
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
