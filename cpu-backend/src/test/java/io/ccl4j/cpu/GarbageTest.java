package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class GarbageTest {
    private static final int LAPS = 200;

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void smallBlockingCallsAllocateNothingOnceWarm(int size) {
        LocalRanks.run(size, world -> {
            Tensor pair = world.device().zeros(DType.FLOAT32, 2);
            Tensor triple = world.device().zeros(DType.INT64, 3);
            long bytes = bytesOfOneLap(() -> {
                world.send(pair, (world.rank() + 1) % size);
                world.recv(pair, (world.rank() + size - 1) % size);
                world.allReduce(pair);
                world.allReduce(triple, ReduceOp.MAX);
                world.barrier();
            });
            assertThat(bytes).as("bytes for five calls").isLessThan(16);
        });
    }

    @Test
    void aSmallAsyncCallAllocatesLittleMoreThanItsWork() {
        LocalRanks.run(2, world -> {
            Tensor pair = world.device().zeros(DType.FLOAT32, 2);
            assertThat(bytesOfOneLap(() -> world.async().allReduce(pair).await()))
                    .isLessThan(320);
        });
    }

    /** The quietest of several batches counts, since the first ones load classes and link method handles. */
    private static long bytesOfOneLap(Runnable calls) {
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int batch = 0; batch < 5; batch++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int lap = 0; lap < LAPS; lap++) calls.run();
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least / LAPS;
    }
}
