package io.ccl4j.cli;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/**
 * Records jobs of {@link TrainingRank}, and has the JVM turn the records into the files of an {@link AotCache}. Each
 * file gets its name by a rename, once it is on disk and a JVM has started from it.
 */
final class AotTraining {
    private static final Duration STEP_TIMEOUT = Duration.ofMinutes(10);

    /** As in {@code launch.sh}. */
    private static final List<String> LAUNCHER = List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

    private static final String SOURCE = """
            import io.ccl4j.*;
            import java.util.List;

            record Range(int first, int last) {}

            void main() {
                for (int size : List.of(1, 2).stream().map(rank -> new Range(0, rank).last()).toList()) {
                    if (size > 2) {
                        try (ProcessGroup world = ProcessGroup.init();
                                Tensor sum = world.device().tensor(new float[] {size})) {
                            world.allReduce(sum, ReduceOp.SUM);
                            IO.println("rank " + world.rank() + " has " + sum);
                        }
                    }
                }
            }
            """;

    private final AotCache cache;
    private final Path work;

    AotTraining(AotCache cache) {
        this.cache = cache;
        this.work = cache.folder().resolve("work");
    }

    /** A process that has none of the user's settings, secrets or input, and finds the same cache. */
    static ProcessBuilder process(List<String> command, AotCache cache) {
        var builder = new ProcessBuilder(command)
                .directory(cache.folder().toFile())
                .redirectInput(new File("/dev/null"))
                .redirectErrorStream(true);
        Map<String, String> variables = builder.environment();
        variables.keySet().retainAll(List.of("HOME", "XDG_CACHE_HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE"));
        return builder;
    }

    /** Whether the cache is whole, and the JVM accepts it. */
    boolean isSound() throws InterruptedException {
        if (!cache.isMade()) return false;
        try {
            verify(cache.ofRanks(), cache.classes());
            verify(cache.ofLauncher(), cache.jar());
            verify(cache.ofCompiler(), cache.jar());
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** The caller holds the lock. */
    void run() throws IOException, InterruptedException {
        for (Path file : List.of(cache.ofCompiler(), cache.ofLauncher(), cache.ofRanks())) Files.deleteIfExists(file);
        // A training that was killed has left its files.
        if (Files.exists(work)) new TemporaryFolder(work).close();
        try (var _ = new TemporaryFolder(Files.createDirectory(work))) {
            copyClasses();
            trainRanks();
            trainLauncher(cache.ofLauncher(), TrainingRank.class.getName());
            trainLauncher(cache.ofCompiler(), Files.writeString(work.resolve("Sum.java"), SOURCE).toString());
        }
    }

    private void copyClasses() throws IOException {
        Path copy = work.resolve("classes.jar");
        try (var in = new ZipFile(cache.jar().toFile());
                var out = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(copy)))) {
            // The classes that are not in the cache then load without being inflated.
            out.setLevel(0);
            for (ZipEntry entry : Collections.list(in.entries())) {
                if (!AotCompatibility.isOwn(entry.getName())) continue;
                out.putNextEntry(new ZipEntry(entry.getName()));
                in.getInputStream(entry).transferTo(out);
            }
        }
        publish(copy, cache.classes());
    }

    /** The two ranks do the same, so either record will do. */
    private void trainRanks() throws IOException, InterruptedException {
        java(LAUNCHER, "-cp", cache.classes(), Main.class.getName(), "run", "-n", 2, "-J-XX:AOTMode=record", "-J-XX:AOTConfiguration=work/%p.rank",
                "-cp", cache.classes(), TrainingRank.class.getName(), TrainingRank.FULL);
        try (Stream<Path> files = Files.list(work)) {
            Path recorded = files.filter(file -> file.toString().endsWith(".rank"))
                    .findAny()
                    .orElseThrow(() -> new IOException("the JVM has recorded nothing"));
            create(recorded, cache.ofRanks(), cache.classes());
        }
    }

    private void trainLauncher(Path target, String program) throws IOException, InterruptedException {
        java(LAUNCHER, "-XX:AOTMode=record", "-XX:AOTConfiguration=work/launcher", "-jar", cache.jar(), "run", "-n", 2, program);
        create(work.resolve("launcher"), target, cache.jar());
    }

    private void create(Path recorded, Path target, Path jar) throws IOException, InterruptedException {
        Path made = work.resolve(target.getFileName());
        // Cached machine code would crash on another processor, which a shared home folder makes likely.
        List<String> portable = List.of("-XX:+UnlockDiagnosticVMOptions", "-XX:-AOTAdapterCaching");
        java(portable, "-XX:AOTMode=create", "-XX:AOTConfiguration=" + recorded, "-XX:AOTCache=" + made, "-cp", jar);
        verify(made, jar);
        publish(made, target);
    }

    private void verify(Path file, Path jar) throws IOException, InterruptedException {
        java(List.of(), "-XX:AOTMode=on", "-XX:+VerifySharedSpaces", "-XX:AOTCache=" + file, "-cp", jar, "--version");
    }

    private void publish(Path made, Path target) throws IOException {
        try (FileChannel file = FileChannel.open(made, WRITE)) {
            file.force(true);
        }
        if (!cache.isCurrent()) throw new IOException("the JDK or the JAR has changed while its cache was being made");
        Files.move(made, target, ATOMIC_MOVE);
    }

    /** Runs a JVM to its end. What it prints stays in the cache's folder, in case it fails. */
    private void java(List<String> options, Object... words) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(RankJvm.executable(), RankJvm.NATIVE_ACCESS));
        command.addAll(options);
        for (Object word : words) command.add(word.toString());
        Path log = cache.folder().resolve("log");
        Process process = process(command, cache).redirectOutput(log.toFile()).start();
        try {
            if (!process.waitFor(STEP_TIMEOUT) || process.exitValue() != 0) {
                throw new IOException("the cache could not be made; see " + log);
            }
        } finally {
            process.destroy();
        }
    }
}
