package io.ccl4j.internal.tensor;

/** An event that marks a point in an engine's stream. Platform threads may use it until it is closed. */
public interface StreamEvent extends AutoCloseable {
    /** An event that has already completed. */
    StreamEvent COMPLETED = new StreamEvent() {
        @Override
        public boolean isComplete() {
            return true;
        }

        @Override
        public void makeWait(long stream) {}

        @Override
        public void close() {}
    };

    boolean isComplete();

    /** Makes later work on another stream wait for this event. */
    void makeWait(long stream);

    @Override
    void close();
}
