package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * The cpu communicators of a whole group on one thread, over links that are queues in memory.
 *
 * <p>The links are as strict as {@link HostLinks} allows. A send is never buffered: its bytes are read only once its
 * receive is posted, and in a random order among the messages that are ready. So an algorithm that reuses a buffer too
 * early gives wrong values, and one that relies on buffering deadlocks.
 */
final class InMemoryRanks implements AutoCloseable {
    /** A message that has been delivered. */
    record Message(int from, int to, long bytes) {}

    private record Route(int from, int to, int tag) {}

    private record Match(Route route, Transfer send, Transfer recv) {}

    private final String hosts;
    private final int size;
    private final Random random;
    private final List<CpuCommunicator> communicators;
    private final Map<Route, Queue<Transfer>> sends = new HashMap<>();
    private final Map<Route, Queue<Transfer>> recvs = new HashMap<>();
    private final List<Match> matched = new ArrayList<>();
    private final List<Message> delivered = new ArrayList<>();

    InMemoryRanks(int size, Tuning tuning) {
        this("a".repeat(size), tuning);
    }

    /** {@code hosts} has a letter for each rank, which names its host. */
    InMemoryRanks(String hosts, Tuning tuning) {
        this.hosts = hosts;
        this.size = hosts.length();
        this.random = new Random(size);
        this.communicators = IntStream.range(0, size)
                .mapToObj(rank -> new CpuCommunicator(new Links(rank), tuning))
                .toList();
    }

    /** Runs one collective, which {@code start} begins on each rank, and returns the messages that it took. */
    List<Message> run(BiFunction<CpuCommunicator, Integer, Task> start) {
        delivered.clear();
        List<Task> running = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) running.add(start.apply(communicators.get(rank), rank));
        while (!running.isEmpty()) {
            Collections.shuffle(running, random);
            boolean moved = deliverOne();
            for (int i = running.size() - 1; i >= 0; i--) {
                Task.Progress progress = running.get(i).advance();
                moved |= progress != Task.Progress.IDLE;
                if (progress == Task.Progress.DONE) running.remove(i);
            }
            if (!moved && matched.isEmpty()) {
                throw new AssertionError("deadlock: the unfinished ranks wait for "
                        + running.stream().map(Task::awaited).toList());
            }
        }
        assertThat(matched).as("messages still in flight").isEmpty();
        assertThat(sends.values()).as("sends without a receive").allMatch(Queue::isEmpty);
        assertThat(recvs.values()).as("receives without a send").allMatch(Queue::isEmpty);
        return List.copyOf(delivered);
    }

    long reservedBytes(int rank) {
        return communicators.get(rank).reservedBytes();
    }

    @Override
    public void close() {
        communicators.forEach(CpuCommunicator::close);
    }

    private boolean deliverOne() {
        if (matched.isEmpty()) return false;
        Match match = matched.remove(random.nextInt(matched.size()));
        long bytes = match.send().buffer.byteSize();
        assertThat(match.recv().buffer.byteSize()).as("%s", match.route()).isEqualTo(bytes);
        match.recv().buffer.copyFrom(match.send().buffer);
        match.send().done = true;
        match.recv().done = true;
        delivered.add(new Message(match.route().from(), match.route().to(), bytes));
        return true;
    }

    private Task post(Map<Route, Queue<Transfer>> side, Route route, Transfer transfer) {
        assertThat(route.from()).isBetween(0, size - 1).isNotEqualTo(route.to());
        assertThat(route.to()).isBetween(0, size - 1);
        side.computeIfAbsent(route, _ -> new ArrayDeque<>()).add(transfer);
        Queue<Transfer> waitingSends = sends.computeIfAbsent(route, _ -> new ArrayDeque<>());
        Queue<Transfer> waitingRecvs = recvs.computeIfAbsent(route, _ -> new ArrayDeque<>());
        if (!waitingSends.isEmpty() && !waitingRecvs.isEmpty()) {
            matched.add(new Match(route, waitingSends.remove(), waitingRecvs.remove()));
        }
        return transfer;
    }

    private static final class Transfer implements Task {
        private final MemorySegment buffer;
        private final int peer;
        private boolean done;

        Transfer(MemorySegment buffer, int peer) {
            this.buffer = buffer;
            this.peer = peer;
        }

        @Override
        public Progress advance() {
            return done ? Progress.DONE : Progress.IDLE;
        }

        @Override
        public List<Integer> awaited() {
            return done ? List.of() : List.of(peer);
        }
    }

    private final class Links implements HostLinks {
        private final int rank;

        Links(int rank) {
            this.rank = rank;
        }

        @Override
        public int rank() {
            return rank;
        }

        @Override
        public int size() {
            return size;
        }

        @Override
        public String host(int member) {
            return hosts.substring(member, member + 1);
        }

        @Override
        public Task send(MemorySegment buffer, DType type, int to, int tag) {
            throw new AssertionError("a collective must not send among the user's messages");
        }

        @Override
        public Task recv(MemorySegment buffer, DType type, int from, int tag) {
            throw new AssertionError("a collective must not receive among the user's messages");
        }

        @Override
        public Task sendPart(MemorySegment buffer, int to, int tag) {
            return post(sends, new Route(rank, to, tag), new Transfer(buffer, to));
        }

        @Override
        public Task recvPart(MemorySegment buffer, int from, int tag) {
            return post(recvs, new Route(from, rank, tag), new Transfer(buffer, from));
        }
    }
}
