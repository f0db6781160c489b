package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.cases.Fixtures.HEAD_START;
import static io.ccl4j.conformance.reference.TensorLayout.OFFSET;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Tensors that wrap a compute engine's memory. Another tensor stands in for the engine, and shows that nothing was
 * copied.
 */
final class WrappingCases {
    private static final String TOPIC = "wrapAddress";

    private WrappingCases() {}

    static List<Case> all() {
        return List.of(
                Case.onAll(1, TOPIC, "operations read and write the very memory", WrappingCases::inPlace),
                Case.on(2, TOPIC, "onRelease runs once, after the last operation", WrappingCases::afterTheLast),
                Case.on(1, TOPIC, "onRelease runs when the tensor is forgotten", WrappingCases::forgotten),
                Case.on(1, TOPIC, "a bad address or shape is refused, and not released", WrappingCases::refusals));
    }

    private static Tensor wrap(RankContext rank, Tensor engines, Semaphore releases) {
        return rank.device().wrapAddress(engines.address(), engines.dtype(), engines.shape(), releases::release);
    }

    private static void inPlace(RankContext rank) {
        var releases = new Semaphore(0);
        TensorData data = rank.random(0, FLOAT32, 5, 19);
        Tensor engines = rank.inPlace(rank.id() == 0 ? data : data.poison(), data, OFFSET);
        Tensor wrapped = wrap(rank, engines, releases);
        equal("address()", wrapped.address(), engines.address());
        equal("the address of a row", wrapped.select(0, 2).address(), engines.address() + 2 * 19 * Float.BYTES);
        rank.group().broadcast(wrapped.transpose(0, 1), 0);
        Fixtures.holds(wrapped, data, 19, 1);

        wrapped.select(0, 2).close();
        equal("the number of releases while it is open", releases.availablePermits(), 0);
        wrapped.close();
        wrapped.close();
        equal("the number of releases", releases.availablePermits(), 1);
        fails(IllegalStateException.class, wrapped::address, "closed");
    }

    private static void afterTheLast(RankContext rank) throws InterruptedException {
        TensorData data = rank.random(0, INT32, 100_003);
        if (rank.id() == 1) {
            for (int i = 0; i < 2; i++) {
                rank.storeBarrier();
                rank.group().broadcast(rank.output(data, PLAIN), 0);
            }
            return;
        }
        var releases = new Semaphore(0);
        List<Work> works;
        try (Tensor wrapped = wrap(rank, rank.input(data, PLAIN), releases)) {
            works = List.of(
                    rank.group().async().broadcast(wrapped, 0),
                    rank.group().async().broadcast(wrapped, 0));
        }
        for (Work work : works) {
            boolean released = releases.tryAcquire(HEAD_START.toMillis(), TimeUnit.MILLISECONDS);
            check(!released, "the memory was released while an operation needed it");
            rank.storeBarrier();
            work.await();
        }
        check(releases.tryAcquire(rank.group().timeout().toSeconds(), TimeUnit.SECONDS), "onRelease has not run");
        System.gc();
        check(!releases.tryAcquire(HEAD_START.toMillis(), TimeUnit.MILLISECONDS), "onRelease has run twice");
    }

    private static void forgotten(RankContext rank) throws InterruptedException {
        var releases = new Semaphore(0);
        Tensor engines = rank.input(rank.random(0, INT32, 4), PLAIN);
        equal("numel()", wrap(rank, engines, releases).numel(), 4L);
        long deadline = System.nanoTime() + rank.group().timeout().toNanos();
        do {
            check(System.nanoTime() - deadline < 0, "onRelease has not run");
            System.gc();
        } while (!releases.tryAcquire(HEAD_START.toMillis(), TimeUnit.MILLISECONDS));
    }

    private static void refusals(RankContext rank) {
        var releases = new Semaphore(0);
        long address = rank.input(rank.random(0, INT32, 4), PLAIN).address();
        refused(() -> rank.device().wrapAddress(0, INT32, new long[] {4}, releases::release), "address");
        refused(() -> rank.device().wrapAddress(address + 1, INT32, new long[] {2}, releases::release), "address");
        refused(() -> rank.device().wrapAddress(address, INT32, new long[] {-4}, releases::release));
        equal("the number of releases", releases.availablePermits(), 0);
    }
}
