package io.ccl4j.cpu;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.kernels.MappedFiles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Large tensors give the same values wherever they lie in their pages, and whichever ranks can map them. */
@Timeout(120)
class MappedTensorsTest {
    /** Elements: the smallest loan, ends that fill no page, and several chunks. */
    private static final int[] SIZES = {8_192, 8_193, 70_001, 200_000};

    private static final float GUARD = -7;

    /** What one rank of the group does differently from the others. */
    enum Oddity {
        NONE,
        WRAPS_ARRAYS,
        MAPS_NOTHING
    }

    /** A view in the middle of a larger tensor, whose other elements must not change. */
    private record Guarded(Tensor whole, Tensor view, int before) {
        static Guarded of(ProcessGroup world, Oddity oddity, float[] values, int before) {
            float[] all = new float[before + values.length + 5];
            Arrays.fill(all, GUARD);
            System.arraycopy(values, 0, all, before, values.length);
            Tensor whole = oddity == Oddity.WRAPS_ARRAYS
                    ? world.device().wrap(all)
                    : world.device().tensor(all);
            return new Guarded(whole, whole.narrow(0, before, values.length), before);
        }

        void holds(float[] values) {
            float[] expected = new float[(int) whole.numel()];
            Arrays.fill(expected, GUARD);
            System.arraycopy(values, 0, expected, before, values.length);
            assertThat(Arrays.mismatch(whole.toFloatArray(), expected))
                    .as("the first wrong element")
                    .isEqualTo(-1);
            whole.close();
        }
    }

    private interface Body {
        void run(ProcessGroup world, Oddity own);
    }

