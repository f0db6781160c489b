package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.Codec;
import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Isolated;

/** Large groups on real links. The ranks are threads, so the kernel's counts for this process are those of them all. */
@Tag("slow")
@Isolated
@Timeout(240)
class ManyRanksTest {
    private static final int FLOATS_IN_A_MEBIBYTE = 1 << 18;

    /** A rank's values repeat after this many. */
    private static final int PERIOD = 1009;

    /** What a JVM that runs one rank holds before init is well within this. */
    private static final int DESCRIPTORS_OF_A_JVM = 12;

    @Test
    void sixtyFourRanksOverTcpHoldAtMostFortyDescriptorsEach() throws IOException {
        long before = descriptors();
        LocalRanks.run(64, builder -> builder.option("CCL4J_TRANSPORT", "tcp"), world -> {
            checkAllReduce(world, FLOATS_IN_A_MEBIBYTE);
            checkAllReduce(world, 100);
            checkObjectBroadcasts(world);
            world.barrier();
            if (world.rank() == 0) assertThat(descriptors() - before).isBetween(64L, 64L * (40 - DESCRIPTORS_OF_A_JVM));
            world.barrier();
        });
        assertThat(descriptors()).isLessThan(before + DESCRIPTORS_OF_A_JVM);
    }

    @Test
    @Tag("exhaustive")
    void twoHundredAndFiftySixRanksWork() {
        LocalRanks.run(
                256,
                builder -> builder.option("CCL4J_TRANSPORT", "tcp"),
                world -> checkAllReduce(world, FLOATS_IN_A_MEBIBYTE));
    }

    /** The barrier takes 4 peers and the chain 1 more. A rank maps a ring for each direction. */
    @Test
    void sixteenRanksOfOneHostMapRingsForFivePeersEach() {
        LocalRanks.run(16, world -> {
            checkAllReduce(world, FLOATS_IN_A_MEBIBYTE);
            world.barrier();
            if (world.rank() == 0) {
                assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
                        .filteredOn(mapping -> mapping.contains("ccl4j-ring-"))
                        .hasSizeBetween(1, 16 * 5 * 2);
            }
            world.barrier();
        });
    }

    @Test
    void aChainGivesTheBitsOfAFoldInOnePlace() {
        LocalRanks.run(9, world -> {
            for (DType type : new DType[] {DType.BFLOAT16, DType.FLOAT16, DType.FLOAT32}) {
                for (ReduceOp op : new ReduceOp[] {ReduceOp.SUM, ReduceOp.AVG, ReduceOp.PRODUCT, ReduceOp.MAX}) {
                    // A small tensor is gathered and then folded, and a large one repeats the same values.
                    float[] folded = allReduce(world, type, op, PERIOD);
                    assertThat(allReduce(world, type, op, 40 * PERIOD)).isEqualTo(repeat(folded, 40 * PERIOD));
                }
            }
        });
    }

    private static void checkAllReduce(ProcessGroup world, int count) {
        float[] sum = values(0);
        for (int rank = 1; rank < world.size(); rank++) {
            float[] values = values(rank);
            for (int i = 0; i < PERIOD; i++) sum[i] += values[i];
        }
        float[] values = repeat(values(world.rank()), count);
        try (Tensor tensor = world.device().wrap(values)) {
            world.allReduce(tensor);
        }
        assertThat(Arrays.mismatch(values, repeat(sum, count))).isEqualTo(-1);
    }

    private static void checkObjectBroadcasts(ProcessGroup world) {
        for (int root = 0; root < world.size(); root += 5) {
            assertThat(world.objects(Codec.STRING).broadcast("from " + world.rank(), root))
                    .isEqualTo("from " + root);
        }
    }

    /** The tensor wraps memory that no peer can map, so the backend's algorithms reduce it. */
    private static float[] allReduce(ProcessGroup world, DType type, ReduceOp op, int count) {
        try (Arena arena = Arena.ofShared();
                Tensor values = world.device().tensor(type, repeat(values(world.rank()), count));
                Tensor wrapped = world.device().wrap(arena.allocate((long) count * type.byteSize(), 8), type, count)) {
            world.allReduce(wrapped.copyFrom(values), op);
            return wrapped.toFloatArray();
        }
    }

    private static float[] values(int rank) {
        var random = new Random(rank);
        float[] values = new float[PERIOD];
        for (int i = 0; i < PERIOD; i++) values[i] = (float) random.nextGaussian();
        return values;
    }

    private static float[] repeat(float[] period, int count) {
        float[] values = new float[count];
        for (int i = 0; i < count; i++) values[i] = period[i % PERIOD];
        return values;
    }

    private static long descriptors() throws IOException {
        try (Stream<Path> entries = Files.list(Path.of("/proc/self/fd"))) {
            return entries.count();
        }
    }
}
