package io.ccl4j.spi;

/** A backend for tensors in host memory. */
public non-sealed interface HostBackend extends Backend {
    /** Makes one rank's communicator for a new group. */
    HostCommunicator open(HostLinks links, Settings settings);

    /**
     * Whether its reductions give the bits of {@link Reducer#fold} over all ranks in order. If so, core carries out
     * large ones itself where the ranks can map each other's tensors.
     */
    default boolean reducesInRankOrder() {
        return false;
    }
}
