package io.ccl4j.spi;

import java.net.InetAddress;

/**
 * Where the ranks of a group are. Every rank of the group gets the same hosts and devices, so that what a backend
 * decides from them is the same on all.
 *
 * <p>Only ccl4j implements this interface, which may gain methods.
 */
public interface Topology {
    int rank();

    int size();

    /** A name that is equal for the ranks of one host. */
    String host(int rank);

    /** A rank's device, as that rank's own process numbers it. */
    int device(int rank);

    /** The address at which the other ranks reach this one. */
    InetAddress address();
}
