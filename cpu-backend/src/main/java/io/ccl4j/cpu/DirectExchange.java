package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/**
 * Sends one message straight to every peer, and receives one from each. An empty message is skipped, since both ends
 * know its size.
 */
final class DirectExchange {
    private DirectExchange() {}

    /**
     * Starts the messages. Each rank begins with its neighbour, so that the ranks do not all write to rank 0 first.
     *
     * @param from gives the buffer that receives from a peer
     * @param to gives the buffer that is sent to a peer
     */
    static Task start(HostLinks links, IntFunction<MemorySegment> from, IntFunction<MemorySegment> to, int tag) {
        return Task.all(messages(links, from, to, tag));
    }

    /** Like {@link #start}, but returns the messages one by one, in a list that the caller may add to. */
    static List<Task> messages(
            HostLinks links, IntFunction<MemorySegment> from, IntFunction<MemorySegment> to, int tag) {
        int size = links.size();
        List<Task> messages = new ArrayList<>(2 * size);
        for (int distance = 1; distance < size; distance++) {
            int next = (links.rank() + distance) % size;
            int previous = (links.rank() - distance + size) % size;
            MemorySegment out = to.apply(next);
            MemorySegment in = from.apply(previous);
            if (out.byteSize() > 0) messages.add(links.sendPart(out, next, tag));
            if (in.byteSize() > 0) messages.add(links.recvPart(in, previous, tag));
        }
        return messages;
    }
}
