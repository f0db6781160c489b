package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Probes.HEAD_START;
import static io.ccl4j.conformance.reference.Form.NZ;
import static io.ccl4j.conformance.reference.Form.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.cases.Trial.Arrangement;
import io.ccl4j.conformance.cases.Trial.Load;
import io.ccl4j.conformance.reference.Data;
import io.ccl4j.conformance.reference.Form;
import io.ccl4j.conformance.reference.Reduction;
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

    private static void holdsBack(Rank rank, int late, Consumer<ProcessGroup> barrier) throws Exception {
        var call = new FutureTask<>(() -> barrier.accept(rank.group()), "");
        if (rank.id() != late) {
            Thread.ofPlatform().daemon().start(call);
            fails(TimeoutException.class, () -> call.get(HEAD_START.toMillis(), TimeUnit.MILLISECONDS));
        }
        rank.meet();
        if (rank.id() == late) call.run();
        call.get();
    }

    private static void manyBarriers(Rank rank) {
        for (int i = 0; i < 20; i++) {
            rank.group().barrier();
            rank.group().monitoredBarrier(rank.group().timeout());
        }
        Probes.stillWorks(rank, rank.group());
    }

    private static void lateRank(Rank rank) {
        var sum = new Reduction(rank.seed(0), ReduceOp.SUM, INT32, rank.size(), 9, false);
        Tensor tensor = rank.inPlace(sum.input(rank.id(), 0, 9), sum.result(0, 9), PLAIN);
        if (rank.id() == 1) rank.meet();
        Work work = rank.group().async().allReduce(tensor);
        if (rank.id() != 1) {
            fails(CclTimeoutException.class, () -> work.await(HEAD_START));
            rank.meet();
        }
        work.await();
    }

    /** Rank 0 starts once the others have submitted everything, so what they pack too early is stale. */
    private static void chain(Rank rank) {
        AsyncGroup async = rank.group().async();
        int size = rank.size();
        for (Form form : List.of(PLAIN, NZ, Form.TRANSPOSED)) {
            rank.step(form, () -> {
                var xor = new Reduction(rank.seed(0), ReduceOp.BXOR, INT32, size, 5 * 19, false);
                Data result = xor.result(0, 5, 19);
                Data copies = Data.concat(Collections.nCopies(size, result));
                Tensor reduced = rank.inPlace(xor.input(rank.id(), 0, 5, 19), result, form);
                Tensor gathered = rank.output(copies, form);
                Tensor exchanged = rank.output(copies, form);
                Tensor greatest = rank.output(result, form);
                if (rank.id() == 0) rank.meet();
                List<Work> works = List.of(
                        async.allReduce(reduced, ReduceOp.BXOR),
                        async.allGather(gathered, reduced),
                        async.allToAll(exchanged, gathered),
                        async.reduceScatter(greatest, exchanged, ReduceOp.MAX));
                if (rank.id() != 0) rank.meet();
                rank.group().scatter(rank.output(result, form), exchanged, size - 1);
                works.forEach(Work::await);
            });
        }
    }

    private static void allAtOnce(Rank rank) {
        List<Work> works = new ArrayList<>();
        for (Collective collective : Collective.ALL) {
            for (Arrangement arrangement : collective.arrangements()) {
                Load load = Load.plain(FLOAT32, works.size() % 3 == 0 ? 40_009 : 5);
                var trial = new Trial(works.size(), load, arrangement, true);
                works.add(collective
                        .prepare()
                        .apply(rank, trial)
                        .async()
                        .apply(rank.group().async()));
            }
        }
        works.reversed().forEach(Work::await);
    }

    private static void mixed(Rank rank) {
        for (Collective collective : Collective.ALL) {
            var trial = new Trial(1, Load.plain(INT32, 5), Arrangement.JOINED, true);
            rank.step(collective.name(), () -> {
                Collective.Call call = collective.prepare().apply(rank, trial);
                if (rank.id() % 2 == 0) call.async().apply(rank.group().async()).await();
                else call.blocking().accept(rank.group());
                Probes.shift(rank, rank.group());
            });
        }
    }

    private static void twoGroups(Rank rank) {
        try (ProcessGroup twin = rank.group().newGroup()) {
            List<Work> works = new ArrayList<>();
            for (Collective collective : Collective.ALL) {
                for (ProcessGroup group : List.of(rank.group(), twin)) {
                    var trial = new Trial(works.size(), Load.plain(INT32, 5003), Arrangement.JOINED, true);
                    works.add(collective.prepare().apply(rank, trial).async().apply(group.async()));
                }
            }
            works.forEach(Work::await);
        }
    }

    private static void emptyGather(Rank rank) {
        Data empty = Data.zeros(FLOAT32, 3, 0, 5);
        List<Tensor> out =
                IntStream.range(0, 4).mapToObj(_ -> rank.output(empty, PLAIN)).toList();
        rank.group().allGather(out, rank.input(empty, PLAIN));
        out.forEach(each -> Checks.equal("the shape", Arrays.toString(each.shape()), "[3, 0, 5]"));
        Probes.sum(rank, rank.group());
    }
}
