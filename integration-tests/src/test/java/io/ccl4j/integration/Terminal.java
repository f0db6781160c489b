package io.ccl4j.integration;

import io.ccl4j.integration.Ccl4j.Ended;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Runs any command in a folder, as a user would who has this JDK and none of the build's ccl4j settings. */
final class Terminal {
    static final Path CHECKOUT = Path.of("..").toAbsolutePath().normalize();
    static final Path JAR = Path.of(System.getProperty("ccl4j.all.jar"));
    static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

    private final Path folder;
    private final Map<String, String> environment = new HashMap<>();

    Terminal(Path folder) {
        this.folder = folder;
        set("JAVA_HOME", System.getProperty("java.home"));
        set("CCL4J_AOT_CACHE", "off");
    }

    Terminal set(String variable, Object value) {
        environment.put(variable, value.toString());
        return this;
    }

    Ended run(Object... command) throws IOException {
        return start(command).await();
    }

    Running start(Object... command) throws IOException {
        Path log = Files.createTempFile("ccl4j-terminal-", ".log");
        log.toFile().deleteOnExit();
        ProcessBuilder builder = new ProcessBuilder(
                        Arrays.stream(command).map(Object::toString).toList())
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("CCL4J_.*|GIT_.*|CLASSPATH|.*JAVA.*_OPTIONS"));
        builder.environment().putAll(environment);
        Process process = builder.start();
        process.getOutputStream().close();
        return new Running(process, log, Duration.ofMinutes(10));
    }
}
