package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** The two broadcast algorithms. Both number the ranks by position: the root is 0, the rank after it 1, and so on. */
record Broadcast(HostLinks links, int root) {
    private static final int CHUNKS_IN_FLIGHT = 4;

    /** Takes log n steps. A rank's parent in the tree is at the rank's own position with the lowest set bit cleared. */
    Task binomialTree(MemorySegment buffer) {
        int position = position();
        int lowestBit = position == 0 ? 2 * Integer.highestOneBit(links.size()) : Integer.lowestOneBit(position);
        Task received = position == 0 ? Task.done() : links.recvPart(buffer, rankAt(position - lowestBit), 0);
        return received.then(() -> {
            List<Task> sends = new ArrayList<>();
            for (int bit = lowestBit / 2; bit > 0; bit /= 2) {
                if (position + bit < links.size()) sends.add(links.sendPart(buffer, rankAt(position + bit), 0));
            }
            return Task.all(sends);
        });
    }

    /** Each rank passes chunks on to the next while it receives more, so that no link carries the buffer twice. */
    Task pipelinedChain(MemorySegment buffer, long chunkBytes) {
        int position = position();
        return Task.pipeline(Math.ceilDiv(buffer.byteSize(), chunkBytes), CHUNKS_IN_FLIGHT, index -> {
            MemorySegment chunk = DirectExchange.chunk(buffer, index, chunkBytes);
            int tag = (int) (index % CHUNKS_IN_FLIGHT);
            Task received = position == 0 ? Task.done() : links.recvPart(chunk, rankAt(position - 1), tag);
            return position == links.size() - 1
                    ? received
                    : received.then(() -> links.sendPart(chunk, rankAt(position + 1), tag));
        });
    }

    private int position() {
        return Math.floorMod(links.rank() - root, links.size());
    }

    private int rankAt(int position) {
        return (root + position) % links.size();
    }
}