    @ParameterizedTest
    @EnumSource
    void aMessageArrivesWholeAndTouchesNothingBesideIt(Oddity oddity) {
        run(2, oddity, true, (world, own) -> {
            for (int size : SIZES) {
                for (int before : new int[] {0, 1, 1_023}) {
                    for (int from = 0; from < 2; from++) {
                        float[] sent = values(from, size);
                        var tensor = Guarded.of(world, own, values(world.rank(), size), before * (world.rank() + 1));
                        world.barrier();
                        if (world.rank() == from) world.send(tensor.view, 1 - from);
                        else world.recv(tensor.view, from);
                        tensor.holds(sent);
                    }
                }
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"2, NONE, true", "3, NONE, true", "4, NONE, false", "3, WRAPS_ARRAYS, true", "3, MAPS_NOTHING, true"})
    void reductionsHaveTheBitsOfAFoldInRankOrder(int ranks, Oddity oddity, boolean checks) {
        run(ranks, oddity, checks, (world, own) -> {
            int rank = world.rank();
            for (int size : SIZES) {
                int before = size % 2 * 333 * rank;
                float[] sum = sum(ranks, size);
                var all = Guarded.of(world, own, values(rank, size), before);
                world.allReduce(all.view);
                all.holds(sum);

                var rooted = Guarded.of(world, own, values(rank, size), before);
                world.reduce(rooted.view, 1);
                rooted.holds(rank == 1 ? sum : values(rank, size));

                int each = size / ranks;
                var parts = Guarded.of(world, own, values(rank, each * ranks), before);
                var part = Guarded.of(world, own, new float[each], before);
                world.reduceScatter(part.view, parts.view);
                part.holds(Arrays.copyOfRange(sum, rank * each, (rank + 1) * each));
                parts.holds(values(rank, each * ranks));
            }
        });
    }

    @Test
    void aListMayHoldSmallLargeAndStridedTensors() {
        LocalRanks.run(3, world -> {
            Tensor small = world.device().tensor(values(world.rank(), 3));
            Tensor large = world.device().tensor(values(world.rank(), 50_000));
            Tensor square = world.device().tensor(values(world.rank(), 40_000), 200, 200);
            Tensor last = world.device().tensor(values(world.rank(), 5));
            world.allReduce(List.of(small, large, square.transpose(0, 1), last), ReduceOp.SUM);
            for (Tensor each : List.of(small, large, square, last)) {
                assertThat(each.toFloatArray()).isEqualTo(sum(3, (int) each.numel()));
            }
        });
    }

    @Test
    void aSendUpToTheEagerLimitDoesNotWaitForItsReceive() {
        LocalRanks.run(2, world -> {
            int peer = 1 - world.rank();
            world.barrier();
            Tensor tensor = world.device().tensor(values(world.rank(), 65_536));
            world.send(tensor, peer);
            tensor.fill(0);
            world.recv(tensor, peer);
            assertThat(tensor.toFloatArray()).isEqualTo(values(peer, 65_536));
        });
    }

    @Test
    void moreSendsThanThereAreLoansArriveInAnyOrderOfTags() {
        LocalRanks.run(2, world -> {
            world.barrier();
            Tensor tensor = world.device().tensor(values(world.rank(), 68_000));
            List<Work> sends = new ArrayList<>();
            for (int tag = 0; tag < 1_100 && world.rank() == 0; tag++) {
                sends.add(world.async().send(tensor.narrow(0, tag, 66_000), 1, tag));
            }
            world.barrier();
            float[] sent = values(0, 68_000);
            for (int tag = 1_099; tag >= 0 && world.rank() == 1; tag--) {
                world.recv(tensor.narrow(0, 0, 66_000), 0, tag);
                assertThat(tensor.narrow(0, 65_999, 1).toFloatArray()).containsExactly(sent[tag + 65_999]);
            }
            sends.forEach(Work::await);
        });
    }

    @Test
    void aMismatchIsExplainedAndChangesNoTensor() {
        LocalRanks.run(2, world -> {
            world.allReduce(world.device().zeros(DType.FLOAT32, 10_000));
            float[] values = values(world.rank(), 10_000 + world.rank());
            Tensor tensor = world.device().tensor(values);
            assertThatThrownBy(() -> world.allReduce(tensor))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("the number of elements");
            assertThat(tensor.toFloatArray()).isEqualTo(values);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"tiny", "small", "broadcast"})
    void withChecksOffAnotherCallIsStillAMismatch(String other) {
        run(2, Oddity.NONE, false, (world, _) -> {
            Tensor large = world.device().zeros(DType.FLOAT32, 65_536);
            assertThatThrownBy(() -> {
                        if (world.rank() == 0) world.allReduce(large);
                        else if (other.equals("broadcast")) world.broadcast(large, 0);
                        else world.allReduce(large.narrow(0, 0, other.equals("tiny") ? 2 : 4_000));
                    })
                    .isInstanceOf(MismatchException.class);
        });
    }

    /** In C the fault would end the JVM, and this test with it. */
    @ParameterizedTest
    @CsvSource({"0, true", "1, true", "1, false"})
    void aMessageInAFileThatWasCutShortFails(int rankWithFile, boolean lent, @TempDir Path folder) {
        int bytes = 8 << 20;
        LocalRanks.run(2, builder -> builder.option("CCL4J_MAPPED_TENSORS", String.valueOf(lent)), world -> {
            try (var file = FileChannel.open(folder.resolve("file" + world.rank()), CREATE, READ, WRITE);
                    Arena arena = Arena.ofConfined();
                    Tensor tensor = world.rank() == rankWithFile
                            ? world.device().wrap(file.map(MapMode.READ_WRITE, 0, bytes, arena), DType.INT8)
                            : world.device().zeros(DType.INT8, bytes)) {
                file.truncate(0);
                assertThatThrownBy(() -> {
                            world.broadcast(tensor, 0);
                            world.barrier();
                        })
                        .isInstanceOfAny(CclException.class, InternalError.class);
            }
        });
    }

    @Test
    void aFileInAConfinedArenaStaysKnownAsAFile(@TempDir Path folder) throws IOException {
        MemorySegment byAddress;
        try (var file = FileChannel.open(folder.resolve("file"), CREATE, READ, WRITE);
                Arena arena = Arena.ofConfined();
                Tensor tensor = Device.cpu().wrap(file.map(MapMode.READ_WRITE, 0, 1 << 16, arena), DType.INT8)) {
            byAddress = MemorySegment.ofAddress(tensor.segment().address() + 100);
            assertThat(MappedFiles.contain(byAddress)).isTrue();
            assertThat(MappedFiles.contain(arena.allocate(8))).isFalse();
        }
        assertThat(MappedFiles.contain(byAddress)).isFalse();
    }

    @Test
    void theSettingIsOnOrOff() {
        assertThatThrownBy(() -> ProcessGroup.builder()
                        .size(1)
                        .option("CCL4J_MAPPED_TENSORS", "some")
                        .init())
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("CCL4J_MAPPED_TENSORS must be on or off");
    }

    /** The oddity is that of one rank. */
    private static void run(int ranks, Oddity oddity, boolean checks, Body body) {
        var started = new AtomicInteger();
        LocalRanks.run(
                ranks,
                builder -> builder.option("CCL4J_CHECKS", String.valueOf(checks))
                        .option(
                                "CCL4J_MAPPED_TENSORS",
                                String.valueOf(oddity != Oddity.MAPS_NOTHING || started.getAndIncrement() > 0)),
                world -> body.run(world, world.rank() == 1 ? oddity : Oddity.NONE));
    }

    /** The values differ so much in size that another order of adding would give other bits. */
    private static float[] values(int rank, int size) {
        var random = new Random(rank);
        float[] values = new float[size];
        for (int i = 0; i < size; i++) values[i] = Math.scalb(random.nextFloat(), i % 7 * rank);
        return values;
    }

    private static float[] sum(int ranks, int size) {
        float[] sum = values(0, size);
        for (int rank = 1; rank < ranks; rank++) {
            float[] next = values(rank, size);
            for (int i = 0; i < size; i++) sum[i] += next[i];
        }
        return sum;
    }
}
