package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.internal.control.GroupLinks;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/**
 * Moves dense tensors between islands, over the host links. A tensor goes in chunks, a few at a time, so a device
 * copies one chunk through pinned memory while the link carries another, and the host memory is bounded.
 *
 * <p>Transfers with one peer and one direction need different ids, unless each starts when the one before has ended.
 */
final class Bridge {
    private static final long CHUNK_BYTES = 2 << 20;
    private static final int IN_FLIGHT = 4;

    private final GroupLinks links;
    private final Steps steps;
    private final Topic topic;

    Bridge(GroupLinks links, Steps steps, Topic topic) {
        this.links = links;
        this.steps = steps;
        this.topic = topic;
    }

    /** A range of the elements of a dense view. */
    static View slice(View dense, long offset, long count) {
        View flat = dense.slots();
        return flat.with(flat.layout().narrow(0, offset, count));
    }

    Task send(View dense, List<Integer> targets, long id) {
        return inChunks(
                dense,
                id,
                (chunk, tag) -> steps.withScratch(
                        scratch -> toHost(chunk, scratch), host -> Task.all(sends(host, targets, tag))));
    }

    Task recv(View dense, int from, long id) {
        return inChunks(
                dense,
                id,
                (chunk, tag) -> steps.withScratch(
                        scratch -> isOnHost(chunk) ? chunk : buffer(chunk, scratch),
                        host -> links.recv(from, topic, tag, 0, host.sharedSegment())
                                .then(() -> fromHost(chunk, host))));
    }

    /**
     * Each of the {@code leaders} calls this with its island's partial results. On the {@code targets} among them, {@code
     * fold} replaces those with the results of all islands. It is given the output, and the inputs in the leaders' order.
     */
    Task combine(
            View dense,
            List<Integer> leaders,
            List<Integer> targets,
            BiConsumer<MemorySegment, List<MemorySegment>> fold) {
        int self = links.rank();
        List<Integer> others = targets.stream().filter(target -> target != self).toList();
        if (!targets.contains(self)) return send(dense, others, 0);
        return inChunks(
                dense,
                0,
                (chunk, tag) -> steps.withScratch(
                        scratch -> leaders.stream()
                                .map(leader -> leader == self ? toHost(chunk, scratch) : buffer(chunk, scratch))
                                .toList(),
                        partials -> {
                            View own = partials.get(leaders.indexOf(self));
                            List<MemorySegment> inputs =
                                    partials.stream().map(View::sharedSegment).toList();
                            List<Task> messages = new ArrayList<>(sends(own, others, tag));
                            for (int i = 0; i < leaders.size(); i++) {
                                if (leaders.get(i) != self)
                                    messages.add(links.recv(leaders.get(i), topic, tag, 0, inputs.get(i)));
                            }
                            return Task.all(messages)
                                    .thenRun(() -> fold.accept(own.sharedSegment(), inputs))
                                    .then(() -> fromHost(chunk, own));
                        }));
    }

    /** Chunks in flight may be posted in any order, so each has a tag of its own. An empty tensor is one chunk. */
    private static Task inChunks(View dense, long id, BiFunction<View, Integer, Task> start) {
        long each = CHUNK_BYTES / dense.dtype().byteSize();
        return Task.pipeline(
                Math.max(1, Math.ceilDiv(dense.numel(), each)),
                IN_FLIGHT,
                i -> start.apply(
                        dense.numel() <= each
                                ? dense
                                : slice(dense, i * each, Math.min(each, dense.numel() - i * each)),
                        (int) (id * IN_FLIGHT + i % IN_FLIGHT)));
    }

    private List<Task> sends(View host, List<Integer> targets, int tag) {
        return targets.stream()
                .map(to -> links.send(to, topic, tag, 0, host.sharedSegment()))
                .toList();
    }

    private static boolean isOnHost(View chunk) {
        return chunk.memory() instanceof HostMemory;
    }

    private static View buffer(View chunk, MemoryScope scratch) {
        return chunk.memory().allocateOnHost(scratch, chunk);
    }

    private static View toHost(View chunk, MemoryScope scratch) {
        if (isOnHost(chunk)) return chunk;
        View host = buffer(chunk, scratch);
        Copies.copy(host, chunk);
        return host;
    }

    private Task fromHost(View chunk, View host) {
        return isOnHost(chunk) ? Task.done() : steps.run(() -> Copies.copy(chunk, host));
    }
}
