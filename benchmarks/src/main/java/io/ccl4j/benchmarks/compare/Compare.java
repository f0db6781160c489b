package io.ccl4j.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

/** The driver behind {@code scripts/compare}, which has installed and built what the contenders need. */
@Command(
        name = "scripts/compare",
        description = "Run ccl4j and its peers in turn on the same work, and print the median results.",
        footer = {
            "%nThe script itself takes these, before all others:",
            "      --no-build       Use the classes as they are.",
            "      --host-network   Stay out of a network namespace. Open MPI then listens",
            "                         on every address of this machine."
        },
        abbreviateSynopsis = true,
        sortOptions = false)
public final class Compare implements Callable<Integer> {
    private static final Path OUTPUT = Path.of("benchmarks/target/compare");
    private static final Page MANUAL = new Page(Path.of("docs/performance.md"));
    private static final Page README = new Page(Path.of("README.md"));
    private static final Path CHART = Path.of("docs/performance.svg");

    /** Unless the number of rounds is given, none begins after this time, which bounds a run on a slow machine. */
    private static final Duration LAST_START = Duration.ofMinutes(15);

    @Parameters(
            paramLabel = "ROWS",
            description = "Only the rows whose names start with this regular expression, such as shm or tcp/.*/1MiB.")
    private List<Pattern> selection = new ArrayList<>();

    @Option(names = "--list", description = "Print the names of the selected rows, and run nothing.")
    private boolean list;

    @Option(names = "--quick", description = "One short round after the usual warm-up, for tuning.")
    private boolean quick;

    @Option(names = "--rounds", paramLabel = "N", description = "How often each contender runs. Default: 3.")
    private @Nullable Integer rounds;

    @Option(names = "--millis", paramLabel = "MS", description = "How long each job is timed. Default: 200.")
    private @Nullable Integer millis;

    @Option(names = "-J", paramLabel = "OPTION", description = "An option for each JVM that is measured.")
    private List<String> jvmOptions = new ArrayList<>();

    @Option(
            names = "--cpus",
            paramLabel = "LIST",
            description = "Confine every program to these CPUs, such as 0,8, to check one placement of the ranks.")
    private @Nullable String cpus;

    @Option(
            names = "--against",
            paramLabel = "JAR",
            description = "Compare each row with the same work on another build's ccl4j-all.jar, in every round.")
    private @Nullable Path against;

    @Option(
            names = "--interleave",
            description = "Start both sides of a row together, and alternate their passes. Both have to be ccl4j.")
    private boolean interleave;

    @Option(names = "--publish", description = "Write the figures into docs/performance.md, the README and its chart.")
    private boolean publish;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this message.")
    boolean help;

    private Compare() {}

    public static void main(String[] args) {
        Runtime.getRuntime().addShutdownHook(Thread.ofPlatform().unstarted(Run::stopAll));
        System.exit(new CommandLine(new Compare()).execute(args));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        int gpus = Integer.getInteger("gpus", 0);
        var contenders = new Contenders(prefix("peers"), prefix("gpu.peers"), jvmOptions, cpus != null);
        List<Row> rows = againstOtherBuild(select(Rows.of(contenders, gpus)));
        int roundCount = rounds != null ? rounds : quick ? 1 : 3;
        int time = millis != null ? millis : quick ? 100 : 200;
        require(roundCount > 0 && time > 0, "--rounds and --millis must be at least 1");
        require(!publish || (!quick && selection.isEmpty()), "--publish needs a full run of all rows");
        require(!publish || cpus == null, "--publish takes no choice of CPUs");
        require(!publish || against == null, "--publish compares with the peers, and takes no other build");
        require(!publish || !interleave, "--publish compares with the peers, whose passes cannot be interleaved");
        for (Row row : rows) {
            require(
                    !interleave || Interleaving.suits(row),
                    "--interleave needs passes of ccl4j on both sides, which " + row.name()
                            + " does not have. Select rows that do, such as warm/hccl/send");
        }
        var machine = new Machine(Path.of("/"));
        var setup = new Setup(machine, chosenCpus(machine), contenders, interleave);
        if (publish) {
            MANUAL.check();
            README.check();
        }
        if (list) {
            rows.stream().map(Row::name).distinct().forEach(System.out::println);
            return 0;
        }

        Files.createDirectories(OUTPUT);
        var measured = new Rounds(new Run(time, cpus, OUTPUT), roundCount);
        List<Outcome> outcomes = List.of();
        Instant lastStart = Instant.now().plus(LAST_START);
        while (measured.finished() < roundCount
                && (rounds != null || Instant.now().isBefore(lastStart))) {
            List<Row> due = rows.stream()
                    .filter(row -> gpus > 0 || !row.section().equals(Rows.GPU))
                    .filter(row ->
                            measured.finished() == 0 || against != null || interleave || !Rows.isMeasuredOnce(row))
                    .toList();
            if (interleave) measured.measureInterleaved(due);
            else measured.measureInOrder(due);
            outcomes = rows.stream().map(measured::outcomeOf).toList();
            save(outcomes, setup, measured.finished(), time);
        }
        System.out.println(setup.details(measured.finished(), time));
        return report(outcomes);
    }

