package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.util.ArrayList;
import java.util.List;

/** How sends are matched with receives. */
final class TransferCases {
    private static final String TOPIC = "send";

    private TransferCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(2, TOPIC, "a transposed view arrives as its logical rows", TransferCases::transposed),
                Case.on(2, TOPIC, "the receiver keeps its own shape", TransferCases::otherShape),
                Case.on(2, TOPIC, "the first rows of a FRACTAL_NZ tensor can be used alone", TransferCases::firstRows),
                Case.on(2, TOPIC, "messages with one tag arrive in order", TransferCases::inOrder),
                Case.on(2, TOPIC, "a list meets single calls", TransferCases::listAndSingles),
                Case.on(2, TOPIC, "tags in another order are matched", TransferCases::tags),
                Case.on(2, TOPIC, "opposite sends of 64 MiB both finish", TransferCases::headToHead),
                Case.onAll(2, TOPIC, "every rank reaches every other", TransferCases::everyPair),
                Case.onAll(2, TOPIC, "every rank reaches every other on one communicator", TransferCases::everyPair)
                        .with("P2P_HCCL_BUFFSIZE", "0"),
                Case.on(3, TOPIC, "peers are numbered within the subgroup", TransferCases::renumbered),
                Case.on(2, TOPIC, "groups with the same members keep their messages apart", TransferCases::twins));
    }

    private static void transposed(RankContext rank) {
        if (rank.id() == 0) {
            Tensor matrix = rank.input(TensorData.of(INT32, 0, 1, 2, 3, 4, 5).reshape(2, 3), PLAIN);
            rank.group().send(matrix.transpose(0, 1), 1);
        } else {
            rank.group().recv(rank.output(TensorData.of(INT32, 0, 3, 1, 4, 2, 5).reshape(3, 2), PLAIN), 0);
        }
    }

    private static void otherShape(RankContext rank) {
        TensorData data = rank.random(0, FLOAT32, 18, 35);
        if (rank.id() == 0) rank.group().send(rank.input(data, NZ), 1);
        else rank.group().recv(rank.output(data.reshape(2, 21, 15), NZ), 0);
    }

    private static void firstRows(RankContext rank) {
        TensorData sent = rank.random(0, FLOAT32, 40, 21);
        TensorData kept = rank.random(1, FLOAT32, 23, 21);
        TensorData rows = sent.slice(0, 17, 21);
        if (rank.id() == 0) {
            rank.group().send(rank.input(sent, NZ).narrow(0, 0, 17), 1);
        } else {
            Tensor whole = rank.inPlace(
                    TensorData.concat(List.of(rows.poison(), kept)), TensorData.concat(List.of(rows, kept)), NZ);
            rank.group().recv(whole.narrow(0, 0, 17), 0);
        }
    }

    private static void inOrder(RankContext rank) {
        AsyncGroup async = rank.group().async();
        List<Work> works = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            TensorData data = rank.random(i, INT32, i % 8 == 0 ? 100_003 : 5);
            works.add(
                    rank.id() == 0
                            ? async.send(rank.input(data, PLAIN), 1, Integer.MAX_VALUE)
                            : async.recv(rank.output(data, PLAIN), 0, Integer.MAX_VALUE));
        }
        works.reversed().forEach(Work::await);
    }

    private static void listAndSingles(RankContext rank) {
        TensorData first = rank.random(0, INT32, 3);
        TensorData second = rank.random(1, FLOAT32, 4, 4);
        if (rank.id() == 0) {
            rank.group().send(List.of(rank.input(first, PLAIN), rank.input(second, NZ)), 1);
            rank.group().recv(List.of(rank.output(second, PLAIN), rank.output(first, PLAIN)), 1, 5);
        } else {
            rank.group().recv(rank.output(first, PLAIN), 0);
            rank.group().recv(rank.output(second, PLAIN), 0);
            rank.group().send(rank.input(second, PLAIN), 0, 5);
            rank.group().send(rank.input(first, PLAIN), 0, 5);
        }
    }

    private static void tags(RankContext rank) {
        AsyncGroup async = rank.group().async();
        TensorData sevens = TensorData.of(INT32, 7, 7, 7, 7);
        TensorData nines = TensorData.of(INT32, 9, 9, 9, 9);
        boolean sends = rank.id() == 0;
        Tensor ten = rank.tensor(sends ? sevens : sevens.poison(), PLAIN);
        Tensor twenty = rank.tensor(sends ? nines : nines.poison(), PLAIN);
        Work first = sends ? async.send(ten, 1, 10) : async.recv(twenty, 0, 20);
        Work second = sends ? async.send(twenty, 1, 20) : async.recv(ten, 0, 10);
        first.await();
        second.await();
        sevens.check(PLAIN.read(ten));
        nines.check(PLAIN.read(twenty));
    }

    private static void headToHead(RankContext rank) {
        int peer = 1 - rank.id();
        TensorData expected = rank.random(peer, DType.INT8, 64 << 20);
        Tensor in = rank.tensor(rank.random(rank.id(), DType.INT8, 64 << 20), PLAIN);
        Tensor out = rank.own(rank.device().zeros(DType.INT8, 64 << 20));
        // Rank 1 starts only once the call of rank 0 has returned, and neither receives before both have.
        if (rank.id() == 1) rank.storeBarrier();
        Work send = rank.group().async().send(in, peer);
        if (rank.id() == 0) rank.storeBarrier();
        rank.storeBarrier();
        Work receive = rank.group().async().recv(out, peer);
        send.await();
        receive.await();
        expected.check(PLAIN.read(out));
    }

    private static void everyPair(RankContext rank) {
        for (int from = 0; from < rank.size(); from++) {
            for (int to = 0; to < rank.size(); to++) {
                TensorData data = rank.random(from * rank.size() + to, INT32, 9);
                if (from != to) Fixtures.pass(rank, rank.group(), data, from, to);
            }
        }
    }

    private static void renumbered(RankContext rank) {
        if (rank.id() == 1) return;
        try (ProcessGroup pair = rank.group().newGroup(2, 0)) {
            TensorData data = rank.random(0, INT32, 9);
            if (rank.id() == 2) pair.send(rank.input(data, PLAIN), 1);
            else pair.recv(rank.output(data, PLAIN), 0);
        }
    }

    private static void twins(RankContext rank) {
        try (ProcessGroup twin = rank.group().newGroup()) {
            List<Work> works = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                AsyncGroup async = (i % 2 == 0 ? twin : rank.group()).async();
                TensorData data = rank.random(i, INT32, 9);
                works.add(
                        rank.id() == 0
                                ? async.send(rank.input(data, PLAIN), 1)
                                : async.recv(rank.output(data, PLAIN), 0));
            }
            works.forEach(Work::await);
        }
    }
}
