package io.ccl4j.kernels;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Folds in JVMs that are really started with and without native access. */
@Tag("slow")
class LaunchTest {
    static final class Program {
        private Program() {}

        static void main() throws IOException, InterruptedException {
            KernelLibrary.expect(1000);
            for (int i = 0; i < 10_000; i++) doubled(2);
            System.out.println(doubled(2) + ", loaded " + isLoaded());
            KernelLibrary.expect(80_000);
            for (Thread thread : Thread.getAllStackTraces().keySet()) {
                if (thread.getName().equals("ccl4j-kernels")) thread.join();
            }
            boolean loadedAhead = isLoaded();
            System.out.println(doubled(20_000) + ", loaded " + loadedAhead);
            System.out.println(KernelLibrary.describe());
        }

        private static int doubled(int count) {
            int[] values = new int[count];
            Arrays.fill(values, 21);
            MemorySegment memory = MemorySegment.ofArray(values);
            new Fold(ElementType.INT32, Operator.SUM, 1)
                    .run(Pass.PAIR, 2, memory, 0, memory, 0, memory, 0, null, 0, count);
            return values[count - 1];
        }

        private static boolean isLoaded() throws IOException {
            return Files.readString(Path.of("/proc/self/maps")).contains("/memfd:ccl4j-kernels");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            false | --enable-native-access=ALL-UNNAMED                     | true  | C,
            false | -Dno.flag                                              | false | --enable-native-access=ALL-UNNAMED
            false | --enable-native-access=ALL-UNNAMED -Dos.arch=riscv64   | false | no C library for riscv64
            true  | --enable-native-access=io.ccl4j.kernels                | true  | C,
            true  | --illegal-native-access=deny                           | false | --enable-native-access=io.ccl4j.kernels
            """)
    void theLibraryLoadsOnlyWhenItMayAndPaysAndNeedsNoFolder(
            boolean modulePath, String flags, boolean loads, String description, @TempDir Path folder)
            throws Exception {
        String main = "target/classes";
        String tests = "target/test-classes";
        String program = Program.class.getName();
        var command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.io.tmpdir=" + Files.createDirectory(folder.resolve("tmp"))));
        command.addAll(List.of(flags.split(" ")));
        command.addAll(
                modulePath
                        ? List.of(
                                "-p",
                                main,
                                "--patch-module",
                                "io.ccl4j.kernels=" + tests,
                                "-m",
                                "io.ccl4j.kernels/" + program)
                        : List.of("-cp", main + File.pathSeparator + tests, program));
        var untouched = Files.getLastModifiedTime(folder.resolve("tmp"));

        Path output = folder.resolve("output");
        var launch = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
        launch.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        Process jvm = launch.start();
        try {
            assertThat(jvm.waitFor(60, TimeUnit.SECONDS)).isTrue();
        } finally {
            jvm.destroyForcibly();
        }

        List<String> lines = Files.readAllLines(output);
        assertThat(lines).hasSize(3).startsWith("42, loaded false", "42, loaded " + loads);
        assertThat(lines.getLast()).contains(description);
        assertThat(Files.getLastModifiedTime(folder.resolve("tmp"))).isEqualTo(untouched);
    }
}
