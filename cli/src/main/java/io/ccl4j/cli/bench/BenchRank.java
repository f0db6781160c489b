package io.ccl4j.cli.bench;

import io.ccl4j.CclException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** One rank of {@code ccl4j bench}. Any other launcher may start it too, on any number of hosts. */
@Command(name = "BenchRank", mixinStandardHelpOptions = true, abbreviateSynopsis = true, sortOptions = false)
public final class BenchRank implements Callable<Integer> {
    /** An operation's first size is warmed up this many times longer than the others, to give the JIT compiler time. */
    private static final int FIRST_WARM_UP_FACTOR = 10;

    @Mixin
    private BenchOptions options = new BenchOptions();

    @Option(names = "--report-port", hidden = true)
    private @Nullable Integer reportPort;

    private BenchRank() {}

    public static void main(String[] args) {
        System.exit(new CommandLine(new BenchRank()).setExpandAtFiles(false).execute(args));
    }

    @Override
    public Integer call() {
        try (ProcessGroup world = ProcessGroup.init()) {
            if (world.rank() != 0) return run(world, _ -> {});
            options.check(world.size());
            if (reportPort == null) return run(world, System.out::println);
            try (Store store = Store.connect(System.getenv().getOrDefault("MASTER_ADDR", "127.0.0.1"), reportPort)) {
                return run(world, new ReportPipe(store)::write);
            }
        } catch (CclException | IllegalArgumentException | IOException e) {
            System.err.println("ccl4j: " + (e instanceof IOException ? e : e.getMessage()));
            return ExitCode.SOFTWARE;
        }
    }

    private int run(ProcessGroup world, Consumer<String> out) throws IOException {
        BenchReport report = measure(world, options.plan(world.size()), out);
        if (world.rank() != 0) return ExitCode.OK;
        Path json = options.json();
        if (json != null) Files.writeString(json, report.json());
        return report.wrong() == 0 ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    static BenchReport measure(ProcessGroup world, BenchPlan plan, Consumer<String> out) {
        var watch = new Stopwatch(world);
        boolean emulated = watch.gather(world.device().isEmulated() ? 1 : 0).contains(1L);
        var report = new BenchReport(world, plan, emulated, out);
        Duration time = emulated ? Duration.ZERO : plan.time();
        report.begin();
        for (BenchOperation operation : plan.operations()) {
            report.begin(operation);
            Duration warmUp = time.multipliedBy(FIRST_WARM_UP_FACTOR);
            for (long count : plan.counts(operation)) {
                try (Workload workload = new Workload(world, plan, operation, count)) {
                    double micros = watch.micros(workload::run, warmUp, time);
                    // The check comes last, so that it takes the same path as the runs that were timed.
                    long wrong = watch.gather(workload.check()).stream().reduce(0L, Long::sum);
                    report.add(operation, count, operation == BenchOperation.PING_PONG ? micros / 2 : micros, wrong);
                }
                warmUp = time;
            }
        }
        report.end();
        return report;
    }
}
