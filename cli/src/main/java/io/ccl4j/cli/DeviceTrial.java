package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Has {@link DeviceTrialProcess} try a backend's device, and prints what came of it. That is a JVM of its own, since a
 * vendor's library that is set up wrongly may hang or crash the process that calls it.
 */
final class DeviceTrial {
    private static final Duration DEFAULT_LIMIT = Duration.ofMinutes(2);
    private static final int MOST_ERROR_LINES = 20;

    private DeviceTrial() {}

    /** Returns whether the device works. {@code variables} carry the command's options. */
    static boolean run(String backend, Map<String, String> variables) throws IOException, InterruptedException {
        IO.println("Trying " + backend + " with a communicator of one rank:");
        Duration limit = limit();
        try (var folder = new TemporaryFolder("ccl4j-doctor-")) {
            Path out = folder.path().resolve("out");
            Path err = folder.path().resolve("err");
            var builder = new ProcessBuilder(command(backend, folder.path()));
            builder.environment().putIfAbsent("HCCL_WHITELIST_DISABLE", "1");
            builder.environment().putAll(variables);
            Process process = builder.redirectOutput(out.toFile())
                    .redirectError(err.toFile())
                    .start();
            boolean hasEnded;
            try {
                hasEnded = process.waitFor(limit);
            } finally {
                process.destroyForcibly();
            }
            lines(out).forEach(line -> IO.println("  " + line));
            if (hasEnded && process.exitValue() == 0) return true;
            if (!hasEnded) {
                IO.println("  FAILED: the trial has not ended within " + limit.toSeconds() + " s. Check the driver, and"
                        + " that nothing else holds the device. CCL4J_TIMEOUT allows more time.");
            } else if (process.exitValue() != DeviceTrialProcess.FAILED) {
                IO.println(
                        "  FAILED: the trial's JVM has crashed, with status " + process.exitValue() + ". If a library"
                                + " has taken its signals, start it with LD_PRELOAD=" + System.getProperty("java.home")
                                + "/lib/libjsig.so.");
            }
            List<String> errors = lines(err);
            errors.stream()
                    .skip(Math.max(0, errors.size() - MOST_ERROR_LINES))
                    .forEach(line -> IO.println("  | " + line));
            return false;
        }
    }

    private static Duration limit() {
        String seconds = System.getenv().getOrDefault("CCL4J_TIMEOUT", "").strip();
        if (seconds.isEmpty()) return DEFAULT_LIMIT;
        try {
            double value = Double.parseDouble(seconds);
            if (value > 0) return Duration.ofSeconds((long) Math.ceil(Math.min(value, Integer.MAX_VALUE)));
        } catch (NumberFormatException e) {
            // It is reported below, like a number that is out of range.
        }
        throw new UsageException("CCL4J_TIMEOUT must be a number of seconds above 0, but is \"" + seconds + "\"");
    }

    private static List<String> command(String backend, Path folder) throws IOException {
        List<String> command = new ArrayList<>(List.of(RankJvm.executable()));
        command.addAll(RankJvm.options());
        command.addAll(
                List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ErrorFile=" + folder.resolve("crash")));
        command.addAll(List.of("-cp", ClassPath.ofThisJvm().toString(), DeviceTrialProcess.class.getName(), backend));
        return command;
    }

    /** A vendor's library may print any bytes. */
    private static List<String> lines(Path file) throws IOException {
        return new String(Files.readAllBytes(file), UTF_8).lines().toList();
    }
}
