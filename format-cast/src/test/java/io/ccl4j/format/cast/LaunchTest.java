package io.ccl4j.format.cast;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.format.Format;
import io.ccl4j.kernels.BulkCopy;
import java.io.File;
import java.lang.foreign.MemorySegment;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Casts in JVMs that are really started with and without the Vector API. */
class LaunchTest {
    static final class Program {
        private Program() {}

        static void main() {
            MemorySegment matrix =
                    MemorySegment.ofArray(IntStream.range(0, 16 * 32).toArray());
            int[] strips = new int[16 * 32];
            for (StridedCopy copy :
                    StorageLayout.of(Format.FRACTAL_NZ, new long[] {16, 32}, 4).copies()) {
                HostCopy.run(copy, 4, matrix, MemorySegment.ofArray(strips));
            }
            Class<?> kernel =
                    TileKernels.select(TileKernels.VECTORS, 64, matrix, matrix).getClass();
            System.out.println(kernel.getName());
            System.out.println("cloned " + kernel.isHidden() + ", in a module "
                    + kernel.getModule().isNamed());
            System.out.println("row 1 starts with " + strips[16] + ", strip 1 with " + strips[256]);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "false, false, ScalarTileKernel",
        "false, true, VectorTileKernel",
        "true, false, ScalarTileKernel",
        "true, true, VectorTileKernel"
    })
    void theKernelFollowsWhatTheJvmOffers(boolean modulePath, boolean vectors, String kernel, @TempDir Path folder)
            throws Exception {
        String main = home(HostCopy.class) + File.pathSeparator + home(BulkCopy.class);
        String tests = home(Program.class);
        var command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        if (vectors) command.add("--add-modules=jdk.incubator.vector");
        String program = Program.class.getName();
        command.addAll(
                modulePath
                        ? List.of(
                                "-p",
                                main,
                                "--patch-module",
                                "io.ccl4j.format=" + tests,
                                "-m",
                                "io.ccl4j.format/" + program)
                        : List.of("-cp", main + File.pathSeparator + tests, program));

        Path output = folder.resolve("output");
        var launch = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
        launch.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        Process jvm = launch.start();
        try {
            assertThat(jvm.waitFor(60, TimeUnit.SECONDS)).isTrue();
        } finally {
            jvm.destroyForcibly();
        }
        assertThat(Files.readString(output))
                .contains(kernel, "cloned true, in a module " + modulePath, "row 1 starts with 32, strip 1 with 16");
    }

    private static String home(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI())
                .toString();
    }
}
