package io.ccl4j.spi;

import java.util.List;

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

    /**
     * A text for each device that this process sees, which is equal in another process of the machine only for the same
     * device. It is empty if devices cannot be told apart, or if ranks may share one. The probe has found devices.
     */
    default List<String> deviceIds() {
        return List.of();
    }

    /**
     * What to change on this machine, though a job may run without. {@code ccl4j doctor} asks once it has tried a
     * communicator.
     */
    default List<String> advice() {
        return List.of();
    }
}
