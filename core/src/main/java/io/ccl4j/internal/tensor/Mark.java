package io.ccl4j.internal.tensor;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.op.Idle;
import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.op.Words;
import java.time.Duration;
import java.util.List;

/** A place in an engine's stream. For platform threads, until it is closed. */
public interface Mark extends AutoCloseable {
    /** A place that is behind. */
    Mark PASSED = new Mark() {
        @Override
        public boolean isReached() {
            return true;
        }

        @Override
        public void delay(long stream) {}

        @Override
        public void close() {}
    };

    boolean isReached();

    /** Waits for it on the host, on any thread. */
    default void await(Duration limit) {
        long deadline = System.nanoTime() + limit.toNanos();
        for (var idle = new Idle(); !equals(PASSED) && !PlatformThreads.call(this::isReached); idle.pause()) {
            if (Thread.currentThread().isInterrupted()) {
                throw new CclException("the wait for the engine's stream was interrupted", new InterruptedException());
            }
            if (System.nanoTime() - deadline > 0) {
                throw new CclTimeoutException(
                        "the engine's stream is still busy after " + Words.duration(limit), List.of());
            }
        }
    }

    /** Makes later work on another stream wait for it. */
    void delay(long stream);

    @Override
    void close();
}
