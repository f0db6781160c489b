package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * An all-gather in which a rank talks only to its two neighbours on the ring. A broadcast is the case in which all
 * parts but one are empty.
 *
 * <p>A part travels backward from its owner to the first rank of the owner's host, and forward to all the other ranks.
 * So it enters every other host once, and never comes back to its own. Parts travel in chunks, so that all links are
 * busy even if only one part is large: the first chunk of each part, nearest owner first, then the second, and so on.
 */
final class RingAllGather {
    private static final int FORWARD = 1;
    private static final int BACKWARD = -1;

    /** A part that passes this rank in one direction. */
    private record Passage(MemorySegment part, boolean received, boolean sent) {}

    private final HostLinks links;
    private final Topology topology;
    private final List<MemorySegment> parts;
    private final long chunkBytes;

    /** This rank's own part must be in its place among the {@code parts} already. */
    RingAllGather(HostLinks links, Topology topology, Tuning tuning, List<MemorySegment> parts) {
        this.links = links;
        this.topology = topology;
        this.parts = parts;
        chunkBytes = tuning.relayedChunkBytes(Buffers.totalBytes(parts), links.size());
    }

    Task start() {
        return Task.all(List.of(relay(FORWARD), relay(BACKWARD)));
    }

    private Task relay(int direction) {
        int own = topology.positionOf(links.rank());
        int from = topology.rankAt(own - direction);
        int to = topology.rankAt(own + direction);
        List<Passage> passages = passages(own, direction);
        int each = passages.size();
        return new Relay(
                each * Math.ceilDiv(Buffers.largestBytes(parts), chunkBytes),
                index -> {
                    Passage passage = passages.get((int) (index % each));
                    MemorySegment chunk = Buffers.chunk(passage.part(), index / each, chunkBytes);
                    return passage.received() && chunk.byteSize() > 0 ? links.recvPart(chunk, from, 0) : Task.done();
                },
                index -> {
                    Passage passage = passages.get((int) (index % each));
                    MemorySegment chunk = Buffers.chunk(passage.part(), index / each, chunkBytes);
                    return passage.sent() && chunk.byteSize() > 0 ? links.sendPart(chunk, to, 0) : Task.done();
                });
    }

    private List<Passage> passages(int own, int direction) {
        List<Passage> passages = new ArrayList<>();
        for (int distance = 0; distance < links.size(); distance++) {
            int owner = own - direction * distance;
            int hopsBackward = topology.localRankAt(owner);
            int hops = direction == BACKWARD ? hopsBackward : links.size() - 1 - hopsBackward;
            MemorySegment part = parts.get(topology.rankAt(owner));
            if (distance <= hops && part.byteSize() > 0) passages.add(new Passage(part, distance > 0, distance < hops));
        }
        return passages;
    }
}
