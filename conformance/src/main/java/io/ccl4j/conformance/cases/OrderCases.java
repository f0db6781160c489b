package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Fixtures.HEAD_START;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.cases.CallSpec.Arrangement;
import io.ccl4j.conformance.cases.CallSpec.TensorSpec;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Collectives run in the order of submission, and end no earlier than they can. */
final class OrderCases {
    private static final String TOPIC = "order";

    private OrderCases() {}

    static List<Case> all() {
        return List.of(
                Case.onAll(2, "barrier", "nobody leaves before the last has come", rank -> {
                    holdsBack(rank, 0, ProcessGroup::barrier);
                    holdsBack(
                            rank,
                            rank.size() - 1,
                            group -> group.async().barrier().await());
                }),
                Case.onAll(2, "barrier", "a monitored one waits for the last, too", rank -> {
                    holdsBack(rank, 0, group -> group.monitoredBarrier(group.timeout()));
                    holdsBack(rank, rank.size() - 1, group -> group.monitoredBarrier(group.timeout()));
                }),
                Case.onAll(1, "barrier", "many in a row leave the ranks in step", OrderCases::manyBarriers),
                Case.onAll(2, TOPIC, "an allReduce outlasts an expired wait, until all come", OrderCases::lateRank),
                Case.onAll(1, TOPIC, "an async collective reads what an earlier one writes", OrderCases::chain),
                Case.onAll(1, TOPIC, "all collectives can be in flight at once", OrderCases::allAtOnce),
                Case.onAll(1, TOPIC, "a rank may make an async call where others block", OrderCases::mixed),
                Case.onAll(1, TOPIC, "two groups can have collectives in flight", OrderCases::twoGroups),
                Case.on(4, TOPIC, "an allGather of 3x0x5 leaves the ranks in step", OrderCases::emptyGather));
    }

    private static void holdsBack(RankContext rank, int late, Consumer<ProcessGroup> barrier) throws Exception {
        var call = new FutureTask<>(() -> barrier.accept(rank.group()), "");
        if (rank.id() != late) {
            Thread.ofPlatform().daemon().start(call);
            fails(TimeoutException.class, () -> call.get(HEAD_START.toMillis(), TimeUnit.MILLISECONDS));
        }
        rank.storeBarrier();
        if (rank.id() == late) call.run();
        call.get();
    }

    private static void manyBarriers(RankContext rank) {
        for (int i = 0; i < 20; i++) {
            rank.group().barrier();
            rank.group().monitoredBarrier(rank.group().timeout());
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void lateRank(RankContext rank) {
        var sum = new Reduction(rank.seed(0), ReduceOp.SUM, INT32, rank.size(), 9, false);
        Tensor tensor = rank.inPlace(sum.input(rank.id(), 0, 9), sum.result(0, 9), PLAIN);
        if (rank.id() == 1) rank.storeBarrier();
        Work work = rank.group().async().allReduce(tensor);
        if (rank.id() != 1) {
            fails(CclTimeoutException.class, () -> work.await(HEAD_START));
            rank.storeBarrier();
        }
        work.await();
    }

    /**
     * Rank 0 starts only after the others have submitted everything, so a backend that packs an input at submission
     * sends stale values.
     */
    private static void chain(RankContext rank) {
        AsyncGroup async = rank.group().async();
        int size = rank.size();
        for (TensorLayout layout : List.of(PLAIN, NZ, TensorLayout.TRANSPOSED)) {
            rank.step(layout, () -> {
                var xor = new Reduction(rank.seed(0), ReduceOp.BXOR, INT32, size, 5 * 19, false);
                TensorData result = xor.result(0, 5, 19);
                TensorData copies = TensorData.concat(Collections.nCopies(size, result));
                Tensor reduced = rank.inPlace(xor.input(rank.id(), 0, 5, 19), result, layout);
                Tensor gathered = rank.output(copies, layout);
                Tensor exchanged = rank.output(copies, layout);
                Tensor greatest = rank.output(result, layout);
                if (rank.id() == 0) rank.storeBarrier();
                List<Work> works = List.of(
                        async.allReduce(reduced, ReduceOp.BXOR),
                        async.allGather(gathered, reduced),
                        async.allToAll(exchanged, gathered),
                        async.reduceScatter(greatest, exchanged, ReduceOp.MAX));
                if (rank.id() != 0) rank.storeBarrier();
                rank.group().scatter(rank.output(result, layout), exchanged, size - 1);
                works.forEach(Work::await);
            });
        }
    }

    private static void allAtOnce(RankContext rank) {
        List<Work> works = new ArrayList<>();
        for (CollectiveSpec collective : CollectiveSpec.ALL) {
            for (Arrangement arrangement : collective.arrangements()) {
                TensorSpec load = TensorSpec.plain(FLOAT32, works.size() % 3 == 0 ? 40_009 : 5);
                var spec = new CallSpec(works.size(), load, arrangement, true);
                works.add(collective
                        .prepare()
                        .apply(rank, spec)
                        .async()
                        .apply(rank.group().async()));
            }
        }
        works.reversed().forEach(Work::await);
    }

    private static void mixed(RankContext rank) {
        for (CollectiveSpec collective : CollectiveSpec.ALL) {
            var spec = new CallSpec(1, TensorSpec.plain(INT32, 5), Arrangement.JOINED, true);
            rank.step(collective.name(), () -> {
                CollectiveSpec.Call call = collective.prepare().apply(rank, spec);
                if (rank.id() % 2 == 0) call.async().apply(rank.group().async()).await();
                else call.blocking().accept(rank.group());
                Fixtures.shift(rank, rank.group());
            });
        }
    }

    private static void twoGroups(RankContext rank) {
        try (ProcessGroup twin = rank.group().newGroup()) {
            List<Work> works = new ArrayList<>();
            for (CollectiveSpec collective : CollectiveSpec.ALL) {
                for (ProcessGroup group : List.of(rank.group(), twin)) {
                    var spec = new CallSpec(works.size(), TensorSpec.plain(INT32, 5003), Arrangement.JOINED, true);
                    works.add(collective.prepare().apply(rank, spec).async().apply(group.async()));
                }
            }
            works.forEach(Work::await);
        }
    }

    private static void emptyGather(RankContext rank) {
        TensorData empty = TensorData.zeros(FLOAT32, 3, 0, 5);
        List<Tensor> out =
                IntStream.range(0, 4).mapToObj(_ -> rank.output(empty, PLAIN)).toList();
        rank.group().allGather(out, rank.input(empty, PLAIN));
        out.forEach(each -> Checks.equal("the shape", Arrays.toString(each.shape()), "[3, 0, 5]"));
        Fixtures.sum(rank, rank.group());
    }
}
