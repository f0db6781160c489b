package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * A broadcast down a binomial tree, in log n steps.
 *
 * <p>It numbers the ranks by position: the root is 0, the rank after it 1, and so on. A rank's parent is at the rank's
 * own position with the lowest set bit cleared.
 */
final class TreeBroadcast {
    private TreeBroadcast() {}

    static Task start(HostLinks links, MemorySegment buffer, int root) {
        int size = links.size();
        int rank = links.rank();
        int position = Math.floorMod(rank - root, size);
        int lowestBit = position == 0 ? 2 * Integer.highestOneBit(size) : Integer.lowestOneBit(position);
        Task received = position == 0 ? Task.done() : links.recvPart(buffer, Math.floorMod(rank - lowestBit, size), 0);
        return received.then(() -> {
            List<Task> sends = new ArrayList<>();
            for (int bit = lowestBit / 2; bit > 0; bit /= 2) {
                if (position + bit < size) sends.add(links.sendPart(buffer, (rank + bit) % size, 0));
            }
            return Task.all(sends);
        });
    }
}
