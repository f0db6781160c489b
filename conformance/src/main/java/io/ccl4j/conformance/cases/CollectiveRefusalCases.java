package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.OFFSET_RULE;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.cases.RefusalCases.refusal;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Reduction;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * A bad argument of a collective is refused. Only rank 1 makes the bad calls, so a call that wrongly reached the other
 * ranks would make the next collective mismatch.
 */
final class CollectiveRefusalCases {
    private CollectiveRefusalCases() {}

    static List<Case> all() {
        return List.of(
                onOneRank("a slice of a FRACTAL_NZ tensor in any collective", CollectiveRefusalCases::offsetRule),
                onOneRank("a closed tensor in any collective", CollectiveRefusalCases::closed),
                onOneRank("a root out of range", CollectiveRefusalCases::roots),
                onOneRank("tensors that do not fit each other", CollectiveRefusalCases::wrongShapes),
                onOneRank("splits that do not fit", CollectiveRefusalCases::splits),
                onOneRank("a reduction that means nothing for the type", CollectiveRefusalCases::reductions));
    }

    private static Case onOneRank(String what, Case.Body body) {
        return refusal(what, rank -> {
            if (rank.id() == 1) body.run(rank);
            Checks.equal("reservedBytes() after the refusals", rank.group().reservedBytes(), 0L);
        });
    }

    private static Tensor tensor(RankContext rank, DType type, long... shape) {
        return rank.input(rank.random(0, type, shape), PLAIN);
    }

    private static void offsetRule(RankContext rank) {
        Tensor blocked = rank.input(rank.random(0, FLOAT32, 62, 5), NZ);
        inEveryPlace(rank, blocked.narrow(0, 31, 2), blocked.narrow(0, 31, 4), call -> refused(call, OFFSET_RULE));
    }

    private static void closed(RankContext rank) {
        Tensor one = rank.device().zeros(FLOAT32, 2, 5);
        Tensor both = rank.device().zeros(FLOAT32, 4, 5);
        one.close();
        both.close();
        inEveryPlace(rank, one, both, call -> fails(IllegalStateException.class, call, "closed"));
    }

    /**
     * Passes a bad tensor as each argument of each collective: a 2x5 one where one rank's piece is expected, and a 4x5
     * one where both ranks' pieces are.
     */
    private static void inEveryPlace(
            RankContext rank, Tensor badOne, Tensor badBoth, Consumer<RankContext.Action> expect) {
        ProcessGroup g = rank.group();
        Tensor one = tensor(rank, FLOAT32, 2, 5);
        Tensor both = tensor(rank, FLOAT32, 4, 5);
        List<Tensor> list = List.of(tensor(rank, FLOAT32, 2, 5), tensor(rank, FLOAT32, 2, 5));
        List<Tensor> badList = List.of(tensor(rank, FLOAT32, 2, 5), badOne);
        long[] rows = {2, 2};
        List<RankContext.Action> calls = List.of(
                () -> g.broadcast(badOne, 0),
                () -> g.broadcast(badOne, 1),
                () -> g.allReduce(badOne),
                () -> g.async().allReduce(badOne).await(),
                () -> g.allReduce(badList),
                () -> g.reduce(badOne, 0),
                () -> g.reduce(badOne, 1),
                () -> g.allGather(both, badOne),
                () -> g.allGather(badBoth, one),
                () -> g.allGather(badList, one),
                () -> g.gather(List.of(), badOne, 0),
                () -> g.gather(badBoth, one, 1),
                () -> g.gather(badList, one, 1),
                () -> g.scatter(badOne, List.of(), 0),
                () -> g.scatter(one, badBoth, 1),
                () -> g.scatter(one, badList, 1),
                () -> g.reduceScatter(badOne, both),
                () -> g.reduceScatter(one, badBoth),
                () -> g.reduceScatter(one, badList),
                () -> g.allToAll(badBoth, both),
                () -> g.allToAll(both, badBoth),
                () -> g.allToAll(badBoth, both, rows, rows),
                () -> g.allToAll(both, badBoth, rows, rows),
                () -> g.allToAll(badList, list),
                () -> g.allToAll(list, badList));
        for (int i = 0; i < calls.size(); i++) {
            RankContext.Action call = calls.get(i);
            rank.step("call " + i, () -> expect.accept(call));
        }
    }

