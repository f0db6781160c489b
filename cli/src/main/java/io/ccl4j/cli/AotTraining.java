package io.ccl4j.cli;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.BufferedOutputStream;
import java.io.Console;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/**
 * Records jobs of {@link TrainingRank}, and has the JVM turn the records into the files of an {@link AotCache}. Each
 * file gets its name by a rename, once it is on disk and a JVM has started from it.
 */
final class AotTraining {
    private static final long STEP_TIMEOUT_SECONDS = 120;
    private static final int MOST_CACHES = 4;

    /** How long a training that has failed or was interrupted keeps {@code run} from trying again. */
    private static final Duration RETRY = Duration.ofHours(1);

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
    private final StopSignal signal;
    private final Path work;

    /** What the latest JVM has printed. Only a training that succeeds removes it. */
    private final Path log;

    AotTraining(AotCache cache, StopSignal signal) {
        this.cache = cache;
        this.signal = signal;
        this.work = cache.folder().resolve("work");
        this.log = cache.folder().resolve("log");
    }

    /** Makes what the next run of a source program or of a compiled one needs, unless another process is at it. */
    @SuppressWarnings("SystemConsoleNull") // since JDK 25 it is null again where there is no terminal
    void makeMissing(boolean source) {
        Path launcher = source ? cache.ofCompiler() : cache.ofLauncher();
        if (Files.exists(launcher) && Files.exists(cache.ofRanks())) return;
        if (System.currentTimeMillis() - log.toFile().lastModified() < RETRY.toMillis()) return;
        try (FileChannel lock = openLock()) {
            if (lock.tryLock() == null) return;
            Console console = System.console();
            if (console != null && console.isTerminal()) {
                Main.printMessage("making an AOT cache, so that later runs start sooner");
            }
            make(List.of(launcher));
        } catch (IOException | UncheckedIOException e) {
            // Jobs run without the cache, and "ccl4j cache" tells why.
        }
    }

    void remakeAll() throws IOException {
        try (FileChannel lock = openLock();
                FileLock _ = lock.lock()) {
            remove(cache.folder());
            make(List.of(cache.ofLauncher(), cache.ofCompiler()));
        }
    }

    private FileChannel openLock() throws IOException {
        return FileChannel.open(cache.folder().resolveSibling("lock"), CREATE, WRITE);
    }

    private void make(List<Path> launchers) throws IOException {
        removeOldCaches();
        // A training that was killed has left its files.
        remove(work);
        try (var _ = new TemporaryFolder(Files.createDirectories(work))) {
            Files.writeString(log, "");
            if (!Files.exists(cache.ofRanks())) trainRanks();
            for (Path launcher : launchers) {
                if (!Files.exists(launcher)) trainLauncher(launcher);
            }
        }
        Files.delete(log);
    }

    /** A job that runs from a cache has its files open, and does not miss them. */
    private void removeOldCaches() throws IOException {
        try (Stream<Path> all = Files.list(cache.folder().resolveSibling(""))) {
            List<Path> old = all.filter(path -> Files.isDirectory(path) && !path.equals(cache.folder()))
                    .sorted(Comparator.comparingLong(path -> -path.toFile().lastModified()))
                    .skip(MOST_CACHES - 1)
                    .toList();
            for (Path folder : old) remove(folder);
        }
    }

    private static void remove(Path folder) throws IOException {
        if (Files.exists(folder)) new TemporaryFolder(folder).close();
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
    private void trainRanks() throws IOException {
        copyClasses();
        java(
                LAUNCHER,
                "-cp",
                cache.classes(),
                Main.class.getName(),
                "run",
                "-n",
                2,
                "-J-XX:AOTMode=record",
                "-J-XX:AOTConfiguration=work/%p.rank",
                "-cp",
                cache.classes(),
                TrainingRank.class.getName(),
                TrainingRank.FULL);
        try (Stream<Path> files = Files.list(work)) {
            Path recorded = files.filter(file -> file.toString().endsWith(".rank"))
                    .findAny()
                    .orElseThrow(() -> new IOException("the JVM has recorded nothing"));
            create(recorded, cache.ofRanks(), cache.classes());
        }
    }

    private void trainLauncher(Path target) throws IOException {
        Object program = target.equals(cache.ofCompiler())
                ? Files.writeString(work.resolve("Sum.java"), SOURCE)
                : TrainingRank.class.getName();
        java(
                LAUNCHER,
                "-XX:AOTMode=record",
                "-XX:AOTConfiguration=work/launcher",
                "-jar",
                cache.jar(),
                "run",
                "-n",
                2,
                program);
        create(work.resolve("launcher"), target, cache.jar());
    }

    private void create(Path recorded, Path target, Path jar) throws IOException {
        Path made = work.resolve(target.getFileName());
        // Cached machine code would crash on another processor, which a shared home folder makes likely.
        List<String> portable = List.of("-XX:+UnlockDiagnosticVMOptions", "-XX:-AOTAdapterCaching");
        java(portable, "-XX:AOTMode=create", "-XX:AOTConfiguration=" + recorded, "-XX:AOTCache=" + made, "-cp", jar);
        java(List.of(), "-XX:AOTMode=on", "-XX:+VerifySharedSpaces", "-XX:AOTCache=" + made, "-cp", jar, "--version");
        publish(made, target);
    }

    private void publish(Path made, Path target) throws IOException {
        try (FileChannel file = FileChannel.open(made, WRITE)) {
            file.force(true);
        }
        if (!cache.isCurrent()) throw new IOException("the JDK or the JAR has changed while its cache was being made");
        Files.move(made, target, ATOMIC_MOVE);
    }

    /** Runs a JVM to its end, with none of the user's settings, secrets or input. */
    private void java(List<String> options, Object... words) throws IOException {
        List<String> command = new ArrayList<>(List.of(RankJvm.executable(), RankJvm.NATIVE_ACCESS));
        command.addAll(options);
        for (Object word : words) command.add(word.toString());
        var builder = new ProcessBuilder(command)
                .directory(cache.folder().toFile())
                .redirectInput(new File("/dev/null"))
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.environment().keySet().retainAll(List.of("HOME", "XDG_CACHE_HOME", "LANG", "LC_ALL", "LC_CTYPE"));
        Process process = builder.start();
        CompletableFuture.anyOf(process.onExit(), signal.received())
                .completeOnTimeout(false, STEP_TIMEOUT_SECONDS, TimeUnit.SECONDS)
                .join();
        // A launcher that gets SIGTERM stops its ranks.
        process.destroy();
        if (process.onExit().join().exitValue() != 0) throw new IOException("the cache could not be made; see " + log);
    }
}
