package io.ccl4j.internal.tensor;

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

    /** Makes later work on another stream wait for it. */
    void delay(long stream);

    @Override
    void close();
}
