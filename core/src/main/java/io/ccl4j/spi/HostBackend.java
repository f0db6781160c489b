package io.ccl4j.spi;

/** A backend for tensors in host memory. */
public non-sealed interface HostBackend extends Backend {
    /** Makes one rank's communicator for a new group. */
    HostCommunicator open(HostLinks links, Settings settings);
}
