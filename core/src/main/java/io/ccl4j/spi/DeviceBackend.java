package io.ccl4j.spi;

/** A backend for an accelerator whose vendor library queues work on streams. */
public non-sealed interface DeviceBackend extends Backend {
    /** Opens a device for the life of the process. Called once for each, on a platform thread. */
    Driver open(int device);

    /**
     * Reads a new group's settings.
     *
     * @throws IllegalArgumentException if a value cannot be read or honoured
     */
    CommunicatorFactory configure(Settings settings, boolean isWorld);
}
