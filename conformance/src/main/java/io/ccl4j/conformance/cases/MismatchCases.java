package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.blames;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.fails;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.cases.CallSpec.Arrangement;
import io.ccl4j.conformance.cases.CallSpec.TensorSpec;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** When one of three ranks makes another call than the rest, all three get an exception that names it. */
final class MismatchCases {
    private static final String TOPIC = "mismatch";

    private interface Call {
        void make(ProcessGroup group, boolean odd);
    }

    private MismatchCases() {}

    static List<Case> all() {
        return List.of(
                mismatch("another type in allReduce names the operation and both types", MismatchCases::types),
                mismatch("another type or count in any collective", MismatchCases::anyCollective),
                mismatch("another count, even 0 or one that takes another algorithm", MismatchCases::counts),
                mismatch("another operation", MismatchCases::operations),
                mismatch("another root", MismatchCases::roots),
                mismatch("another reduction or factor", MismatchCases::reductions),
                mismatch("other splits or list sizes", MismatchCases::splits));
    }

    private static Case mismatch(String what, Case.Body body) {
        return Case.on(3, TOPIC, what, rank -> {
            body.run(rank);
            Fixtures.stillWorks(rank, rank.group());
        });
    }

    private static MismatchException provokeMismatch(RankContext rank, int odd, Call call, String... words) {
        try (ProcessGroup doomed = rank.group().newGroup()) {
            MismatchException e = fails(MismatchException.class, () -> call.make(doomed, rank.id() == odd), words);
            check(doomed.failure().isPresent(), "failure() is empty after a mismatch");
            return e;
        }
    }

    /** Runs twice: first the last rank differs, and then rank 0 does, whose call must not be taken as the right one. */
    private static void expect(RankContext rank, String name, Call call, String... words) {
        for (int odd : List.of(2, 0)) {
            rank.step(name + " on rank " + odd, () -> {
                MismatchException e = provokeMismatch(rank, odd, call, words);
                Checks.mentions(e, "rank " + odd);
                blames(e, odd);
            });
        }
    }

    private static Tensor zeros(RankContext rank, DType type, long count) {
        return rank.own(rank.device().zeros(type, count));
    }

    private static void types(RankContext rank) {
        for (DType type : List.of(BFLOAT16, INT32)) {
            Call call = (g, odd) -> g.allReduce(zeros(rank, odd ? type : FLOAT32, 8));
            expect(rank, type.name(), call, "allReduce", "FLOAT32", type.name());
        }
        expect(rank, "empty", (g, odd) -> g.allReduce(zeros(rank, odd ? INT32 : FLOAT32, 0)), "FLOAT32", "INT32");
    }

    private static void anyCollective(RankContext rank) {
        TensorSpec usual = TensorSpec.plain(FLOAT32, 8);
        for (CollectiveSpec collective : CollectiveSpec.ALL) {
            for (TensorSpec other : List.of(TensorSpec.plain(INT32, 8), TensorSpec.plain(FLOAT32, 9))) {
                int odd = other.type() == INT32 ? 0 : 2;
                var spec = new CallSpec(1, rank.id() == odd ? other : usual, Arrangement.JOINED, false);
                rank.step(collective.name() + " with another " + (odd == 0 ? "type" : "count"), () -> {
                    CollectiveSpec.Call call = collective.prepare().apply(rank, spec);
                    rank.expectNothing();
                    MismatchException e =
                            provokeMismatch(rank, odd, (g, _) -> call.blocking().accept(g), collective.name());
                    check(e.ranks().contains(odd), "ranks() should have " + odd + ": " + e);
                });
            }
        }
    }

    private static void counts(RankContext rank) {
        for (int count : List.of(0, 7, 1_000_003)) {
            Call call = (g, odd) -> g.allReduce(zeros(rank, FLOAT32, odd ? count : 8));
            expect(rank, count + " elements", call, "8", String.valueOf(count));
        }
        expect(
                rank,
                "large",
                (g, odd) -> g.async()
                        .broadcast(zeros(rank, FLOAT32, odd ? 1_000_003 : 1_000_004), 1)
                        .await());
    }

    private static void operations(RankContext rank) {
        Tensor tensor = zeros(rank, FLOAT32, 8);
        expect(
                rank,
                "broadcast",
                (g, odd) -> {
                    if (odd) g.broadcast(tensor, g.rank());
                    else g.allReduce(tensor);
                },
                "broadcast",
                "allReduce");
        expect(
                rank,
                "barrier",
                (g, odd) -> {
                    if (odd) g.barrier();
                    else g.reduce(tensor, 1);
                },
                "barrier",
                "reduce");
    }

    private static void roots(RankContext rank) {
        Tensor one = zeros(rank, FLOAT32, 8);
        Tensor all = zeros(rank, FLOAT32, 24);
        expect(rank, "broadcast", (g, odd) -> g.broadcast(one, odd ? g.rank() : 1), "root");
        expect(rank, "reduce", (g, odd) -> g.reduce(one, odd ? g.rank() : 1), "root");
        expect(rank, "gather", (g, odd) -> g.gather(all, one, odd ? g.rank() : 1), "root");
        expect(rank, "scatter", (g, odd) -> g.scatter(one, all, odd ? g.rank() : 1), "root");
    }

    private static void reductions(RankContext rank) {
        Tensor tensor = zeros(rank, FLOAT32, 8);
        expect(rank, "MAX", (g, odd) -> g.allReduce(tensor, odd ? ReduceOp.MAX : ReduceOp.SUM), "MAX", "SUM");
        expect(rank, "AVG", (g, odd) -> g.reduce(tensor, 1, odd ? ReduceOp.AVG : ReduceOp.SUM), "AVG", "SUM");
        expect(rank, "factor", (g, odd) -> g.allReduce(tensor, ReduceOp.premulSum(odd ? 3 : 2)));
    }

    /** Rank 2 has the right total but the wrong splits. The ranks that it disagrees with may be named too. */
    private static void splits(RankContext rank) {
        long[] even = {2, 2, 2};
        long[] sizes = rank.id() == 2 ? new long[] {1, 3, 2} : even;
        List<Tensor> list =
                LongStream.of(sizes).mapToObj(size -> zeros(rank, INT32, size)).toList();
        List<Tensor> pairs =
                IntStream.range(0, 3).mapToObj(_ -> zeros(rank, INT32, 2)).toList();
        List<Call> calls = List.of(
                (g, _) -> g.allToAll(zeros(rank, INT32, 6), zeros(rank, INT32, 6), sizes, even),
                (g, _) -> g.allToAll(zeros(rank, INT32, 6), zeros(rank, INT32, 6), even, sizes),
                (g, _) -> g.allToAll(list, pairs),
                (g, _) -> g.allGather(list, pairs.getFirst()),
                (g, _) -> g.reduceScatter(pairs.getFirst(), list),
                (g, _) -> g.gather(list, pairs.getFirst(), 2),
                (g, _) -> g.scatter(pairs.getFirst(), list, 2),
                (g, _) -> g.allReduce(list));
        for (int i = 0; i < calls.size(); i++) {
            Call call = calls.get(i);
            rank.step("call " + i, () -> {
                MismatchException e = provokeMismatch(rank, 2, call);
                check(e.ranks().contains(2), "ranks() should have 2: " + e);
            });
        }
    }
}
