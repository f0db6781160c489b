package io.ccl4j.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.Store;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Runs a contender once. */
final class Run {
    /** Stands for the rank in the value of a contender's variable. */
    static final String RANK = "{rank}";

    private static final Duration LIMIT = Duration.ofMinutes(5);
    private static final Pattern RESULT = Pattern.compile("(?m)result (\\S+) (-?\\d+(?:\\.\\d+)?(?:[eE]-?\\d+)?)$");

    private Run() {}

    /** Returns the figure of each job, or else throws with all that the contender printed. */
    static Map<String, Double> of(Contender contender, Collection<String> jobs, int millis, Path log)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(contender.command());
        command.add(String.valueOf(millis));
        for (int pass = 0; pass < contender.passes(); pass++) command.addAll(jobs);
        Files.writeString(log, "");
        var builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(Redirect.appendTo(log.toFile()));
        // Settings that happen to be in the caller's environment would change what a row means.
        builder.environment().keySet().removeIf(name -> name.startsWith("CCL4J_"));
        builder.environment().putAll(contender.environment());

        boolean succeeded = run(builder, contender);
        Map<String, Double> figures = new HashMap<>();
        // Ranks share the log, so a result may follow another rank's unfinished line.
        String output = new String(Files.readAllBytes(log), UTF_8);
        RESULT.matcher(output)
                .results()
                .forEach(line -> figures.merge(line.group(1), Double.valueOf(line.group(2)), Math::min));
        if (succeeded && figures.keySet().containsAll(jobs)) return figures;
        throw new IOException("%s failed or hung:%n%s".formatted(contender.name(), output));
    }

    private static boolean run(ProcessBuilder builder, Contender contender) throws IOException, InterruptedException {
        int ranks = contender.ranks();
        List<Process> processes = new ArrayList<>();
        try (Store store = Store.host("127.0.0.1", 0)) {
            if (ranks == 0) processes.add(builder.start());
            for (int rank = 0; rank < ranks; rank++) {
                Map<String, String> variables = builder.environment();
                variables.putAll(rankVariables(rank, ranks, store.port()));
                String number = String.valueOf(rank);
                contender.environment().forEach((name, value) -> variables.put(name, value.replace(RANK, number)));
                processes.add(builder.start());
            }
            Instant deadline = Instant.now().plus(LIMIT);
            for (Process process : processes) {
                if (!process.waitFor(Duration.between(Instant.now(), deadline)) || process.exitValue() != 0)
                    return false;
            }
            return true;
        } finally {
            stopAll();
        }
    }

    /** Ends whatever this JVM has started and is still running. */
    static void stopAll() {
        ProcessHandle.current().descendants().toList().forEach(ProcessHandle::destroyForcibly);
    }

    private static Map<String, String> rankVariables(int rank, int ranks, int port) {
        return Map.of(
                "RANK", String.valueOf(rank),
                "LOCAL_RANK", String.valueOf(rank),
                "WORLD_SIZE", String.valueOf(ranks),
                "MASTER_ADDR", "127.0.0.1",
                "MASTER_PORT", String.valueOf(port),
                "CCL4J_EXTERNAL_STORE", "1");
    }
}
