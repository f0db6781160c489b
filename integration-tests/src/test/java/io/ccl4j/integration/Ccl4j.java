package io.ccl4j.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Starts ranks as real processes, from the all-in-one JAR, with none of the build's own ccl4j settings.
 *
 * {@snippet :
 * new Ccl4j(folder).on(Setup.CANN_9).set("HCCL_BUFFSIZE", 7).run(2, MyProgram.class, "argument").succeeded();
 * }
 */
final class Ccl4j {
    static final String JAR = System.getProperty("ccl4j.all.jar");

    /** Short runs on few cores spend more on the optimising compiler and on collector threads than they gain. */
    static final List<String> LEAN_JVM = List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

    private final Path folder;
    private final Map<String, String> environment = new HashMap<>(Map.of("CCL4J_AOT_CACHE", "off"));
    private Duration limit = Duration.ofMinutes(3);
    private List<String> jvmOptions = LEAN_JVM;

    /** A process that has ended, with its standard output and error together. */
    record Ended(int status, String output) {
        /** Asserts success, which for {@code run} includes that the emulator saw no violation. */
        Ended succeeded() {
            assertThat(status).as(output).isZero();
            return this;
        }

        /** What one rank has printed, without the launcher's label. */
        List<String> linesOf(int rank) {
            String label = "[" + rank + "] ";
            return output.lines()
                    .filter(line -> line.startsWith(label))
                    .map(line -> line.substring(label.length()))
                    .toList();
        }
    }

    /** A process that has started. Closing kills it and its ranks. */
    record Running(Process process, Path log, Duration limit) implements AutoCloseable {
        Ended await() {
            try (Running _ = this) {
                if (!process.waitFor(limit)) throw new AssertionError("still running after " + limit + "\n" + output());
                return new Ended(process.exitValue(), output());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new AssertionError(e);
            }
        }

        String output() {
            try {
                return new String(Files.readAllBytes(log), UTF_8);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void close() {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }

    /** Processes run in this folder, have it on their class path, and leave their output there. */
    Ccl4j(Path folder) {
        this.folder = folder;
    }

    Ccl4j on(Setup setup) {
        environment.putAll(setup.environment());
        return this;
    }

    Ccl4j set(String variable, Object value) {
        environment.put(variable, value.toString());
        return this;
    }

    Ccl4j within(Duration newLimit) {
        limit = newLimit;
        return this;
    }

    /** Replaces the options of the ranks' JVMs, which by default favour a quick start. */
    Ccl4j jvm(String... options) {
        jvmOptions = List.of(options);
        return this;
    }

    /** {@code ccl4j run} of a test class with a {@code main} method. It sees ccl4j, the test classes and AssertJ. */
    Ended run(int ranks, Class<?> program, String... arguments) {
        List<String> rest = new ArrayList<>(List.of(program.getName()));
        rest.addAll(List.of(arguments));
        return launch("run", ranks, rest).await();
    }

    /** Starts a command of the JAR that takes the launcher's options. */
    Running launch(String command, int ranks, List<String> arguments) {
        List<String> line = new ArrayList<>(LEAN_JVM);
        line.addAll(ClassArchive.OPTIONS);
        line.addAll(List.of("-jar", JAR, command, "-n", String.valueOf(ranks), "-cp", classPath()));
        Stream.concat(jvmOptions.stream(), ClassArchive.OPTIONS.stream()).forEach(option -> line.add("-J" + option));
        line.addAll(arguments);
        return java(line);
    }

    /** Starts one process with no launcher, so the caller sets {@code RANK} and the rest. */
    Running start(Class<?> program, String... arguments) {
        List<String> line = new ArrayList<>(jvmOptions);
        line.addAll(ClassArchive.OPTIONS);
        line.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", classPath()));
        line.add(program.getName());
        line.addAll(List.of(arguments));
        return java(line);
    }

    Running java(List<String> arguments) {
        List<String> command = new ArrayList<>(arguments);
        command.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        try {
            Path log = Files.createTempFile(folder, "output", ".log");
            ProcessBuilder builder = new ProcessBuilder(command)
                    .directory(folder.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile());
            builder.environment()
                    .keySet()
                    .removeIf(
                            name -> name.matches(
                                    "CCL4J_.*|.*HCCL_.*|NCCL_.*|CUDA_.*|ASCEND_.*|MASTER_.*|TORCHELASTIC_.*|.*RANK.*|.*WORLD_SIZE|.*JAVA.*_OPTIONS"));
            builder.environment().putAll(environment);
            Process process = builder.start();
            process.getOutputStream().close();
            return new Running(process, log, limit);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The JAR comes first, or its class archive would not be used. */
    private String classPath() {
        return JAR
                + File.pathSeparator
                + folder
                + File.pathSeparator
                + origin(Ccl4j.class)
                + File.pathSeparator
                + origin(org.assertj.core.api.Assertions.class);
    }

    private static Path origin(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException(e);
        }
    }
}
