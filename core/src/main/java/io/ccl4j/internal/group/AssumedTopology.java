package io.ccl4j.internal.group;

import io.ccl4j.spi.Topology;
import java.net.InetAddress;

/**
 * Stands in for the places of ranks that are not ccl4j's, and do not tell them. Those ranks choose their calls without
 * regard to places, so this gives the even layout in which a backend has the most calls, and refuses the least.
 */
record AssumedTopology(int rank, int size) implements Topology {
    private static final int RANKS_PER_HOST = 8;

    @Override
    public String host(int member) {
        return String.valueOf(size % RANKS_PER_HOST == 0 ? member / RANKS_PER_HOST : 0);
    }

    @Override
    public int device(int member) {
        return 0;
    }

    /** The wildcard leaves the choice of a network to the vendor's own settings, as on the other ranks. */
    @Override
    public InetAddress address() {
        return InetAddress.ofLiteral("0.0.0.0");
    }
}
