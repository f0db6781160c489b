package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class WorkTest {
    private static final int LARGE = 1 << 20;

    @Test
    void workFinishesWithNobodyWaitingAndCallbacksCannotHoldItUp() {
        LocalRanks.run(2, world -> {
            Tensor tensor = world.device().zeros(DType.INT32, LARGE).fill(world.rank() + 1);
            var secondIsDone = new CountDownLatch(1);
            Work first = world.async().allReduce(tensor);
            var blocked = first.toFuture().thenRunAsync(() -> await(secondIsDone), Runnable::run);
            world.async().allReduce(tensor).toFuture().join();
            secondIsDone.countDown();
            blocked.join();
            assertThat(tensor.select(0, -1).toIntArray()).containsExactly(6);
        });
    }

    /** On the caller's own thread, the work was done before the callback was added, and there is nothing to hold up. */
    private static void await(CountDownLatch latch) {
        try {
            if (!Thread.currentThread().getName().startsWith("ccl4j-rank")) latch.await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void anExpiredOrInterruptedWaitLeavesTheOperationRunning() {
        LocalRanks.run(2, world -> {
            Tensor tensor = world.device().tensor(new int[] {world.rank()});
            Work work = world.rank() == 0 ? world.async().recv(tensor, 1) : null;
            if (work != null) {
                assertThatThrownBy(() -> work.await(Duration.ofMillis(20))).isInstanceOf(CclTimeoutException.class);
                Thread.currentThread().interrupt();
                assertThatThrownBy(work::await).hasCauseInstanceOf(InterruptedException.class);
                assertThat(Thread.interrupted()).isTrue();
                assertThat(work.isDone()).isFalse();
            }
            world.barrier();
            if (work == null) world.send(tensor, 0);
            else work.await();
            assertThat(tensor.toIntArray()).containsExactly(1);
        });
    }

    @Test
    void anInterruptedBlockingCallFailsItsGroupAlone() {
        LocalRanks.run(2, world -> {
            ProcessGroup group = world.newGroup();
            Tensor tensor = world.device().zeros(DType.INT8, 1);
            if (world.rank() == 0) Thread.currentThread().interrupt();
            assertThatThrownBy(() -> group.recv(tensor, 1 - world.rank()))
                    .isInstanceOf(world.rank() == 0 ? CclException.class : PeerLostException.class)
                    .hasMessageContaining("interrupted");
            assertThat(Thread.interrupted()).isEqualTo(world.rank() == 0);
            assertThat(group.failure()).isPresent();
            world.barrier();
        });
    }

    @Test
    void theFailureOfDroppedWorkIsThrownByTheNextCall() {
        LocalRanks.run(2, world -> {
            Tensor tensor = world.device().zeros(DType.INT8, 1 + world.rank());
            if (world.rank() == 0) {
                world.send(tensor, 1);
                return;
            }
            world.async().recv(tensor, 0);
            while (world.failure().isEmpty()) Thread.sleep(1);
            assertThatThrownBy(world::barrier)
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("earlier");
        });
    }

    @Test
    void closeLetsWorkFinishAndKeepsItsMemory() {
        LocalRanks.run(2, world -> {
            try (Tensor tensor = world.device().zeros(DType.INT32, LARGE).fill(world.rank() + 7)) {
                if (world.rank() == 0) {
                    world.async().send(tensor, 1);
                } else {
                    Thread.sleep(200);
                    world.recv(tensor, 0);
                    assertThat(tensor.select(0, -1).toIntArray()).containsExactly(7);
                }
            }
            world.device().zeros(DType.INT32, LARGE).close();
        });
    }

    @Test
    void closeEndsWorkThatCannotFinishAndClosesSubgroups() {
        LocalRanks.run(2, world -> {
            ProcessGroup group = world.newGroup(Map.of("CCL4J_TIMEOUT", "1"));
            ProcessGroup inner = group.newGroup(Map.of("CCL4J_TIMEOUT", "600"));
            if (world.rank() == 0) {
                Work work = inner.async().recv(world.device().zeros(DType.INT8, 1), 1);
                group.close();
                assertThatThrownBy(work::await).hasMessageContaining("closed while operations were still running");
                assertThatIllegalStateException().isThrownBy(inner::barrier);
            }
            world.barrier();
        });
    }

    @Test
    void confinedMemoryServesBlockingCallsOnly() {
        LocalRanks.run(2, builder -> builder.option("CCL4J_TRANSPORT", "tcp"), world -> {
            try (Arena arena = Arena.ofConfined()) {
                Tensor tensor = world.device()
                        .wrap(arena.allocate(4L * LARGE), DType.INT32)
                        .fill(world.rank() + 1);
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> world.async().allReduce(tensor));
                world.allReduce(tensor);
                assertThat(tensor.select(0, -1).toIntArray()).containsExactly(3);
            }
        });
    }

    @Test
    void scratchMemoryDoesNotGrowWithTheTensor() {
        // A reduction of mapped tensors needs none.
        LocalRanks.run(3, builder -> builder.option("CCL4J_MAPPED_TENSORS", "off"), world -> {
            assertThat(world.reservedBytes()).isZero();
            try (Tensor tensor = world.device().zeros(DType.FLOAT32, 16 * LARGE)) {
                world.allReduce(tensor.narrow(0, 0, LARGE));
                long reserved = world.reservedBytes();
                world.allReduce(tensor);
                world.reduce(tensor, 1);
                assertThat(world.reservedBytes()).isEqualTo(reserved).isBetween(1L, 2L << 20);
            }
            world.close();
            assertThat(world.reservedBytes()).isZero();
        });
    }

    @Test
    void localRanksThrowsTheFirstFailure() {
        assertThatThrownBy(() -> LocalRanks.run(2, world -> {
                    if (world.rank() == 1) throw new IOException("first");
                    world.barrier();
                }))
                .hasRootCauseMessage("first")
                .satisfies(thrown ->
                        assertThat(thrown.getSuppressed()).hasExactlyElementsOfTypes(PeerLostException.class));
    }
}
