package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.Batch;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.List;

/** Batches, whose sends and receives run concurrently. */
final class BatchCases {
    private static final String TOPIC = "batch";
    private static final List<TensorLayout> LAYOUTS = List.of(PLAIN, NZ, TensorLayout.OFFSET, TensorLayout.TRANSPOSED);

    private BatchCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(1, TOPIC, "a rank can send to itself", BatchCases::toItself),
                Case.onAll(1, TOPIC, "a tensor can be sent and overwritten at once", BatchCases::inPlace),
                Case.onAll(1, TOPIC, "all ranks can exchange with all, in any order", BatchCases::withAll),
                Case.onAll(2, TOPIC, "all ranks can exchange with all on one communicator", BatchCases::withAll)
                        .with("P2P_HCCL_BUFFSIZE", "0"),
                Case.on(2, TOPIC, "it can be empty, and can be submitted again", BatchCases::again),
                Case.on(4, TOPIC, "a new group's first exchange needs no other rank", BatchCases::idleRanks));
    }

    private static void toItself(RankContext rank) {
        for (TensorLayout from : LAYOUTS) {
            for (TensorLayout to : LAYOUTS) {
                rank.step("from " + from + " to " + to, () -> {
                    TensorData first = rank.random(0, FLOAT32, 5, 19);
                    TensorData second = rank.random(1, FLOAT32, 5, 19);
                    rank.group()
                            .batch()
                            .recv(rank.output(first, to), 0, 1)
                            .send(rank.input(first, from), 0, 1)
                            .send(rank.input(second, from), 0, 2)
                            .recv(rank.output(second, to), 0, 2)
                            .submit()
                            .await();
                });
            }
        }
    }

    private static void inPlace(RankContext rank) {
        int next = (rank.id() + 1) % rank.size();
        int previous = Math.floorMod(rank.id() - 1, rank.size());
        for (TensorLayout layout : LAYOUTS) {
            long rows = layout.equals(PLAIN) ? 30_011 : 5;
            rank.step(layout, () -> {
                Tensor tensor = rank.inPlace(
                        rank.random(rank.id(), FLOAT32, rows, 19), rank.random(previous, FLOAT32, rows, 19), layout);
                rank.group()
                        .batch()
                        .recv(tensor, previous)
                        .send(tensor, next)
                        .submit()
                        .await();
            });
        }
    }

    /** Each rank starts at a different peer, and the sizes differ by pair and direction. */
    private static void withAll(RankContext rank) {
        Batch batch = rank.group().batch();
        for (int i = 0; i < rank.size(); i++) {
            int peer = (rank.id() + i) % rank.size();
            batch.send(rank.input(message(rank, rank.id(), peer), PLAIN), peer);
            batch.recv(rank.output(message(rank, peer, rank.id()), PLAIN), peer);
        }
        batch.submit().await();
    }

    private static TensorData message(RankContext rank, int from, int to) {
        return rank.random(from * rank.size() + to, INT32, (2 * from + to) % 5 * 10_007L);
    }

    private static void again(RankContext rank) {
        if (rank.id() == 0) rank.group().batch().submit().await();
        int peer = 1 - rank.id();
        Tensor in = rank.tensor(TensorData.zeros(INT32, 2), PLAIN);
        Tensor out = rank.tensor(TensorData.zeros(INT32, 2), PLAIN);
        Batch batch = rank.group().batch().send(in, peer).recv(out, peer);
        for (int round = 1; round <= 3; round++) {
            in.fill(10 * round + rank.id());
            batch.submit().await();
            TensorData.of(INT32, 10 * round + peer, 10 * round + peer).check(PLAIN.read(out));
        }
    }

    private static void idleRanks(RankContext rank) {
        if (rank.id() % 2 == 1) {
            int peer = 4 - rank.id();
            rank.group()
                    .batch()
                    .send(rank.input(rank.random(rank.id(), FLOAT32, 6), PLAIN), peer)
                    .recv(rank.output(rank.random(peer, FLOAT32, 6), PLAIN), peer)
                    .submit()
                    .await();
        }
        Fixtures.stillWorks(rank, rank.group());
    }
}