    private static void roots(RankContext rank) {
        ProcessGroup g = rank.group();
        Tensor one = tensor(rank, FLOAT32, 3);
        for (int root : List.of(-1, 2, Integer.MAX_VALUE)) {
            String word = String.valueOf(root);
            refused(() -> g.broadcast(one, root), word);
            refused(() -> g.async().reduce(one, root).await(), word);
            refused(() -> g.gather(List.of(), one, root), word);
            refused(() -> g.scatter(one, List.of(), root), word);
        }
    }

    private static void wrongShapes(RankContext rank) {
        ProcessGroup g = rank.group();
        Tensor three = tensor(rank, FLOAT32, 3);
        Tensor other = tensor(rank, FLOAT32, 3);
        Tensor four = tensor(rank, FLOAT32, 4);
        Tensor ints = tensor(rank, INT32, 3);
        for (Tensor whole : List.of(tensor(rank, FLOAT32, 7), tensor(rank, FLOAT32, 8), tensor(rank, INT32, 6))) {
            refused(() -> g.allGather(whole, three));
            refused(() -> g.gather(whole, three, 1));
            refused(() -> g.scatter(three, whole, 1));
            refused(() -> g.reduceScatter(three, whole));
            refused(() -> g.allToAll(whole, tensor(rank, FLOAT32, 6)));
        }
        List<Tensor> good = List.of(three, tensor(rank, FLOAT32, 3));
        for (List<Tensor> list : List.of(
                List.<Tensor>of(), List.of(other), List.of(other, four), List.of(ints, other), Fixtures.rows(other))) {
            refused(() -> g.allGather(list, three));
            refused(() -> g.gather(list, three, 1));
            refused(() -> g.scatter(three, list, 1));
            refused(() -> g.reduceScatter(three, list));
            refused(() -> g.allToAll(list, good));
        }
        refused(() -> g.allToAll(three, other));
        refused(() -> g.allReduce(List.of(ints, three), ReduceOp.BAND), "FLOAT32");
    }

    private static void splits(RankContext rank) {
        Tensor out = tensor(rank, FLOAT32, 4, 5);
        Tensor in = tensor(rank, FLOAT32, 4, 5);
        long[] good = {2, 2};
        long[][] bad = {{4}, {2, 2, 0}, {1, 2}, {3, 2}, {5, -1}, {Long.MAX_VALUE, 2}, {1, 3}};
        for (long[] splits : bad) {
            refused(() -> rank.group().allToAll(out, in, splits, good));
            refused(() -> rank.group().allToAll(out, in, good, splits));
        }
    }

    private static void reductions(RankContext rank) {
        List<ReduceOp> ops = new ArrayList<>(Reduction.OPS);
        ops.add(ReduceOp.premulSum(0.5));
        for (DType type : Fixtures.TYPES) {
            Tensor one = tensor(rank, type, 3);
            Tensor both = tensor(rank, type, 6);
            Tensor empty = tensor(rank, type, 0);
            for (ReduceOp op : ops) {
                if (Reduction.isDefined(op, type)) continue;
                rank.step(op + " of " + type, () -> {
                    refused(() -> rank.group().allReduce(one, op), type.name());
                    refused(() -> rank.group().allReduce(List.of(empty), op), type.name());
                    refused(() -> rank.group().reduce(one, 0, op), type.name());
                    refused(() -> rank.group().reduceScatter(one, both, op), type.name());
                });
            }
        }
    }
}