    private BitSet chosenCpus(Machine machine) throws IOException {
        BitSet allowed = machine.allowedCpus();
        if (cpus == null) return allowed;
        BitSet chosen = Machine.cpus(cpus);
        require(
                chosen.cardinality() >= 2 && chosen.stream().allMatch(allowed::get),
                "--cpus must list at least two of the CPUs " + Machine.list(allowed) + ", not '" + cpus + "'");
        return chosen;
    }

    private static Path prefix(String property) {
        return Path.of(System.getProperty(property, ""));
    }

    private List<Row> select(List<Row> all) {
        for (Pattern each : selection) {
            require(all.stream().anyMatch(row -> matches(each, row)), "no row starts with '" + each + "'; see --list");
        }
        return all.stream()
                .filter(row -> selection.isEmpty()
                        ? !Rows.isOptional(row)
                        : selection.stream().anyMatch(each -> matches(each, row)))
                .toList();
    }

    private List<Row> againstOtherBuild(List<Row> rows) {
        Path jar = against;
        if (jar == null) return rows;
        require(Files.isRegularFile(jar), "--against needs a JAR, but " + jar + " is not a file");
        return rows.stream()
                .map(row -> Rows.againstBuild(row, jar))
                .flatMap(Optional::stream)
                .distinct()
                .toList();
    }

    private static boolean matches(Pattern start, Row row) {
        return start.matcher(row.name()).lookingAt();
    }

    private void require(boolean condition, String message) {
        if (!condition) throw new ParameterException(new CommandLine(this), message);
    }

    /** Runs after every round, so that a run that is stopped keeps what it has measured. */
    private void save(List<Outcome> outcomes, Setup setup, int finishedRounds, int time) throws IOException {
        String table = setup.details(finishedRounds, time) + "\n" + Table.of(outcomes);
        String chart = Chart.of(outcomes);
        Files.writeString(OUTPUT.resolve("table.md"), table);
        Files.writeString(OUTPUT.resolve("chart.svg"), chart);
        Files.writeString(OUTPUT.resolve("passes.tsv"), PassList.of(outcomes));
        if (!publish) return;
        MANUAL.publish(table);
        README.publish(new Headline(outcomes).text(setup.summary()));
        Files.writeString(CHART, chart);
    }

    private static int report(List<Outcome> outcomes) {
        System.out.print(Table.of(outcomes));
        long failed = outcomes.stream().filter(each -> each.failures() > 0).count();
        System.err.printf(
                "Targets missed: %d. Rows with a failed program: %d. The table, the chart, the passes and the logs are in %s.%n",
                outcomes.stream().filter(Outcome::isMissed).count(), failed, OUTPUT);
        return failed > 0 ? 1 : 0;
    }
}
