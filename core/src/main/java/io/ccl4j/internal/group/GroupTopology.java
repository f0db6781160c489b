package io.ccl4j.internal.group;

import io.ccl4j.internal.control.Members;
import io.ccl4j.spi.Topology;
import java.net.InetAddress;

/** Where a group's ranks are, from what they told each other at init. */
record GroupTopology(Job job, Members members) implements Topology {
    @Override
    public int rank() {
        return members.rank();
    }

    @Override
    public int size() {
        return members.size();
    }

    @Override
    public String host(int rank) {
        return job.hostOf(members.worldRank(rank));
    }

    @Override
    public int device(int rank) {
        return job.deviceOf(job.peer(members.worldRank(rank)));
    }

    @Override
    public InetAddress address() {
        return job.peer(members.worldRank(rank())).address().getAddress();
    }
}
