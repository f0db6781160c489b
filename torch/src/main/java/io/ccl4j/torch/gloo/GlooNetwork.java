package io.ccl4j.torch.gloo;

import io.ccl4j.CclException;
import io.ccl4j.internal.protocol.ForeignJob;
import io.ccl4j.internal.protocol.HostGroup;
import io.ccl4j.torch.store.GroupStore;
import io.ccl4j.transport.EventLoops;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.net.InetAddress;

/** The address and the event loop that the Gloo groups of one rank share. */
public final class GlooNetwork {

    private final InetAddress address;
    private final EventLoop loop;

    public GlooNetwork(InetAddress address) {
        this.address = address;
        try {
            loop = EventLoops.start("ccl4j-gloo");
        } catch (IOException e) {
            throw new CclException("init: " + e.getMessage(), e);
        }
    }

    /** A lazy group waits for no peer until it needs one. */
    public HostGroup open(ForeignJob.Membership members, GroupStore store, boolean isLazy) {
        var mesh = new Mesh(members.rank(), members.size());
        return new GlooGroup(mesh, new Connector(mesh, loop, address, members.timeout()), store, isLazy);
    }

    public void close() {
        EventLoops.stop(loop);
    }
}
