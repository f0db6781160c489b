package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** With {@code CCL4J_CHECKS=shapes}, equal counts are not enough. */
final class ShapeCases {
    private static final String TOPIC = "CCL4J_CHECKS=shapes";

    private ShapeCases() {}

    static List<Case> all() {
        return List.of(
                under("on", "without it, [96, 64] is broadcast into [64, 96]", ShapeCases::unchecked),
                under(
                        "shapes",
                        "another shape in any collective is a mismatch that names both",
                        ShapeCases::collectives),
                under("shapes", "another shape in a receive is a mismatch too", ShapeCases::messages),
                under(
                        "shapes",
                        "equal shapes pass, as a list or as one tensor, in any format",
                        ShapeCases::equalShapes));
    }

    private static Case under(String checks, String what, Case.Body body) {
        return Case.on(
                2,
                TOPIC,
                what,
                rank -> rank.within(rank.group().newGroup(Map.of("CCL4J_CHECKS", checks), 0, 1), () -> body.run(rank)));
    }

    private static Tensor zeros(RankContext rank, long... shape) {
        return rank.own(rank.device().zeros(FLOAT32, shape));
    }

    private static void unchecked(RankContext rank) {
        TensorData data = rank.random(0, FLOAT32, 96, 64);
        rank.group().broadcast(rank.id() == 0 ? rank.input(data, PLAIN) : rank.output(data.reshape(64, 96), PLAIN), 0);
    }

    private static void mismatch(RankContext rank, String name, Consumer<ProcessGroup> call) {
        rank.step(name, () -> {
            try (ProcessGroup doomed = rank.group().newGroup()) {
                Checks.fails(MismatchException.class, () -> call.accept(doomed), "[96, 64]", "[64, 96]");
            }
        });
    }

    private static void collectives(RankContext rank) {
        long rows = rank.id() == 0 ? 96 : 64;
        long columns = rank.id() == 0 ? 64 : 96;
        Tensor own = zeros(rank, rows, columns);
        Tensor joined = zeros(rank, 2 * rows, columns);
        List<Tensor> list = List.of(zeros(rank, 96, 64), zeros(rank, 96, 64));
        mismatch(rank, "broadcast", group -> group.broadcast(own, 0));
        mismatch(rank, "allReduce", group -> group.allReduce(own));
        mismatch(rank, "allReduce of a list", group -> group.allReduce(List.of(list.getFirst(), own)));
        mismatch(rank, "reduce", group -> group.reduce(own, 1));
        mismatch(rank, "allGather", group -> group.allGather(joined, own));
        mismatch(rank, "allGather into equal lists", group -> group.allGather(list, own));
        mismatch(rank, "reduceScatter", group -> group.reduceScatter(own, list));
        mismatch(rank, "gather", group -> group.gather(joined, own, 0));
        mismatch(rank, "scatter", group -> group.scatter(own, list, 0));
        mismatch(rank, "allToAll", group -> group.allToAll(zeros(rank, 2 * rows, columns), joined));
    }

    private static void messages(RankContext rank) {
        Tensor wide = zeros(rank, 64, 96);
        Tensor tall = zeros(rank, 96, 64);
        int self = rank.id();
        Checks.refused(
                () -> rank.group().batch().send(tall, self).recv(wide, self).submit(), "[96, 64]", "[64, 96]");
        receiveFails(rank, tall, group -> group.recv(wide, 0), "[96, 64]", "[64, 96]");
        receiveFails(rank, tall, group -> group.recvAny(wide), "[96, 64]", "[64, 96]");
        receiveFails(rank, tall, group -> group.recvBlocks(zeros(rank, 3, 6144), new long[] {1}, 0), "[1, 6144]");
        receiveFails(
                rank,
                tall.view(1, 1, 1, 1, 1, 1, 96, 64),
                group -> group.recv(wide.view(1, 1, 1, 1, 1, 1, 64, 96), 0),
                "shape");
    }

    private static void receiveFails(RankContext rank, Tensor sent, Consumer<ProcessGroup> receive, String... words) {
        try (ProcessGroup doomed = rank.group().newGroup()) {
            if (rank.id() == 0) doomed.async().send(sent, 1);
            else Checks.fails(MismatchException.class, () -> receive.accept(doomed), words);
            rank.storeBarrier();
        }
    }

    /** Rank 0 passes lists, and rank 1 single tensors. */
    private static void equalShapes(RankContext rank) {
        ProcessGroup group = rank.group();
        TensorData data = rank.random(0, FLOAT32, 3, 5);
        Tensor own = rank.id() == 0 ? rank.input(data, NZ) : rank.output(data, PLAIN);
        group.broadcast(own, 0);
        TensorData twice = TensorData.concat(List.of(data, data));
        for (int root = 0; root < 2; root++) {
            if (rank.id() == 0) {
                List<Tensor> parts = List.of(rank.output(data, PLAIN), rank.output(data, NZ));
                group.allGather(parts, own);
                group.gather(parts, own, root);
                group.scatter(rank.output(data, PLAIN), parts, root);
                group.allToAll(List.of(rank.output(data, PLAIN), rank.output(data, PLAIN)), parts);
            } else {
                Tensor stacked = rank.output(twice.reshape(2, 3, 5), PLAIN);
                group.allGather(stacked, own);
                group.gather(stacked, own, root);
                group.scatter(rank.output(data, PLAIN), stacked, root);
                group.allToAll(rank.output(twice, PLAIN), stacked.view(6, 5));
            }
        }
        if (rank.id() == 0) {
            group.send(own, 1);
            group.sendTensors(List.of(own.transpose(0, 1)), 1);
        } else {
            Checks.equal(
                    "the probed count",
                    group.probe(group.timeout()).orElseThrow().numel(),
                    15L);
            group.recv(rank.output(data, NZ), 0);
            group.recvTensors(0).close();
        }
        group.barrier();
    }
}
