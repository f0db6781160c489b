package io.ccl4j.cli;

import io.ccl4j.conformance.RankMain;
import io.ccl4j.conformance.run.SuitePlan;
import io.ccl4j.conformance.run.SuiteReport;
import io.ccl4j.conformance.run.Violations;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs the conformance suite. This process writes the report, so that the report survives the death of any rank. */
@Command(
        name = "conformance",
        description = "Run the conformance suite, print a table, and write JUnit XML.",
        abbreviateSynopsis = true)
final class ConformanceCommand implements Callable<Integer> {
    @Mixin
    private RankLauncher launcher = new RankLauncher();

    @Option(names = "--full", description = "Run every combination and the slow cases, and not a sample.")
    private boolean full;

    @Option(names = "--filter", paramLabel = "REGEX", description = "Run only the cases whose names contain this.")
    private String filter = "";

    @Option(names = "--exclude", paramLabel = "REGEX", description = "Leave out the cases whose names contain this.")
    private String exclude = "";

    @Option(names = "--list", description = "Print the names of the selected cases, and run nothing.")
    private boolean list;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description =
                    "The limit for each operation. Default: ${DEFAULT-VALUE}, which counts as 300 on a real accelerator.")
    private int timeout = SuitePlan.DEFAULT_TIMEOUT_SECONDS;

    @Option(names = "--report", paramLabel = "FILE", description = "The JUnit XML. Default: ${DEFAULT-VALUE}.")
    private Path xml = Path.of(SuiteReport.DEFAULT_FILE);

    @Override
    public Integer call() throws IOException {
        launcher.check(ClassPath.of());
        SuitePlan expected = plan(launcher.expectedSize());
        if (list) {
            expected.names().forEach(System.out::println);
            return 0;
        }
        var program = new Program(RankMain.class.getName(), launcher.libraries().plus(ClassPath.ofThisJvm()));
        try (StopSignal signal = new StopSignal();
                TemporaryFolder logs = new TemporaryFolder("ccl4j-conformance-");
                Hosts hosts = launcher.meetHosts("conformance", signal)) {
            var ended = new AtomicBoolean();
            CompletableFuture<Boolean> passed = hosts.firstRank() == 0
                    ? new SuiteReport(plan(hosts.size()), hosts.store(), System.out, xml).follow(ended::get)
                    : CompletableFuture.completedFuture(true);
            int status;
            try {
                status = launcher.run(
                        program,
                        arguments(),
                        rank -> emulatorLog(logs.path(), rank),
                        new FailurePolicy(),
                        hosts,
                        signal);
            } finally {
                ended.set(true);
            }
            return passed.join() && status == 0 ? 0 : 1;
        }
    }

    private SuitePlan plan(int size) {
        try {
            return new SuitePlan(size, full, filter, exclude, Duration.ofSeconds(timeout));
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()), e);
        }
    }

    private List<String> arguments() {
        List<String> arguments = new ArrayList<>(List.of("--supervised", "--timeout", String.valueOf(timeout)));
        arguments.addAll(List.of("--filter", filter, "--exclude", exclude));
        if (full) arguments.add("--full");
        return arguments;
    }

    /** Gives a rank an emulator log of its own, from which it learns which case broke a vendor's rule. */
    private static Map<String, String> emulatorLog(Path folder, int rank) {
        if (!System.getenv().getOrDefault(Violations.LOG, "").isEmpty()) return Map.of();
        return Map.of(Violations.LOG, folder.resolve(rank + ".log").toString());
    }
}
