package io.ccl4j.conformance;

import io.ccl4j.CclException;
import io.ccl4j.Store;
import io.ccl4j.conformance.run.ProcessRun;
import io.ccl4j.conformance.run.ProcessRun.RunStatus;
import io.ccl4j.conformance.run.SuitePlan;
import io.ccl4j.conformance.run.SuiteReport;
import io.ccl4j.internal.bootstrap.StoreAccess;
import io.ccl4j.internal.config.Options;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;

/**
 * One rank of the suite, for any launcher that sets {@code RANK}, {@code WORLD_SIZE}, {@code MASTER_ADDR} and
 * {@code MASTER_PORT}. Rank 0 prints the table and writes the XML. The exit status is 0 for a pass, 1 for a failure and
 * 2 for bad usage.
 */
public final class RankMain {
    private static final String USAGE =
            "options: [--full] [--filter REGEX] [--exclude REGEX] [--timeout SECONDS] [--report FILE]";

    private boolean full;
    private String filter = "";
    private String exclude = "";
    private int timeout = SuitePlan.DEFAULT_TIMEOUT_SECONDS;
    private Path report = Path.of(SuiteReport.DEFAULT_FILE);

    /**
     * Whether the launcher reads the results from its store and reports them. A rank then exits with a failure only if
     * the run is aborted.
     */
    private boolean supervised;

    private RankMain(String[] arguments) {
        Queue<String> rest = new ArrayDeque<>(List.of(arguments));
        while (!rest.isEmpty()) {
            String option = rest.remove();
            switch (option) {
                case "--full" -> full = true;
                case "--supervised" -> supervised = true;
                case "--filter" -> filter = value(option, rest);
                case "--exclude" -> exclude = value(option, rest);
                case "--timeout" -> timeout = number(option, value(option, rest));
                case "--report" -> report = Path.of(value(option, rest));
                default -> throw new IllegalArgumentException("unknown option " + option + "; " + USAGE);
            }
        }
    }

    public static void main(String[] arguments) {
        int status;
        try {
            status = new RankMain(arguments).run() ? 0 : 1;
        } catch (IllegalArgumentException | CclException | IOException e) {
            System.err.println("ccl4j conformance: " + (e instanceof IOException ? e : e.getMessage()));
            status = e instanceof IllegalArgumentException ? 2 : 1;
        }
        // A stuck backend may have left threads that would keep the JVM alive.
        System.exit(status);
    }

    private boolean run() throws IOException {
        int size = number("WORLD_SIZE", required("WORLD_SIZE"));
        int rank = number("RANK", required("RANK"));
        var plan = new SuitePlan(size, full, filter, exclude, Duration.ofSeconds(timeout));
        if (rank < 0 || rank >= size) throw new IllegalArgumentException("RANK must be from 0 to " + (size - 1));
        // The suite opens the store that init would use, because it needs the store for the whole run.
        try (StoreAccess master = openMaster(rank);
                Store store = Store.connect(master.host(), master.port())) {
            var run = new ProcessRun(plan, store, rank);
            if (supervised) return run.run() != RunStatus.ABORTED;
            return (rank == 0 ? run.runAndReport(report) : run.run()) == RunStatus.PASSED;
        }
    }

    private static StoreAccess openMaster(int rank) throws IOException {
        var _ = required("MASTER_ADDR");
        var _ = required("MASTER_PORT");
        return StoreAccess.ofMaster(Options.ofWorld(Map.of(), System.getenv()), rank, Optional.empty());
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).map(String::strip).filter(value -> !value.isEmpty());
    }

    private static String required(String name) {
        return variable(name)
                .orElseThrow(() -> new IllegalArgumentException(name + " is not set. Use \"ccl4j conformance -n N\", or"
                        + " a launcher that sets RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT"));
    }

    private static String value(String option, Queue<String> rest) {
        if (rest.isEmpty()) throw new IllegalArgumentException(option + " needs a value; " + USAGE);
        return rest.remove();
    }

    private static int number(String name, String text) {
        try {
            return Integer.parseInt(text);
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(name + " must be a whole number, but is \"" + text + "\"", e);
        }
    }
}
