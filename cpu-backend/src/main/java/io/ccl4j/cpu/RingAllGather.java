package io.ccl4j.cpu;

import static io.ccl4j.cpu.Buffers.EMPTY;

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
 * So it enters every other host once, and never comes back to its own. In each step, a rank passes on the part that it
 * received in the step before. Parts travel in chunks, so that all links are busy even if only one part is large.
 */
final class RingAllGather {
    private static final int CHUNKS_IN_FLIGHT = 4;
    private static final int FORWARD = 1;
    private static final int BACKWARD = -1;

    /** The parts that this rank sends and receives in one step. One of the two may be empty. */
    private record Step(MemorySegment sent, MemorySegment received) {}

    private final HostLinks links;
    private final Topology topology;
    private final List<MemorySegment> parts;
    private final int own;
    private final long chunkBytes;

    /** This rank's own part must be in its place among the {@code parts} already. */
    RingAllGather(HostLinks links, Topology topology, Tuning tuning, List<MemorySegment> parts) {
        this.links = links;
        this.topology = topology;
        this.parts = parts;
        own = topology.positionOf(links.rank());
        chunkBytes = tuning.relayedChunkBytes(Buffers.totalBytes(parts), links.size());
    }

    Task start() {
        return Task.all(List.of(relay(FORWARD), relay(BACKWARD)));
    }

    private Task relay(int direction) {
        List<Step> steps = new ArrayList<>();
        for (int step = 0; step < links.size() - 1; step++) {
            MemorySegment sent = partSent(own, direction, step);
            MemorySegment received = partSent(own - direction, direction, step);
            if (sent.byteSize() + received.byteSize() > 0) steps.add(new Step(sent, received));
        }
        if (steps.isEmpty()) return Task.done();
        return Task.pipeline(
                Math.ceilDiv(Buffers.largestBytes(parts), chunkBytes),
                CHUNKS_IN_FLIGHT,
                index -> Task.pipeline(steps.size(), 1, step -> exchange(steps.get((int) step), direction, index)));
    }

    /** The part that the rank at a position sends in a step, or an empty one if that part has gone far enough. */
    private MemorySegment partSent(int position, int direction, int step) {
        int owner = position - direction * step;
        int hopsBackward = topology.localRankAt(owner);
        int hops = direction == BACKWARD ? hopsBackward : links.size() - 1 - hopsBackward;
        return step < hops ? parts.get(topology.rankAt(owner)) : EMPTY;
    }

    private Task exchange(Step step, int direction, long index) {
        int tag = (int) (index % CHUNKS_IN_FLIGHT);
        MemorySegment sent = Buffers.chunk(step.sent(), index, chunkBytes);
        MemorySegment received = Buffers.chunk(step.received(), index, chunkBytes);
        List<Task> messages = new ArrayList<>(2);
        if (sent.byteSize() > 0) messages.add(links.sendPart(sent, topology.rankAt(own + direction), tag));
        if (received.byteSize() > 0) messages.add(links.recvPart(received, topology.rankAt(own - direction), tag));
        return Task.all(messages);
    }
}
