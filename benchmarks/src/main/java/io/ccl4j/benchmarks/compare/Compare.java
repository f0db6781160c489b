package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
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
    private static final Page PAGE = new Page(Path.of("docs/performance.md"), Path.of("docs/performance.svg"));

    @Parameters(
            paramLabel = "ROWS",
            description = "Only the rows whose names start with this regular expression, such as shm or tcp/.*/1MiB.")
    private List<Pattern> selection = new ArrayList<>();

    @Option(names = "--list", description = "Print the names of the selected rows, and run nothing.")
    private boolean list;

    @Option(names = "--quick", description = "One short round, for tuning.")
    private boolean quick;

    @Option(names = "--rounds", paramLabel = "N", description = "How often each contender runs. Default: 3.")
    private @Nullable Integer rounds;

    @Option(names = "--millis", paramLabel = "MS", description = "How long each job is timed. Default: 200.")
    private @Nullable Integer millis;

    @Option(names = "-J", paramLabel = "OPTION", description = "An option for each JVM that is measured.")
    private List<String> jvmOptions = new ArrayList<>();

    @Option(names = "--publish", description = "Write the table into docs/performance.md, and the chart beside it.")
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
        var contenders = new Contenders(prefix("peers"), prefix("gpu.peers"), jvmOptions);
        List<Row> rows = select(Rows.of(contenders, gpus));
        int roundCount = rounds != null ? rounds : quick ? 1 : 3;
        int time = millis != null ? millis : quick ? 100 : 200;
        require(roundCount > 0 && time > 0, "--rounds and --millis must be at least 1");
        require(!publish || (!quick && selection.isEmpty()), "--publish needs a full run of all rows");
        if (publish) PAGE.check();
        if (list) {
            rows.stream().map(Row::name).distinct().forEach(System.out::println);
            return 0;
        }

        Files.createDirectories(OUTPUT);
        List<Map<Figure, Double>> measured = new ArrayList<>();
        List<Outcome> outcomes = List.of();
        for (int round = 1; round <= roundCount; round++) {
            boolean first = round == 1;
            List<Row> due = rows.stream()
                    .filter(row -> gpus > 0 || !row.section().equals(Rows.GPU))
                    .filter(row -> first || !Rows.ONCE.contains(row.section()))
                    .toList();
            measured.add(measure(due, round, roundCount, time));
            outcomes = rows.stream().map(row -> Outcome.of(row, measured)).toList();
            save(outcomes, round);
        }
        return report(outcomes);
    }

    private static Path prefix(String property) {
        return Path.of(System.getProperty(property, ""));
    }

    private List<Row> select(List<Row> all) {
        for (Pattern each : selection) {
            require(all.stream().anyMatch(row -> matches(each, row)), "no row starts with '" + each + "'; see --list");
        }
        return all.stream()
                .filter(row -> selection.isEmpty() || selection.stream().anyMatch(each -> matches(each, row)))
                .toList();
    }

    private static boolean matches(Pattern start, Row row) {
        return start.matcher(row.name()).lookingAt();
    }

    private void require(boolean condition, String message) {
        if (!condition) throw new ParameterException(new CommandLine(this), message);
    }

    /** Runs each contender once. Every other round goes backwards, so that no side is always the first. */
    private Map<Figure, Double> measure(List<Row> rows, int round, int roundCount, int time)
            throws InterruptedException {
        SequencedMap<Contender, Set<String>> jobs = new LinkedHashMap<>();
        rows.stream()
                .flatMap(row -> row.figures().stream())
                .forEach(figure -> jobs.computeIfAbsent(figure.contender(), _ -> new LinkedHashSet<>())
                        .add(figure.job()));
        Map<Figure, Double> figures = new HashMap<>();
        for (var turn : (round % 2 == 1 ? jobs : jobs.reversed()).entrySet()) {
            Contender contender = turn.getKey();
            System.err.printf("round %d of %d: %s%n", round, roundCount, contender.name());
            Path log = OUTPUT.resolve(contender.name().replaceAll("\\W+", "-") + ".log");
            try {
                Run.of(contender, turn.getValue(), time, log)
                        .forEach((job, figure) -> figures.put(contender.figure(job), figure));
            } catch (IOException e) {
                System.err.println(e.getMessage());
                turn.getValue().forEach(job -> figures.put(contender.figure(job), Outcome.FAILED));
            }
        }
        return figures;
    }

    /** Runs after every round, so that a run that is stopped keeps what it has measured. */
    private void save(List<Outcome> outcomes, int finishedRounds) throws IOException {
        Files.writeString(OUTPUT.resolve("table.md"), Table.of(outcomes));
        Files.writeString(OUTPUT.resolve("chart.svg"), Chart.of(outcomes));
        if (publish) PAGE.publish(outcomes, finishedRounds);
    }

    private static int report(List<Outcome> outcomes) {
        System.out.print(Table.of(outcomes));
        long failed = outcomes.stream().filter(each -> each.failures() > 0).count();
        System.err.printf(
                "Targets missed: %d. Rows with a failed program: %d. The table, the chart and the logs are in %s.%n",
                outcomes.stream().filter(Outcome::isMissed).count(), failed, OUTPUT);
        return failed > 0 ? 1 : 0;
    }
}
