package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.Pending;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.TensorList;
import io.ccl4j.Work;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Transfers of an engine's memory, ordered by its streams. The producer on rank 0 runs for as long as the test holds
 * it, so nothing depends on timing: a transfer that starts early has the wrong values, and a wait too many never ends.
 */
@Execution(CONCURRENT)
class EngineStreamTest {
    private static final int ROWS = 64;
    private static final int COLUMNS = 512;
    private static final int BYTES = ROWS * COLUMNS;
    private static final byte STALE = 1;
    private static final byte PRODUCED = 7;
    private static final byte UNRELATED = 9;

    @TempDir
    Path folder;

    /** Ways to bring the values of rank 0 to rank 1. */
    private enum Route {
        SEND,
        BATCH,
        BROADCAST,
        MAX,
        /** The host has a part in these on some devices, and then waits for the producer before the launch. */
        TRANSPOSED,
        BITWISE_OR,
        DESCRIBED;

        static final List<Route> ON_THE_DEVICE = List.of(SEND, BATCH, BROADCAST, MAX);
    }

    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void nothingIsReadEarlyAndLaterWorkOverlapsTheTransfer(Setup setup) {
        try (var worker = new Worker(new Ccl4j(folder).on(setup))) {
            worker.tell(_ -> onTwoRanks()).get();
            worker.finish();
        }
    }

    private static void onTwoRanks() {
        var meeting = new CyclicBarrier(2);
        LocalRanks.run(2, builder -> builder.timeout(Duration.ofSeconds(60)), world -> {
            var rank = new Rank(world, meeting);
            for (Route route : Route.values()) rank.readsNothingEarly(route);
            for (Route route : Route.ON_THE_DEVICE) rank.overlaps(route);
            rank.releasesAfterTheProducerAndTheTransfer();
        });
    }

    private static final class Rank {
        private final ProcessGroup world;
        private final CyclicBarrier meeting;
        private final boolean produces;
        private final Engine engine;
        private final long stream;
        private final long consumer;
        private final Tensor values;
        private final Tensor consumed;
        private final Tensor unrelated;
        private Supplier<Tensor> arrived;

        Rank(ProcessGroup world, CyclicBarrier meeting) {
            this.world = world;
            this.meeting = meeting;
            produces = world.rank() == 0;
            engine = new Engine(world);
            stream = engine.createStream();
            consumer = engine.createStream();
            values = wrap(() -> {});
            consumed = wrap(() -> {});
            unrelated = wrap(() -> {});
        }

        void readsNothingEarly(Route route) throws Exception {
            Semaphore producer = startProducer(values);
            Work work = start(route, world.asyncAfter(stream));
            assertThatThrownBy(() -> work.await(Duration.ofMillis(100)))
                    .as("%s", route)
                    .isInstanceOf(CclTimeoutException.class);
            meet();
            producer.release();
            work.await();
            assertThat(arrived.get().toRawBytes()).as("%s", route).containsOnly(PRODUCED);
        }

        /**
         * When {@code awaitOn} returns, the transfer is on both devices, and stays there while the producer is held.
         */
        void overlaps(Route route) throws Exception {
            List.of(consumed, unrelated).forEach(tensor -> tensor.fill(0));
            Semaphore producer = startProducer(values);
            Work work = start(route, world.asyncAfter(stream));
            work.awaitOn(consumer);
            engine.copy(consumed.address(), values.address(), BYTES, consumer);
            engine.fill(unrelated.address(), BYTES, UNRELATED, stream);
            if (!produces) {
                engine.synchronize(stream);
                assertThat(unrelated.toRawBytes()).as("%s", route).containsOnly(UNRELATED);
            }
            assertThat(work.isDone()).as("%s", route).isFalse();
            meet();
            producer.release();
            engine.synchronize(consumer);
            assertThat(consumed.toRawBytes()).as("%s", route).containsOnly(PRODUCED);
            engine.synchronize(stream);
            work.await();
        }

        void releasesAfterTheProducerAndTheTransfer() throws Exception {
            var releases = new Semaphore(0);
            Semaphore producer;
            Work work;
            long address;
            try (Tensor lent = wrap(releases::release)) {
                address = lent.address();
                producer = startProducer(lent);
                work = world.asyncAfter(stream).broadcast(lent, 0);
            }
            work.awaitOn(consumer);
            assertThat(releases.tryAcquire(100, TimeUnit.MILLISECONDS)).isFalse();
            meet();
            producer.release();
            assertThat(releases.tryAcquire(1, TimeUnit.MINUTES)).isTrue();
            engine.free(address);
            work.await();
            assertThat(releases.availablePermits()).isZero();
        }

        private Semaphore startProducer(Tensor tensor) throws Exception {
            tensor.fill(STALE);
            if (!produces) return new Semaphore(0);
            Semaphore gate = engine.hold(stream);
            engine.fill(tensor.address(), BYTES, PRODUCED, stream);
            return gate;
        }

        private Work start(Route route, AsyncGroup after) {
            arrived = () -> values;
            return switch (route) {
                case SEND -> produces ? after.send(values, 1) : after.recv(values, 0);
                case BATCH ->
                    (produces ? after.batch().send(values, 1) : after.batch().recv(values, 0)).submit();
                case BROADCAST -> after.broadcast(values, 0);
                case MAX -> after.allReduce(values, ReduceOp.MAX);
                case TRANSPOSED -> after.broadcast(values.transpose(0, 1), 0);
                case BITWISE_OR -> after.allReduce(values, ReduceOp.BOR);
                case DESCRIBED -> {
                    if (produces) yield after.sendTensors(List.of(values), 1);
                    Pending<TensorList> pending = after.recvTensors(0);
                    arrived = () -> pending.result().getFirst();
                    yield pending;
                }
            };
        }

        private Tensor wrap(Runnable onRelease) {
            long[] shape = {ROWS, COLUMNS};
            return world.device().wrapAddress(engine.allocate(BYTES), DType.INT8, shape, onRelease);
        }

        private void meet() throws Exception {
            meeting.await(1, TimeUnit.MINUTES);
        }
    }
}
