package io.ccl4j.kernels;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelLibraryTest {
    @Test
    void theBestInstructionSetThatLinuxReportsIsUsed() throws IOException {
        List<String> flags = List.of(Files.readString(Path.of("/proc/cpuinfo")).split("\\s+"));
        String best = "baseline";
        if (flags.containsAll(List.of("avx2", "f16c"))) best = "avx2";
        if (flags.containsAll(List.of("avx512f", "avx512bw", "avx512dq", "avx512vl"))) best = "avx512";

        assertThat(KernelLibrary.describe()).isEqualTo("C, " + best);
    }

    @Test
    void theLibraryForAarch64Loads() throws IOException {
        assertThat(require(Libraries.AARCH64, "gcc-aarch64-linux-gnu libc6-dev-arm64-cross").instructionSet)
                .isEqualTo("baseline");
    }

    @Test
    void aProcessorWithoutAvxGetsTheBaseline() throws IOException {
        assertThat(require(Libraries.NEHALEM, "gcc-x86-64-linux-gnu libc6-dev-amd64-cross").instructionSet)
                .isEqualTo("baseline");
    }

    @Test
    void aMappedFileThatWasCutShortThrows(@TempDir Path folder) throws IOException {
        int bytes = 1 << 16;
        MemorySegment good = Arena.ofAuto().allocate(bytes);
        MemorySegment cut;
        try (var file = FileChannel.open(Files.createFile(folder.resolve("cut")), READ, WRITE)) {
            cut = file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, Arena.ofAuto());
            file.truncate(0);
        }
        var sum = new Fold(ElementType.INT32, Operator.SUM, 1);
        List<Runnable> uses = List.of(
                () -> sum.run(Pass.PAIR, 2, good, 0, cut, 0, good, 0, null, 0, bytes / 4),
                () -> new PlaneCopy(cut, good, 32, new Axis(1024, 64, 32), Axis.NONE, bytes).move(0, 0));
        for (Runnable use : uses) {
            assertThatThrownBy(() -> {
                        use.run();
                        // Compiled code reports the fault late, but no later than its next call into the JVM.
                        Thread.sleep(1);
                    })
                    .isInstanceOf(InternalError.class);
        }
    }

    @Test
    void longWorkIsCutIntoCallsThatACollectionCanWaitFor() {
        var sizes = new ArrayList<Long>();
        Routines counting = (routine, _, _, _, _, _, _, _, _, p, q, _, _) ->
                sizes.add(routine == Routines.Routine.PLANE ? p * q : p);
        long bytes = 3L << 30;
        // The routines here touch no memory.
        MemorySegment huge = Arena.ofAuto().allocate(1).reinterpret(bytes);

        BulkCopy.inPieces(counting, huge, 0, huge, 0, bytes);
        assertCovers(sizes, bytes, 1 << 20);

        new Fold(ElementType.INT64, Operator.AVG, 1)
                .run(counting, Pass.PAIR, 2, huge, 0, huge, 0, huge, 0, null, 0, bytes / 8);
        assertCovers(sizes, bytes / 8, 1 << 15);

        for (int width : new int[] {8, 32, 192}) {
            long rows = bytes / width / 4096;
            var first = new Axis(rows, 4096L * width, width);
            var second = new Axis(4096, width, rows * width);
            new PlaneCopy(counting, huge, huge, width, first, second, bytes).move(0, 0);
            assertCovers(sizes, bytes / width, Math.min(1 << 15, (1 << 20) / width));
        }
    }

    private static void assertCovers(List<Long> sizes, long total, long most) {
        var statistics = sizes.stream().mapToLong(Long::longValue).summaryStatistics();
        assertThat(statistics.getSum()).isEqualTo(total);
        assertThat(statistics.getMax()).isLessThanOrEqualTo(most);
        sizes.clear();
    }

    /** Without the emulated processor, skips the test, or fails it where every tool is meant to be there. */
    private static EmulatedRoutines require(Optional<EmulatedRoutines> emulated, String crossPackages)
            throws IOException {
        if (emulated.isPresent()) return emulated.get();
        String leftOut = "the C kernels' tests on an emulated processor, which need qemu-user, and on another "
                + "architecture " + crossPackages;
        assertThat(System.getenv("CCL4J_TEST_REQUIRE_TOOLS")).as(leftOut).isNotEqualTo("1");
        String report = System.getenv("CCL4J_TEST_LEFT_OUT");
        if (report != null) Files.writeString(Path.of(report), leftOut + "\n", StandardOpenOption.APPEND);
        return abort(leftOut);
    }
}
