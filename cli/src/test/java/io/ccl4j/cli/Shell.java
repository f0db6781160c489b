package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Runs commands in a folder, as a user would. Output is read as ISO 8859-1, a character for each byte. */
final class Shell {
    static final Path JAR = Path.of(System.getProperty("ccl4j.all.jar"));

    private final Path folder;
    private final Map<String, String> environment = new HashMap<>();

    record Result(int status, String out, String err) {
        /** The standard output of a command that succeeded. */
        List<String> lines() {
            assertThat(status).as(out + err).isZero();
            return out.lines().toList();
        }
    }

    record Running(Process process, Path out, Path err) {
        Result await() throws IOException, InterruptedException {
            if (!process.waitFor(2, TimeUnit.MINUTES)) {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
                process.destroyForcibly();
                throw new AssertionError("still running: " + Files.readString(err, ISO_8859_1));
            }
            return new Result(
                    process.exitValue(), Files.readString(out, ISO_8859_1), Files.readString(err, ISO_8859_1));
        }
    }

    Shell(Path folder) {
        this.folder = folder;
        set(AotCache.SETTING, "off");
    }

    Shell set(String variable, Object value) {
        environment.put(variable, value.toString());
        return this;
    }

    Path write(String file, String text) throws IOException {
        Files.createDirectories(folder.resolve(file).getParent());
        return Files.writeString(folder.resolve(file), text);
    }

    Result ccl4j(String... arguments) throws IOException, InterruptedException {
        return startCcl4j(arguments).await();
    }

    Running startCcl4j(String... arguments) throws IOException {
        Path temporary = Files.createDirectories(folder.resolve("tmp"));
        // A build that runs in the background ignores SIGINT, and would pass that on.
        List<String> command = new ArrayList<>(List.of("env", "--default-signal=INT"));
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Djava.io.tmpdir=" + temporary,
                "-jar",
                JAR.toString()));
        command.addAll(List.of(arguments));
        return start(command.toArray(String[]::new));
    }

    Running start(String... command) throws IOException {
        Path out = Files.createTempFile(folder, "out", ".log");
        Path err = Files.createTempFile(folder, "err", ".log");
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment()
                .keySet()
                .removeIf(name -> name.matches("CCL4J_.*|HCCL_.*|ASCEND_.*|CLASSPATH|.*JAVA.*_OPTIONS"));
        builder.environment().putAll(environment);
        return new Running(builder.start(), out, err);
    }
}
