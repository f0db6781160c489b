package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.Tensor;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank whose receives only wait does not poll for them, and still sees them to their end. */
@ParameterizedClass
@ValueSource(strings = {"auto", "tcp"})
@Timeout(60)
class WaitingReceivesTest {
    @Parameter
    String transport;

    @Test
    void aMessageWakesTheProgressThreadFromEitherPeerAndAtAnySize() {
        var mayGo = Stream.generate(() -> new Semaphore(0)).limit(3).toList();
        run(3, world -> {
            for (int count : new int[] {1, 1 << 20}) {
                try (Tensor tensor = world.device().zeros(DType.INT32, count).fill(world.rank())) {
                    if (world.rank() > 0) {
                        mayGo.get(world.rank()).acquire();
                        world.send(tensor, 0);
                        continue;
                    }
                    for (int peer = 1; peer < 3; peer++) {
                        var received = world.async().recv(tensor, peer).toFuture();
                        awaitProgressThreadsAsleep();
                        mayGo.get(peer).release();
                        received.join();
                        assertThat(tensor.select(0, -1).toIntArray()).containsExactly(peer);
                    }
                }
            }
            world.barrier();
        });
    }

    @Test
    void aLimitExpiresWhileTheProgressThreadSleeps() {
        var hasExpired = new CountDownLatch(1);
        run(2, world -> {
            if (world.rank() == 1) {
                hasExpired.await();
                return;
            }
            try (Tensor tensor = world.device().zeros(DType.INT32, 1)) {
                CompletableFuture<?> received = world.async()
                        .withTimeout(Duration.ofMillis(200))
                        .recv(tensor, 1)
                        .toFuture();
                assertThatThrownBy(received::join).hasCauseInstanceOf(CclTimeoutException.class);
            } finally {
                hasExpired.countDown();
            }
        });
    }

    private void run(int size, LocalRanks.Body body) {
        LocalRanks.run(size, builder -> builder.option("CCL4J_TRANSPORT", transport), body);
    }

    /** A thread that polls parks again each millisecond, so this would never return. */
    private static void awaitProgressThreadsAsleep() throws InterruptedException {
        for (long before = -1, now = parks(); now != before; before = now, now = parks()) Thread.sleep(100);
    }

    private static long parks() {
        return Stream.of(ManagementFactory.getThreadMXBean().dumpAllThreads(false, false, 0))
                .filter(thread -> thread.getThreadName().startsWith("ccl4j-progress-0"))
                .mapToLong(ThreadInfo::getWaitedCount)
                .reduce(Long::sum)
                .orElseThrow();
    }
}
