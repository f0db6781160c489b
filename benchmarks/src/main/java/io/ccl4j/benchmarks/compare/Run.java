package io.ccl4j.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import io.ccl4j.Store;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Runs contenders.
 *
 * @param millis how long the passes of a job take together
 * @param cpus the list of CPUs to which the programs are confined, or null for none
 * @param logs the folder for the programs' output
 */
record Run(int millis, @Nullable String cpus, Path logs) {
    /** Stands for the rank in the value of a contender's variable. */
    static final String RANK = "{rank}";

    static final int WARM_UP_MILLIS = 1000;

    private static final int LAUNCHES = 3;
    private static final Duration LIMIT = Duration.ofMinutes(5);
    private static final Pattern RESULT = Pattern.compile("(?m)result (\\S+) (-?\\d+(?:\\.\\d+)?(?:[eE]-?\\d+)?)$");

    /** Variables that happen to be in the caller's environment, and would change what a row means. */
    private static final Pattern SETTINGS = Pattern.compile("CCL4J_.*|JAVA_TOOL_OPTIONS|(JDK)?_JAVA_OPTIONS");

    /** Returns the passes of each job, or else throws with all that the contender printed. */
    Map<String, List<Double>> passes(Contender contender, List<String> jobs) throws IOException, InterruptedException {
        try {
            return passesBesideOthers(contender, jobs);
        } finally {
            stopAll();
        }
    }

    /** Like {@link #passes}, but leaves it to the caller to end whatever is still running. */
    Map<String, List<Double>> passesBesideOthers(Contender contender, List<String> jobs)
            throws IOException, InterruptedException {
        Path log = logs.resolve((contender.name() + " " + jobs.getFirst()).replaceAll("\\W+", "-") + ".log");
        if (contender.kind() == Contender.Kind.LAUNCH) return Map.of(jobs.getFirst(), launches(contender, log));
        List<String> arguments = new ArrayList<>(List.of(String.valueOf(WARM_UP_MILLIS), String.valueOf(millis)));
        arguments.addAll(jobs);
        String output = output(contender, arguments, log);
        // Ranks share the log, so a result may follow another rank's unfinished line.
        Map<String, List<Double>> passes = RESULT.matcher(output)
                .results()
                .collect(groupingBy(line -> line.group(1), mapping(line -> Double.valueOf(line.group(2)), toList())));
        if (passes.keySet().containsAll(jobs)) return passes;
        throw new IOException("%s left out a result:%n%s".formatted(contender.name(), output));
    }

    /** The microseconds of each launch but the first, which is the warm-up and fills the caches on disk. */
    private List<Double> launches(Contender contender, Path log) throws IOException, InterruptedException {
        List<Double> micros = new ArrayList<>();
        for (int i = 0; i <= LAUNCHES; i++) {
            long start = System.nanoTime();
            var _ = output(contender, List.of(), log);
            stopAll();
            if (i > 0) micros.add((System.nanoTime() - start) / 1e3);
        }
        return micros;
    }

    private String output(Contender contender, List<String> arguments, Path log)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(cpus == null ? List.of() : List.of("taskset", "-c", cpus));
        command.addAll(contender.command());
        command.addAll(arguments);
        Files.writeString(log, "");
        var builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(Redirect.appendTo(log.toFile()));
        builder.environment().keySet().removeIf(SETTINGS.asMatchPredicate());
        builder.environment().putAll(contender.environment());
        boolean succeeded = contender.ranks() == 0 ? succeed(List.of(builder.start())) : runRanks(builder, contender);
        String output = new String(Files.readAllBytes(log), UTF_8);
        if (succeeded) return output;
        throw new IOException("%s failed or hung:%n%s".formatted(contender.name(), output));
    }

    private static boolean runRanks(ProcessBuilder builder, Contender contender)
            throws IOException, InterruptedException {
        int ranks = contender.ranks();
        List<Process> processes = new ArrayList<>();
        try (Store store = Store.host("127.0.0.1", 0)) {
            for (int rank = 0; rank < ranks; rank++) {
                Map<String, String> variables = builder.environment();
                variables.putAll(rankVariables(rank, ranks, store.port()));
                String number = String.valueOf(rank);
                contender.environment().forEach((name, value) -> variables.put(name, value.replace(RANK, number)));
                processes.add(builder.start());
            }
            return succeed(processes);
        }
    }

    private static boolean succeed(List<Process> processes) throws InterruptedException {
        Instant deadline = Instant.now().plus(LIMIT);
        for (Process process : processes) {
            if (!process.waitFor(Duration.between(Instant.now(), deadline)) || process.exitValue() != 0) return false;
        }
        return true;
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
