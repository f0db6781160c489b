package io.ccl4j.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl4j.CclException;
import io.ccl4j.ReduceOp;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One rank of a communicator. Like a vendor's, its calls match by order alone, and wait for ever for a rank that does
 * not make them. After an abort, the work of every rank finishes with wrong values.
 */
final class InMemoryCommunicator implements Communicator {
    private static final Map<String, Shared> BY_ID = new ConcurrentHashMap<>();
    private static final byte GARBAGE = 0x55;

    /** What the ranks of a communicator have in common: a queue of messages for each pair. */
    private static final class Shared {
        final AtomicInteger joined = new AtomicInteger();
        final Map<List<Integer>, Queue<byte[]>> messages = new HashMap<>();
        volatile boolean aborted;

        Queue<byte[]> between(int from, int to) {
            return messages.computeIfAbsent(List.of(from, to), _ -> new ArrayDeque<>());
        }
    }

    private final InMemoryDriver device;
    private final Shared shared;
    private final int size;
    private final int rank;
    private final boolean aborts;
    private volatile boolean abortedHere;

    InMemoryCommunicator(InMemoryDriver device, String id, int size, int rank, boolean aborts) {
        device.enter("join");
        this.device = device;
        this.size = size;
        this.rank = rank;
        this.aborts = aborts;
        shared = BY_ID.computeIfAbsent(id, _ -> new Shared());
        shared.joined.incrementAndGet();
    }

    @Override
    public void awaitReady() {
        BackendSupport.await(() -> shared.joined.get() == size || abortedHere, Duration.ofMinutes(1));
    }

    @Override
    public void send(Message message, Launch launch) {
        enter("send");
        exchange(List.of(message), launch);
    }

    @Override
    public void recv(Message message, Launch launch) {
        enter("recv");
        exchange(List.of(message), launch);
    }

    @Override
    public void batch(List<Message> messages, Launch launch) {
        enter("batch");
        exchange(messages, launch);
    }

    @Override
    public void broadcast(Buffer buffer, int root, Launch launch) {
        enter("broadcast");
        List<Message> messages = new ArrayList<>();
        if (rank != root) messages.add(new Message(false, buffer, root));
        for (int peer = 0; peer < size && rank == root; peer++) {
            if (peer != root) messages.add(new Message(true, buffer, peer));
        }
        exchange(messages, launch);
    }

    @Override
    public void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        enter("allReduce");
        MemorySegment all = launch.hostScratch(size * in.byteSize());
        gather(new Buffer(all.address(), size * in.count(), in.type()), in, launch);
        device.enqueue(launch.stream(), () -> {
            int[] values = all.toArray(ValueLayout.JAVA_INT);
            int[] sums = new int[(int) in.count()];
            for (int i = 0; i < values.length; i++) sums[i % sums.length] += values[i];
            device.upload(out.address(), MemorySegment.ofArray(sums));
            return true;
        });
    }

    @Override
    public void allGather(Buffer out, Buffer in, Launch launch) {
        enter("allGather");
        gather(out, in, launch);
    }

    @Override
    public void allToAll(Parts out, Parts in, Launch launch) {
        enter("allToAll");
        List<Message> messages = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            messages.add(new Message(true, in.buffer().slice(in.offsets()[peer], in.counts()[peer]), peer));
            messages.add(new Message(false, out.buffer().slice(out.offsets()[peer], out.counts()[peer]), peer));
        }
        exchange(messages, launch);
    }

    @Override
    public void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch) {
        throw new UnsupportedOperationException("no test reduces to a root");
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        throw new UnsupportedOperationException("no test scatters a reduction");
    }

    @Override
    public long reservedBytes() {
        return 1;
    }

    @Override
    public void checkHealth() {
        device.enter("checkHealth");
    }

    @Override
    public boolean abortsQueuedWork() {
        return aborts;
    }

    @Override
    public void abort() {
        device.enter("abort");
        if (!aborts) return;
        abortedHere = true;
        shared.aborted = true;
    }

    @Override
    public void destroy() {
        device.enter("destroy");
    }

    private void enter(String function) {
        device.enter(function);
        if (abortedHere) throw new CclException("the communicator was aborted");
    }

    private void gather(Buffer out, Buffer in, Launch launch) {
        List<Message> messages = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            messages.add(new Message(true, in, peer));
            messages.add(new Message(false, out.slice(peer * in.count(), in.count()), peer));
        }
        exchange(messages, launch);
    }

    /** Queues tasks that post the sends, then take the receives, and then wait until the sends have been taken. */
    private void exchange(List<Message> messages, Launch launch) {
        List<Message> sends = messages.stream().filter(Message::isSend).toList();
        for (Message send : sends) {
            device.enqueue(
                    launch.stream(),
                    () -> shared.between(rank, send.peer()).add(bytes(send).toArray(JAVA_BYTE)));
        }
        for (Message receive : messages) {
            if (!receive.isSend()) device.enqueue(launch.stream(), () -> tryReceive(receive));
        }
        if (messages.size() > 1) return;
        for (Message send : sends) {
            device.enqueue(
                    launch.stream(),
                    () -> shared.aborted || shared.between(rank, send.peer()).isEmpty());
        }
    }

    private boolean tryReceive(Message receive) {
        byte[] arrived = shared.between(receive.peer(), rank).poll();
        if (shared.aborted) bytes(receive).fill(GARBAGE);
        else if (arrived != null) bytes(receive).copyFrom(MemorySegment.ofArray(arrived));
        return shared.aborted || arrived != null;
    }

    private static MemorySegment bytes(Message message) {
        return InMemoryDriver.bytes(message.buffer().address(), message.buffer().byteSize());
    }
}
