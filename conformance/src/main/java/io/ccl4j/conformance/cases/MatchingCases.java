package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.Batch;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;

/** Calls meet whatever their order, and one that waits for a peer holds up no other. */
final class MatchingCases {
    private static final String TOPIC = "matching";

    private MatchingCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(2, TOPIC, "many tags match in reverse, and each tag in order", MatchingCases::reversed),
                Case.on(2, TOPIC, "tags match with checks off too", MatchingCases::reversed)
                        .with("CCL4J_CHECKS", "off"),
                Case.on(2, TOPIC, "a batch meets plain calls in either order", MatchingCases::batchAndPlain),
                Case.on(2, TOPIC, "a batch meets two batches, and an earlier send", MatchingCases::splitBatches),
                Case.onAll(3, TOPIC, "a batch with every peer meets their plain calls", MatchingCases::gather),
                Case.on(2, TOPIC, "a receive, a collective and then the send", MatchingCases::sendAfterCollective),
                Case.on(2, TOPIC, "blocking calls take turns with async ones", MatchingCases::alternating),
                Case.on(3, TOPIC, "a receive from an idle peer holds up no pair or group", MatchingCases::idlePeer),
                Case.on(2, TOPIC, "two groups' async collectives may start in either order", MatchingCases::crossed),
                Case.on(2, TOPIC, "four groups all-reduce on a thread each", MatchingCases::threadPerGroup),
                Case.on(2, TOPIC, "blocking sends that face each other finish or are refused", MatchingCases::facing),
                Case.on(2, TOPIC, "facing sends wait for other threads' receives", MatchingCases::facingWithThreads));
    }

    private static TensorData message(RankContext rank, int key) {
        return rank.random(key, INT32, 3, 5);
    }

    private static void reversed(RankContext rank) {
        AsyncGroup async = rank.group().async();
        List<Work> works = new ArrayList<>();
        for (int i = 0; i < 24; i++) {
            int tag = rank.id() == 0 ? i % 8 : 7 - i / 3;
            int turn = rank.id() == 0 ? i / 8 : i % 3;
            TensorData data = message(rank, 3 * tag + turn);
            works.add(
                    rank.id() == 0
                            ? async.send(rank.input(data, i % 2 == 0 ? PLAIN : NZ), 1, tag)
                            : async.recv(rank.output(data, i % 3 == 0 ? NZ : PLAIN), 0, tag));
        }
        works.forEach(Work::await);
    }

    private static void batchAndPlain(RankContext rank) {
        ProcessGroup group = rank.group();
        for (boolean sendsFirst : List.of(true, false)) {
            rank.step(sendsFirst ? "send first" : "receive first", () -> {
                Tensor in = rank.input(message(rank, rank.id()), PLAIN);
                Tensor out = rank.output(message(rank, 1 - rank.id()), NZ);
                if (rank.id() == 0) {
                    group.batch().send(in, 1).recv(out, 1).submit().await();
                    return;
                }
                if (sendsFirst) group.send(in, 0);
                group.recv(out, 0);
                if (!sendsFirst) group.send(in, 0);
            });
        }
    }

    private static void splitBatches(RankContext rank) {
        ProcessGroup group = rank.group();
        List<Tensor> out = IntStream.range(0, 2)
                .mapToObj(i ->
                        rank.id() == 0 ? rank.input(message(rank, i), PLAIN) : rank.output(message(rank, i), PLAIN))
                .toList();
        if (rank.id() == 0) {
            Work earlier = group.async().send(out.get(0), 1);
            Tensor reply = rank.output(message(rank, 2), PLAIN);
            group.batch().send(out.get(1), 1).recv(reply, 1).submit().await();
            earlier.await();
        } else {
            Tensor reply = rank.input(message(rank, 2), PLAIN);
            group.batch().recv(out.get(0), 0).send(reply, 0).submit().await();
            group.batch().recv(out.get(1), 0).submit().await();
        }
    }

    /** After the sum the group has its communicator, which such a batch may take. */
    private static void gather(RankContext rank) {
        Fixtures.sum(rank, rank.group());
        if (rank.id() != 0) {
            rank.group().send(rank.input(message(rank, rank.id()), NZ), 0);
            rank.group().recv(rank.output(message(rank, -rank.id()), PLAIN), 0);
            return;
        }
        Batch batch = rank.group().batch();
        for (int peer = 1; peer < rank.size(); peer++) {
            batch.send(rank.input(message(rank, -peer), PLAIN), peer).recv(rank.output(message(rank, peer), NZ), peer);
        }
        batch.submit().await();
    }

    private static void sendAfterCollective(RankContext rank) {
        TensorData data = message(rank, 0);
        Work receive = rank.id() == 0 ? rank.group().async().recv(rank.output(data, PLAIN), 1) : null;
        rank.group().barrier();
        Fixtures.sum(rank, rank.group());
        if (receive != null) receive.await();
        else rank.group().send(rank.input(data, PLAIN), 0);
    }

    /** An early receive must get the next message with its tag, however the calls before it have met. */
    private static void alternating(RankContext rank) {
        ProcessGroup group = rank.group();
        for (int round = 0; round < 4; round++) {
            rank.step(round, () -> {
                for (int i = 0; i < 4; i++) Fixtures.pass(rank, group, message(rank, i), i % 2, 1 - i % 2);
                if (rank.id() == 0) {
                    group.send(rank.input(message(rank, 4), PLAIN), 1);
                    group.send(rank.input(message(rank, 5), PLAIN), 1);
                } else {
                    Work early = group.async().recv(rank.output(message(rank, 4), PLAIN), 0);
                    group.recv(rank.output(message(rank, 5), PLAIN), 0);
                    early.await();
                }
            });
        }
    }

    private static void idlePeer(RankContext rank) {
        ProcessGroup group = rank.group();
        try (ProcessGroup twin = group.newGroup()) {
            TensorData late = message(rank, 0);
            List<Work> waiting = new ArrayList<>();
            if (rank.id() == 0) waiting.add(group.async().recv(rank.output(late, PLAIN), 1));
            if (rank.id() != 1) waiting.add(group.async().barrier());
            Fixtures.pass(rank, group, message(rank, 1), 2, 0);
            Fixtures.pass(rank, twin, message(rank, 2), 0, 2);
            Fixtures.sum(rank, twin);
            check(waiting.stream().noneMatch(Work::isDone), "work has ended without its peer");
            rank.storeBarrier();
            if (rank.id() == 1) {
                group.barrier();
                group.send(rank.input(late, PLAIN), 0);
            }
            waiting.forEach(Work::await);
        }
    }

    private static void crossed(RankContext rank) {
        try (ProcessGroup twin = rank.group().newGroup()) {
            List<ProcessGroup> groups = rank.id() == 0 ? List.of(rank.group(), twin) : List.of(twin, rank.group());
            for (int round = 0; round < 2; round++) {
                Tensor first = rank.inPlace(
                        TensorData.of(INT32, rank.id() == 0 ? 1 : 20),
                        TensorData.of(INT32, rank.id() == 0 ? 3 : 30),
                        PLAIN);
                Tensor second = rank.inPlace(
                        TensorData.of(INT32, rank.id() == 0 ? 10 : 2),
                        TensorData.of(INT32, rank.id() == 0 ? 30 : 3),
                        PLAIN);
                Work work = groups.get(0).async().allReduce(first);
                groups.get(1).allReduce(second);
                work.await();
            }
        }
    }

    private static void threadPerGroup(RankContext rank) throws Exception {
        List<ProcessGroup> groups =
                IntStream.range(0, 4).mapToObj(_ -> rank.group().newGroup()).toList();
        List<FutureTask<String>> threads = new ArrayList<>();
        for (ProcessGroup group : groups) {
            int base = 1000 * threads.size();
            threads.add(Fixtures.onThread(() -> {
                try (Tensor tensor = group.device().zeros(INT32, 3)) {
                    for (int i = base; i < base + 40; i++) {
                        group.allReduce(tensor.fill(i + group.rank()));
                        Checks.equal("sum " + i, tensor.toIntArray()[2], 2 * i + 1);
                    }
                }
            }));
        }
        for (FutureTask<String> thread : threads) thread.get();
        groups.forEach(ProcessGroup::close);
    }

    /** A backend that buffers the messages finishes. Any other must say what is wrong, well before the timeout. */
    private static void facing(RankContext rank) {
        try (ProcessGroup group = rank.group().newGroup()) {
            int peer = 1 - rank.id();
            try {
                group.send(rank.input(message(rank, rank.id()), PLAIN), peer);
            } catch (MismatchException e) {
                Checks.mentions(e, "both send", "async()", "batch()");
                return;
            }
            group.recv(rank.output(message(rank, peer), PLAIN), peer);
        }
    }

    /** The receives come later than a backend could otherwise take the sends for a deadlock. */
    private static void facingWithThreads(RankContext rank) throws Exception {
        ProcessGroup group = rank.group();
        int peer = 1 - rank.id();
        Tensor in = rank.input(message(rank, rank.id()), PLAIN);
        Tensor out = rank.output(message(rank, peer), PLAIN);
        group.barrier();
        FutureTask<String> send = Fixtures.onThread(() -> group.send(in, peer));
        try {
            send.get(4, TimeUnit.SECONDS);
        } catch (TimeoutException stillWaiting) {
            check(group.failure().isEmpty(), "the group has failed");
        }
        group.recv(out, peer);
        send.get();
    }
}
