package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.memory.InMemoryBackend;
import io.ccl4j.memory.InMemoryDriver;
import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Ranks on in-memory devices, whose threads, vendor calls and clocks a test steers one step at a time. */
final class Cluster implements AutoCloseable {
    static final Duration TIMEOUT = Duration.ofHours(1);

    private final List<Rank> ranks = new ArrayList<>();
    private final AtomicLong skipped = new AtomicLong();
    private volatile LongSupplier realTime = System::nanoTime;

    /** One call or more on a thread of their own. */
    record Running(Thread thread, CompletableFuture<Boolean> result) {
        void succeeds() {
            await(result::isDone);
            result.join();
        }

        Throwable fails() {
            await(result::isDone);
            assertThat(result).as("the call's outcome").isCompletedExceptionally();
            return result.exceptionNow();
        }

        /** Returns once the thread has been polling for so long that it sleeps between polls. */
        Running waiting() {
            await(() -> thread.getState() == Thread.State.TIMED_WAITING);
            return this;
        }
    }

    /** A rank's clock is the real one, plus the time that the test has skipped. */
    final class Rank implements Clock {
        final InMemoryDriver device = InMemoryBackend.newDevice();
        final AtomicLong clockReads = new AtomicLong();
        ProcessGroup world;
        volatile Runnable onClockRead = () -> {};
        private volatile Thread toStop;
        private volatile Gate gate;

        @Override
        public long nanoTime() {
            clockReads.incrementAndGet();
            onClockRead.run();
            if (Thread.currentThread().equals(toStop)) gate.run();
            return realTime.getAsLong() + skipped.get();
        }

        /** Stops a thread of this rank the next time that it reads the clock, as a waiting one does all the time. */
        Gate stop(Thread which) {
            gate = new Gate();
            toStop = which;
            gate.awaitReached();
            return gate;
        }

        Tensor ints(int... values) {
            return world.device().tensor(values);
        }

        /** Fails the group from the side, by interrupting a receive that has nothing to do with the device. */
        void failGroup() {
            Running receive = start(() -> world.objects(Codec.STRING).recv((world.rank() + 1) % world.size()));
            receive.thread.interrupt();
            assertThat(receive.fails()).hasMessageContaining("interrupted");
        }
    }

    /** With {@code aborts} the vendor is like NCCL, and otherwise like HCCL. */
    Cluster(int size, boolean aborts) {
        for (int rank = 0; rank < size; rank++) ranks.add(new Rank());
        try (Store store = Store.host("127.0.0.1", 0)) {
            onAll(rank -> rank.world = ProcessGroup.builder()
                    .backend(InMemoryBackend.NAME)
                    .option(InMemoryBackend.ABORTS, String.valueOf(aborts))
                    .rank(ranks.indexOf(rank))
                    .size(size)
                    .device(rank.device.index())
                    .store(store)
                    .timeout(TIMEOUT)
                    .clock(rank)
                    .init());
        }
    }

    static Running start(Runnable calls) {
        var result = new CompletableFuture<Boolean>();
        Thread thread = Thread.ofPlatform().daemon().start(() -> {
            try {
                calls.run();
                result.complete(true);
            } catch (Throwable e) {
                result.completeExceptionally(e);
            }
        });
        return new Running(thread, result);
    }

    static void await(BooleanSupplier condition) {
        assertThat(BackendSupport.await(condition, Duration.ofSeconds(60)))
                .as("the condition, within a minute")
                .isTrue();
    }

    Rank rank(int rank) {
        return ranks.get(rank);
    }

    void onAll(Consumer<Rank> calls) {
        ranks.stream().map(rank -> start(() -> calls.accept(rank))).toList().forEach(Running::succeeds);
    }

    /** From now on, time passes only when it is skipped. */
    void stopClock() {
        long now = System.nanoTime();
        realTime = () -> now;
    }

    void skip(Duration time) {
        skipped.addAndGet(time.toNanos());
    }

    /** Lets time run a hundred times as fast until the condition holds, but skips no more than {@code most}. */
    void hurry(Duration most, BooleanSupplier condition) {
        for (long millis = 0;
                millis < most.toMillis() && !BackendSupport.await(condition, Duration.ofMillis(1));
                millis += 100) {
            skip(Duration.ofMillis(100));
        }
        await(condition);
    }

    /** Closes the groups, and then no device may have been lost. */
    void closeIntact() {
        close();
        assertThat(ranks).noneMatch(rank -> rank.world.device().isLost());
    }

    @Override
    public void close() {
        onAll(rank -> rank.world.close());
    }
}
