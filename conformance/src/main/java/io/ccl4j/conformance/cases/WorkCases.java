package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Fixtures.HEAD_START;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** When an async operation completes, and which threads may wait for it. */
final class WorkCases {
    private static final String TOPIC = "work";

    private WorkCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(2, TOPIC, "a receive outlasts an expired wait, until its send", WorkCases::notBeforeTheSend),
                Case.on(2, TOPIC, "a tensor may be overwritten once its send returns", WorkCases::reuse),
                Case.on(2, TOPIC, "it finishes with nobody waiting for it", WorkCases::unattended),
                Case.on(2, TOPIC, "a pool thread and a virtual thread can call", WorkCases::otherThreads),
                Case.on(
                        2,
                        TOPIC,
                        "an input that is closed in flight keeps its values",
                        rank -> dropReferences(rank, true)),
                Case.on(
                        2,
                        TOPIC,
                        "an input that is dropped in flight keeps its values",
                        rank -> dropReferences(rank, false)));
    }

    private static void notBeforeTheSend(RankContext rank) {
        TensorData data = rank.random(0, FLOAT32, 5, 19);
        if (rank.id() == 1) {
            rank.storeBarrier();
            rank.group().send(rank.input(data, PLAIN), 0);
            return;
        }
        Work work = rank.group().async().recv(rank.output(data, NZ), 1);
        fails(CclTimeoutException.class, () -> work.await(HEAD_START));
        check(!work.isDone(), "the receive is done, although nothing has been sent");
        rank.storeBarrier();
        work.await();
        check(work.isDone(), "the receive is not done after await()");
    }

    private static void reuse(RankContext rank) throws InterruptedException {
        for (int count : List.of(3, 2_000_003)) {
            TensorData data = rank.random(count, INT32, count);
            if (rank.id() == 0) {
                Tensor tensor = rank.tensor(data, PLAIN);
                rank.group().send(tensor, 1);
                tensor.fill(0);
            } else {
                Tensor tensor = rank.output(data, PLAIN);
                Thread.sleep(HEAD_START);
                rank.group().recv(tensor, 0);
            }
        }
    }

    private static void unattended(RankContext rank) throws Exception {
        AsyncGroup async = rank.group().async();
        TensorData data = rank.random(0, FLOAT32, 1031, 517);
        Work work = rank.id() == 0 ? async.send(rank.input(data, NZ), 1) : async.recv(rank.output(data, NZ), 0);
        work.toFuture().get(2 * rank.group().timeout().toMillis(), TimeUnit.MILLISECONDS);
        check(work.isDone(), "the future is complete, but the work is not done");
    }

    private static void otherThreads(RankContext rank) throws Exception {
        for (Thread.Builder kind : List.of(Thread.ofPlatform().daemon(), Thread.ofVirtual())) {
            try (ExecutorService pool = Executors.newSingleThreadExecutor(kind.factory())) {
                for (int from = 0; from < 2; from++) {
                    int root = from;
                    TensorData data = rank.random(root, FLOAT32, 5, 19);
                    Tensor tensor = rank.id() == root ? rank.input(data, NZ) : rank.output(data, NZ);
                    pool.submit(() -> rank.group().broadcast(tensor, root)).get();
                    Tensor back = rank.id() == root ? rank.output(data, NZ) : tensor;
                    pool.submit(() -> {
                                if (rank.id() == root) rank.group().recv(back, 1 - root);
                                else rank.group().send(back, root);
                            })
                            .get();
                }
            }
        }
    }

    private static void dropReferences(RankContext rank, boolean closes) throws InterruptedException {
        List<TensorData> pieces = List.of(rank.random(0, INT32, 50_021), rank.random(1, INT32, 50_021));
        Tensor out = rank.output(TensorData.concat(pieces), PLAIN);
        if (rank.id() == 0) {
            startAndDropReferences(rank, out, pieces.getFirst(), closes);
            System.gc();
            Thread.sleep(HEAD_START);
            for (int i = 0; i < 8; i++) rank.tensor(pieces.getFirst().poison(), PLAIN);
        }
        rank.storeBarrier();
        if (rank.id() == 1) rank.group().allGather(out, rank.input(pieces.getLast(), PLAIN));
        // Collectives run in order, so the one whose handle was dropped has ended once this one has.
        rank.group().barrier();
    }

    /** This is a separate method so that no stack frame keeps the input or the work reachable. */
    private static void startAndDropReferences(RankContext rank, Tensor out, TensorData data, boolean closes) {
        Tensor in = rank.device().fromRawBytes(data.type(), data.bytes());
        var _ = rank.group().async().allGather(out, in);
        if (closes) in.close();
    }
}
