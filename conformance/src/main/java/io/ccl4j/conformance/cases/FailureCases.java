package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.blames;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.reference.TensorLayout.OFFSET;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A peer that disagrees, leaves or never comes gives a clear exception, and fails one group only. */
final class FailureCases {
    private static final String TOPIC = "failure";

    /** The timeout is short, but long enough to make the group on a busy machine. */
    private static final Map<String, String> SHORT_TIMEOUT = Map.of("CCL4J_TIMEOUT", "2");

    private FailureCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(
                        2,
                        TOPIC,
                        "a receive that is too short names both counts",
                        rank -> mismatchedRecv(rank, FLOAT32, 4)),
                Case.on(
                        2,
                        TOPIC,
                        "a receive that is too long names both counts",
                        rank -> mismatchedRecv(rank, FLOAT32, 8)),
                Case.on(2, TOPIC, "an empty receive is checked too", rank -> mismatchedRecv(rank, FLOAT32, 0)),
                Case.on(2, TOPIC, "a receive of another type names both types", rank -> mismatchedRecv(rank, INT32, 6)),
                Case.on(2, TOPIC, "a receive from a rank that has left names it", FailureCases::left),
                Case.on(2, TOPIC, "a receive that nobody answers times out", FailureCases::unanswered)
                        .withSmallBuffers(),
                Case.on(4, TOPIC, "a collective that a rank never enters names it", FailureCases::neverEntered)
                        .withSmallBuffers(),
                Case.on(3, TOPIC, "a collective with a rank that has left names it", FailureCases::leftCollective),
                Case.on(4, TOPIC, "monitoredBarrier names the absent", rank -> absent(rank, 1, 3)),
                Case.on(3, TOPIC, "monitoredBarrier names an absent rank 0", rank -> absent(rank, 0)));
    }

    private static void mismatchedRecv(RankContext rank, DType type, int count) {
        try (ProcessGroup doomed = rank.group().newGroup()) {
            if (rank.id() == 0) {
                try {
                    doomed.send(rank.input(rank.random(0, FLOAT32, 6), PLAIN), 1);
                } catch (MismatchException _) {
                    // The send may succeed, since a backend that buffers it never learns that the receiver rejected it.
                }
            } else {
                Tensor target = rank.tensor(TensorData.zeros(type, count), OFFSET);
                String[] words = {"rank 0", "6 ", count + " ", "FLOAT32", type.name()};
                CclException e = fails(MismatchException.class, () -> doomed.recv(target, 0), words);
                check(e.ranks().contains(0), "ranks() should have the peer, but is " + e.ranks());
                var _ = OFFSET.read(target);
                hasFailed(doomed, target);
            }
            rank.storeBarrier();
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void left(RankContext rank) {
        try (ProcessGroup doomed = rank.group().newGroup()) {
            TensorData data = rank.random(0, INT32, 5);
            Fixtures.pass(rank, doomed, data, 1, 0);
            if (rank.id() == 0) {
                blames(fails(PeerLostException.class, () -> doomed.recv(rank.tensor(data, PLAIN), 1), "rank 1"), 1);
            }
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void unanswered(RankContext rank) {
        rank.storeBarrier();
        try (ProcessGroup doomed = rank.group().newGroup(SHORT_TIMEOUT)) {
            if (rank.id() == 0) {
                Tensor target = rank.tensor(TensorData.zeros(INT32, 5), PLAIN);
                blames(fails(CclTimeoutException.class, () -> doomed.recv(target, 1), "recv", "rank 1"), 1);
                hasFailed(doomed, target);
            }
            rank.storeBarrier();
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void neverEntered(RankContext rank) {
        rank.storeBarrier();
        try (ProcessGroup doomed = rank.group().newGroup(SHORT_TIMEOUT)) {
            Tensor tensor = rank.tensor(TensorData.zeros(FLOAT32, 5), PLAIN);
            if (rank.id() != 2) blames(fails(CclTimeoutException.class, () -> doomed.allReduce(tensor), "rank 2"), 2);
            rank.storeBarrier();
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void leftCollective(RankContext rank) {
        try (ProcessGroup doomed = rank.group().newGroup()) {
            Fixtures.sum(rank, doomed);
            Tensor tensor = rank.tensor(TensorData.zeros(FLOAT32, 5), PLAIN);
            if (rank.id() != 1) blames(fails(PeerLostException.class, () -> doomed.allReduce(tensor), "rank 1"), 1);
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void absent(RankContext rank, Integer... absent) {
        try (ProcessGroup doomed = rank.group().newGroup()) {
            if (!List.of(absent).contains(rank.id())) {
                blames(fails(CclTimeoutException.class, () -> doomed.monitoredBarrier(Duration.ofSeconds(2))), absent);
            }
            rank.storeBarrier();
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void hasFailed(ProcessGroup group, Tensor tensor) {
        check(group.failure().isPresent(), "failure() is empty after a failed operation");
        fails(CclException.class, () -> group.send(tensor, 1 - group.rank()));
    }
}
