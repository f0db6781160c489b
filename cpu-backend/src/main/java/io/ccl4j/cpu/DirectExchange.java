package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** One message to each other rank and one from it. An empty message is not sent: both ends know that it is empty. */
final class DirectExchange {
    static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    private DirectExchange() {}

    /** Each rank starts with its neighbour, so that they do not all write to rank 0 first. */
    static Task start(HostLinks links, IntFunction<MemorySegment> from, IntFunction<MemorySegment> to, int tag) {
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
        return Task.all(messages);
    }

    /** Piece number {@code index} of a buffer that is cut every {@code bytes}. Beyond the end it is empty. */
    static MemorySegment chunk(MemorySegment buffer, long index, long bytes) {
        long start = Math.min(index * bytes, buffer.byteSize());
        return buffer.asSlice(start, Math.min(bytes, buffer.byteSize() - start));
    }
}
