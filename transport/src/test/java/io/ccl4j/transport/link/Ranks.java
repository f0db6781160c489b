package io.ccl4j.transport.link;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** The endpoints of a job whose ranks are all in this process, on loopback. */
final class Ranks implements AutoCloseable {
    private final List<Endpoint> endpoints = new ArrayList<>();

    /** With a null folder, the links use TCP. */
    Ranks(int size, Path ringFolder) throws IOException {
        UUID job = UUID.randomUUID();
        for (int rank = 0; rank < size; rank++) {
            endpoints.add(new Endpoint(InetAddress.getLoopbackAddress(), job, Secret.NONE, rank, size, ringFolder));
        }
        var peers = endpoints.stream()
                .map(each -> new Endpoint.Peer(each.address(), true))
                .toList();
        endpoints.forEach(each -> each.introduce(peers));
    }

    Endpoint get(int rank) {
        return endpoints.get(rank);
    }

    LinkGroup open(int rank, long id) {
        return get(rank).open(id, IntStream.range(0, endpoints.size()).toArray(), (_, _) -> 0);
    }

    /** Opens a group on every rank, and marks it established. */
    List<LinkGroup> establish(long id) {
        List<LinkGroup> groups = IntStream.range(0, endpoints.size())
                .mapToObj(rank -> open(rank, id))
                .toList();
        groups.forEach(LinkGroup::markEstablished);
        return groups;
    }

    @Override
    public void close() {
        endpoints.forEach(Endpoint::close);
    }
}
