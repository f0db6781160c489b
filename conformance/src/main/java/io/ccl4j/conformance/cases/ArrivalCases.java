package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * What a listener hears of a late rank. On a busy machine another rank may really be later, so a case repeats its call
 * with ever longer delays until all ranks name the one that it has delayed.
 */
final class ArrivalCases {
    private static final String TOPIC = "arrival";
    private static final Duration FIRST_DELAY = Duration.ofMillis(20);
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(6);

    private ArrivalCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(3, TOPIC, "every rank's record of a collective names the late one", ArrivalCases::collectives),
                Case.on(2, TOPIC, "the record of a receive names a late sender", ArrivalCases::receives));
    }

    private static void collectives(RankContext rank) throws Exception {
        ProcessGroup group = rank.group();
        Tensor small = rank.tensor(TensorData.of(INT32, 0), PLAIN);
        Tensor large = rank.tensor(rank.random(0, INT32, 1 << 15), PLAIN);
        for (int late = 0; late < rank.size(); late++) {
            namesLateRank(rank, late, true, () -> group.allReduce(small));
            namesLateRank(
                    rank,
                    late,
                    true,
                    () -> group.async().allReduce(large).toFuture().join());
        }
        namesLateRank(rank, 2, true, () -> group.broadcast(small, 0));
        namesLateRank(rank, 1, true, group::barrier);
    }

    private static void receives(RankContext rank) throws Exception {
        ProcessGroup group = rank.group();
        Tensor tensor = rank.tensor(TensorData.of(INT32, 7), PLAIN);
        List<RankContext.Action> receives = List.of(
                () -> group.recv(tensor, 1),
                () -> group.async().recv(tensor, 1).toFuture().join(),
                () -> group.recvAny(tensor));
        for (RankContext.Action receive : receives)
            namesLateRank(rank, 1, rank.id() == 0, rank.id() == 0 ? receive : () -> group.send(tensor, 0));
    }

    private static void namesLateRank(RankContext rank, int late, boolean knows, RankContext.Action call)
            throws Exception {
        for (Duration delay = FIRST_DELAY; ; delay = delay.multipliedBy(2)) {
            rank.storeBarrier();
            if (rank.id() == late) Thread.sleep(delay);
            OperationRecord record = recordOf(rank.group(), call);
            boolean hasWaited = rank.id() == late || record.waited().compareTo(delay.dividedBy(2)) > 0;
            boolean isRight = !knows || (hasWaited && record.lastToArrive().equals(OptionalInt.of(late)));
            if (!rank.storeAllGather(String.valueOf(isRight)).contains("false")) {
                if (knows && rank.id() == late) equal("waited() of the late rank", record.waited(), Duration.ZERO);
                return;
            }
            check(
                    isRight || delay.compareTo(LONGEST_DELAY) < 0,
                    "rank " + late + " was late by " + delay + ", but " + record + " has waited " + record.waited()
                            + " for " + record.lastToArrive());
        }
    }

    private static OperationRecord recordOf(ProcessGroup group, RankContext.Action call) throws Exception {
        var heard = new CompletableFuture<OperationRecord>();
        OperationListener listener = heard::complete;
        group.addListener(listener);
        Instant before = Instant.now();
        call.run();
        OperationRecord record = heard.get(group.timeout().toMillis(), TimeUnit.MILLISECONDS);
        group.removeListener(listener);
        check(
                !record.start().isBefore(before) && !record.start().isAfter(Instant.now()),
                "start() is " + record.start());
        check(record.waited().compareTo(record.duration()) <= 0, "waited() is more than duration()");
        return record;
    }
}
