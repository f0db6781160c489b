package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** The command as {@code launch.sh} starts it, with a copy of the JAR and a cache folder of its own. */
@Tag("slow")
@Execution(CONCURRENT)
class AotCacheTest {
    private static final String[] RUN = "run -n 1 --backend cpu -cp . Probe".split(" ");
    private static final String NEITHER = "[0] launcher false, rank false, manifest mine";

    @TempDir
    Path folder;

    private Shell shell;
    private Path jar;
    private Path caches;

    @BeforeEach
    void compileProgram() throws IOException {
        shell = new Shell(folder).set(AotCache.SETTING, "").set("XDG_CACHE_HOME", folder.resolve("my cache"));
        caches = folder.resolve("my cache/ccl4j/aot");
        jar = Files.copy(Shell.JAR, folder.resolve("all.jar"));
        shell.write("META-INF/MANIFEST.MF", "mine");
        Path source = shell.write("Probe.java", """
                void main() throws IOException {
                    io.ccl4j.ProcessGroup.init().close();
                    var rank = ProcessHandle.current();
                    byte[] manifest = ClassLoader.getSystemResourceAsStream("META-INF/MANIFEST.MF").readAllBytes();
                    IO.println("launcher " + mapsCache(rank.parent().get()) + ", rank " + mapsCache(rank)
                            + ", manifest " + new String(manifest));
                }

                boolean mapsCache(ProcessHandle jvm) throws IOException {
                    return Files.readString(Path.of("/proc/" + jvm.pid() + "/maps")).contains(".aot");
                }
                """);
        ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
        assertThat(javac.run(System.out, System.err, "-cp", jar.toString(), source.toString()))
                .isZero();
    }

    private Shell.Running start(String... arguments) throws IOException {
        String script = Path.of("src/main/bin/launch.sh").toAbsolutePath().toString();
        Stream<String> launch = Stream.of(
                "sh", "-euc", ". \"$0\" && launch \"$@\"", script, System.getProperty("java.home"), jar.toString());
        return shell.start(Stream.concat(launch, Stream.of(arguments)).toArray(String[]::new));
    }

    private void assertRunPrints(String line) throws Exception {
        assertThat(start(RUN).await()).isEqualTo(new Shell.Result(0, line + "\n", ""));
    }

    private List<Path> folders() throws IOException {
        try (Stream<Path> all = Files.list(caches)) {
            return all.filter(Files::isDirectory).toList();
        }
    }

    @Test
    void theFirstRunMakesTheCacheThatLaterRunsOfTheSameJarUse() throws Exception {
        assertRunPrints(NEITHER);
        Path cache = folders().getFirst();
        assertThat(cache.toFile().list()).containsExactlyInAnyOrder("classes.jar", "rank.aot", "launcher.aot");
        assertRunPrints("[0] launcher true, rank true, manifest mine");

        Files.delete(cache.resolve("rank.aot"));
        Files.writeString(cache.resolve("rank.aot"), "damaged");
        assertRunPrints("[0] launcher true, rank false, manifest mine");

        shell.set(AotCache.SETTING, "off");
        assertRunPrints(NEITHER);

        // The JAR is rewritten in place with its old size and date, which is all that the JVM itself compares.
        var date = Files.getLastModifiedTime(jar);
        Files.setLastModifiedTime(Files.write(jar, Files.readAllBytes(jar)), date);
        shell.set(AotCache.SETTING, "on");
        assertThat(interruptTraining(2).out()).isEqualTo(NEITHER + "\n");
    }

    @Test
    void anInterruptedTrainingLeavesNoProcessAndIsNotRepeatedAtOnce() throws Exception {
        PrivateFolder.open(caches);
        for (int age = 1; age <= 5; age++) {
            assertThat(Files.createDirectory(caches.resolve("old" + age))
                            .toFile()
                            .setLastModified(100_000 / age))
                    .isTrue();
        }
        assertThat(interruptTraining(4).status()).isEqualTo(143);
        assertRunPrints(NEITHER);

        assertThat(folders())
                .hasSize(4)
                .contains(caches.resolve("old1"), caches.resolve("old2"), caches.resolve("old3"));
        assertThat(folders()).allSatisfy(each -> assertThat(each).isDirectoryNotContaining("glob:**{.aot,work}"));
    }

    /** Stops a run once its training has started a launcher and two ranks, and checks that they end with it. */
    private Shell.Result interruptTraining(int expectedFolders) throws Exception {
        Shell.Running run = start(RUN);
        List<ProcessHandle> training = List.of();
        while (run.process().isAlive() && training.size() < 3) {
            Thread.sleep(20);
            training = run.process()
                    .descendants()
                    .filter(child -> child.info().commandLine().orElse("").contains("TrainingRank"))
                    .toList();
        }
        run.process().destroy();
        Shell.Result result = run.await();
        assertThat(training).hasSize(3).noneMatch(ProcessHandle::isAlive);
        assertThat(folders()).hasSize(expectedFolders);
        return result;
    }

    @Test
    void aFolderThatCannotBeWrittenChangesNothing() throws Exception {
        // Permissions would not stop root.
        Files.createDirectory(PrivateFolder.open(caches).resolve("lock"));
        assertRunPrints(NEITHER);

        shell.set("XDG_CACHE_HOME", jar);
        assertRunPrints(NEITHER);
        Shell.Result result = start("cache").await();
        assertThat(result.status()).isOne();
        assertThat(result.err()).contains("all.jar");
    }

    @Test
    void nothingIsWrittenWhenTheSettingIsOffOrWrong() throws Exception {
        shell.set(AotCache.SETTING, "off");
        assertRunPrints(NEITHER);
        shell.set(AotCache.SETTING, "sometimes");
        assertThat(start(RUN).await())
                .isEqualTo(new Shell.Result(2, "", "ccl4j: CCL4J_AOT_CACHE must be on or off, but is \"sometimes\"\n"));
        assertThat(folder.resolve("my cache")).doesNotExist();
    }
}
