package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * What a listener hears of a late rank. On a busy machine another rank may really be later, so a case repeats its call
 * with ever longer delays until all ranks name the one that it has delayed.
 */
final class ArrivalCases {
    private static final String TOPIC = "arrival";
    private static final Duration FIRST_DELAY = Duration.ofMillis(20);
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(6);

    private static final int QUEUED = 4;

    private ArrivalCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(3, TOPIC, "every rank's record of a collective names the late one", ArrivalCases::collectives),
                Case.on(3, TOPIC, "so do the records of collectives that are queued behind it", ArrivalCases::queued),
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

    /** Rank 2 is the last to leave a collective, and so the last to begin the next, though it made that call long ago. */
    private static void queued(RankContext rank) throws Exception {
        List<Tensor> tensors = Stream.generate(() -> rank.tensor(rank.random(0, INT32, 1 << 15), PLAIN))
                .limit(QUEUED)
                .toList();
        namesLateRank(rank, 1, true, QUEUED, () -> {
            List<Work> all =
                    tensors.stream().map(rank.group().async()::allReduce).toList();
            all.forEach(Work::await);
        });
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
        namesLateRank(rank, late, knows, 1, call);
    }

    private static void namesLateRank(
            RankContext rank, int late, boolean knows, int operations, RankContext.Action call) throws Exception {
        for (Duration delay = FIRST_DELAY; ; delay = delay.multipliedBy(2)) {
            rank.storeBarrier();
            if (rank.id() == late) Thread.sleep(delay);
            List<OperationRecord> records = recordsOf(rank.group(), operations, call);
            OperationRecord record = records.getFirst();
            List<OptionalInt> named =
                    records.stream().map(OperationRecord::lastToArrive).toList();
            boolean hasWaited = rank.id() == late || record.waited().compareTo(delay.dividedBy(2)) > 0;
            boolean isRight = !knows || (hasWaited && named.stream().allMatch(OptionalInt.of(late)::equals));
            if (!rank.storeAllGather(String.valueOf(isRight)).contains("false")) {
                if (knows && rank.id() == late) equal("waited() of the late rank", record.waited(), Duration.ZERO);
                return;
            }
            check(
                    isRight || delay.compareTo(LONGEST_DELAY) < 0,
                    "rank " + late + " was late by " + delay + ", but " + record + " has waited " + record.waited()
                            + " for " + named);
        }
    }

    /** The records of the operations that the call makes, in the order of their making. */
    private static List<OperationRecord> recordsOf(ProcessGroup group, int operations, RankContext.Action call)
            throws Exception {
        var heard = new LinkedBlockingQueue<OperationRecord>();
        OperationListener listener = heard::add;
        group.addListener(listener);
        Instant before = Instant.now();
        call.run();
        List<OperationRecord> records = new ArrayList<>();
        while (records.size() < operations) {
            OperationRecord record = heard.poll(group.timeout().toMillis(), TimeUnit.MILLISECONDS);
            if (record == null) throw new AssertionError("the listener has not heard of an operation");
            check(
                    !record.start().isBefore(before) && !record.start().isAfter(Instant.now()),
                    "start() is " + record.start());
            check(record.waited().compareTo(record.duration()) <= 0, "waited() is more than duration()");
            records.add(record);
        }
        group.removeListener(listener);
        records.sort(Comparator.comparingLong(OperationRecord::sequence));
        return records;
    }
}
