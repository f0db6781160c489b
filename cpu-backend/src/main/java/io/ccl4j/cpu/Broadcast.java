package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Broadcasts, in which ranks are known by their place after the root. */
record Broadcast(HostLinks links, int root) {
    static final long CHUNK = 128 << 10;

    private static final int CHUNKS_IN_FLIGHT = 4;

    /** A binomial tree, log n deep: a place gets the buffer from itself less its lowest bit. */
    Task downTree(MemorySegment buffer) {
        int place = place();
        int lowestBit = place == 0 ? 2 * Integer.highestOneBit(links.size()) : Integer.lowestOneBit(place);
        Task arrival = place == 0 ? Task.done() : links.recvPart(buffer, rankAt(place - lowestBit), 0);
        return arrival.then(() -> {
            List<Task> sends = new ArrayList<>();
            for (int bit = lowestBit / 2; bit > 0; bit /= 2) {
                if (place + bit < links.size()) sends.add(links.sendPart(buffer, rankAt(place + bit), 0));
            }
            return Task.all(sends);
        });
    }

    /** Each rank passes chunks on to the next while it receives more, so that no link carries the buffer twice. */
    Task alongChain(MemorySegment buffer) {
        int place = place();
        return Task.pipeline(Math.ceilDiv(buffer.byteSize(), CHUNK), CHUNKS_IN_FLIGHT, index -> {
            MemorySegment chunk = DirectExchange.chunk(buffer, index, CHUNK);
            int tag = (int) (index % CHUNKS_IN_FLIGHT);
            Task arrival = place == 0 ? Task.done() : links.recvPart(chunk, rankAt(place - 1), tag);
            return place == links.size() - 1
                    ? arrival
                    : arrival.then(() -> links.sendPart(chunk, rankAt(place + 1), tag));
        });
    }

    private int place() {
        return Math.floorMod(links.rank() - root, links.size());
    }

    private int rankAt(int place) {
        return (root + place) % links.size();
    }
}
