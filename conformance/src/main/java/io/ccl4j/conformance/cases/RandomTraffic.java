package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;

import io.ccl4j.AsyncGroup;
import io.ccl4j.Batch;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Codec;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Many threads send, receive and cancel at random, beside collectives in overlapping groups. In the end, the messages
 * whose sends have succeeded are exactly those that have arrived.
 */
final class RandomTraffic {
    private static final int SENDERS = 3;
    private static final int RECEIVERS = 3;

    /** The number of elements for each tag: one that the cpu backend buffers, one that it may, and one that it cannot. */
    private static final int[] SIZES = {3, 9_000, 66_000};

    private final RankContext rank;
    private final ProcessGroup world;
    private final long seed;
    private final int rounds;

    // Each message is named "source>target tag:number".
    private final Queue<String> sent = new ConcurrentLinkedQueue<>();
    private final Queue<String> received = new ConcurrentLinkedQueue<>();

    private volatile boolean allSent;

    private RandomTraffic(RankContext rank, long seed) {
        this.rank = rank;
        this.seed = seed;
        world = rank.group();
        rounds = rank.full() ? 150 : 15;
    }

    static List<Case> all() {
        return Stream.of(3, 4)
                .map(size -> Case.on(size, "matching", "random traffic of many threads on " + size + " ranks", rank -> {
                    for (int seed = 0; seed < (rank.full() ? 4 : 1); seed++) new RandomTraffic(rank, seed).run();
                }))
                .toList();
    }

    private void run() throws Exception {
        List<ProcessGroup> groups = overlappingGroups();
        // From now on a batch with two peers may take the group's communicator.
        Fixtures.sum(rank, world);
        List<FutureTask<String>> producers = new ArrayList<>();
        List<FutureTask<String>> consumers = new ArrayList<>();
        for (int i = 0; i < SENDERS; i++) producers.add(start(i, this::send));
        for (int i = 0; i < RECEIVERS; i++) consumers.add(start(SENDERS + i, (random, _) -> receive(random)));
        for (ProcessGroup group : groups) producers.add(start(producers.size(), (random, _) -> reduce(group, random)));
        for (FutureTask<String> thread : producers) thread.get();

        // A message that follows all the others shows that those have reached their receiver.
        exchangeLastMessages();
        allSent = true;
        for (FutureTask<String> thread : consumers) thread.get();
        groups.forEach(ProcessGroup::close);

        List<String> delivered = gather(sent);
        check(!delivered.isEmpty(), "every message was cancelled");
        equal("the messages that arrived with seed " + seed, gather(received), delivered);
    }

    private void exchangeLastMessages() {
        Batch batch = world.batch();
        Tensor nothing = rank.own(world.device().empty(INT32, 0));
        for (int peer = 0; peer < world.size(); peer++)
            batch.send(nothing, peer, SIZES.length).recv(nothing, peer, SIZES.length);
        batch.submit().await();
    }

    private interface Role {
        void play(Random random, int thread);
    }

    /** Every other thread is virtual. */
    private FutureTask<String> start(int thread, Role role) {
        var random = new Random(seed * 1000 + world.rank() * 100L + thread);
        var task = new FutureTask<>(() -> role.play(random, thread), "");
        (thread % 2 == 0 ? Thread.ofPlatform().daemon() : Thread.ofVirtual()).start(task);
        return task;
    }

    /** The world, and for each rank a group of all the others. */
    private List<ProcessGroup> overlappingGroups() {
        List<ProcessGroup> groups = new ArrayList<>(List.of(world.newGroup()));
        for (int absent = 0; absent < world.size(); absent++) {
            int without = absent;
            int[] others = IntStream.range(0, world.size())
                    .filter(each -> each != without)
                    .toArray();
            if (absent != world.rank()) groups.add(world.newGroup(others));
        }
        return groups;
    }

    private void reduce(ProcessGroup group, Random random) {
        try (Tensor tensor = group.device().zeros(INT32, 2)) {
            for (int i = 0; i < rounds; i++) {
                if (random.nextBoolean()) group.allReduce(tensor.fill(i));
                else group.async().allReduce(tensor.fill(i)).await();
                equal("the sum", tensor.toIntArray()[1], i * group.size());
            }
        }
    }

    private void send(Random random, int thread) {
        for (int i = 0; i < rounds; i++) {
            int tag = random.nextInt(SIZES.length);
            int number = (i * SENDERS + thread) * world.size() + world.rank();
            try (Tensor tensor = world.device().empty(INT32, SIZES[tag]).fill(number)) {
                for (int peer : deliver(tensor, tag, random))
                    sent.add(world.rank() + ">" + peer + " " + tag + ":" + number);
            }
        }
    }

    /** Sends the tensor in one way or another, and returns the receiver of each copy that was not cancelled. */
    private List<Integer> deliver(Tensor tensor, int tag, Random random) {
        int peer = randomPeer(random);
        int way = random.nextInt(4);
        if (way == 0) {
            world.send(tensor, peer, tag);
            return List.of(peer);
        }
        if (way == 1) {
            int other = randomPeer(random);
            world.batch()
                    .send(tensor, peer, tag)
                    .send(tensor, other, tag)
                    .submit()
                    .await();
            return List.of(peer, other);
        }
        List<Tensor> copies = Collections.nCopies(1 + random.nextInt(2), tensor);
        boolean delivered = way == 2
                ? succeeds(hasty(random).send(copies, peer, tag))
                : cancelSoon(world.async().send(copies, peer, tag), random);
        return Collections.nCopies(delivered ? copies.size() : 0, peer);
    }

    private void receive(Random random) {
        while (!allSent || world.probe(Duration.ZERO).isPresent()) {
            int tag = random.nextInt(SIZES.length);
            int peer = random.nextBoolean() ? -1 : randomPeer(random);
            boolean byLimit = random.nextBoolean();
            AsyncGroup async = byLimit ? hasty(random) : world.async();
            try (Tensor tensor = world.device().empty(INT32, SIZES[tag])) {
                var any = peer < 0 ? async.recvAny(tensor, tag) : null;
                Work work = any != null ? any : async.recv(tensor, peer, tag);
                if (!(byLimit ? succeeds(work) : cancelSoon(work, random))) continue;
                int[] values = tensor.toIntArray();
                equal("the last value", values[values.length - 1], values[0]);
                received.add((any != null ? any.result().source() : peer) + ">" + world.rank() + " " + tag + ":"
                        + values[0]);
            }
        }
    }

    private int randomPeer(Random random) {
        return (world.rank() + 1 + random.nextInt(world.size() - 1)) % world.size();
    }

    private AsyncGroup hasty(Random random) {
        return world.async().withTimeout(Duration.ofNanos(1 + random.nextInt(20_000_000)));
    }

    /** Tells whether the message was delivered all the same. */
    private boolean cancelSoon(Work work, Random random) {
        try {
            work.await(Duration.ofNanos(random.nextInt(10_000_000)));
            return true;
        } catch (CclTimeoutException stillWaiting) {
            boolean cancelled = work.cancel();
            equal("success after cancel()", succeeds(work), !cancelled);
            return !cancelled;
        }
    }

    private boolean succeeds(Work work) {
        try {
            work.await();
            return true;
        } catch (CancellationException | CclTimeoutException e) {
            if (world.failure().isPresent()) throw e;
            return false;
        }
    }

    private List<String> gather(Queue<String> own) {
        return world.objects(Codec.STRING).allGather(String.join("\n", own)).stream()
                .flatMap(String::lines)
                .sorted()
                .toList();
    }
}
