package io.ccl4j.internal.dispatch.device.memory;

/** A stream that work is queued on. */
public interface StreamHandle {
    long handle();

    /** Blocks the host until the stream has finished its work. */
    void awaitIdle();
}
