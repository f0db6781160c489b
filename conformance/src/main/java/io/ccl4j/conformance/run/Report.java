package io.ccl4j.conformance.run;

import io.ccl4j.Store;
import io.ccl4j.conformance.cases.Case;
import io.ccl4j.conformance.run.Result.Status;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Reads the verdicts as they come, prints them as a table, and writes them as JUnit XML. It need not be a rank. */
public final class Report {
    public static final String DEFAULT_FILE = "ccl4j-conformance.xml";

    private static final String ROW = "%-6s %5s %8s  %s%n";

    private final Plan plan;
    private final Board board;
    private final PrintStream out;
    private final Path xml;
    private final List<Result> results = new ArrayList<>();

    /** Follows the first run that uses this store. */
    public Report(Plan plan, Store store, PrintStream out, Path xml) throws IOException {
        this(plan, new Board(store, plan.ranks(), plan.timeout()), out, xml);
    }

    /** Empties the file at once, so that a bad path shows before the run, and no earlier report outlives a crash. */
    Report(Plan plan, Board board, PrintStream out, Path xml) throws IOException {
        this.plan = plan;
        this.board = board;
        this.out = out;
        this.xml = xml.toAbsolutePath();
        Path folder = this.xml.getParent();
        if (folder != null) Files.createDirectories(folder);
        Files.write(this.xml, new byte[0]);
    }

    /**
     * Reports on a thread of its own, and completes with whether all that applies has passed.
     *
     * @param ended whether the ranks have ended, so that no more verdicts will come
     */
    public CompletableFuture<Boolean> follow(BooleanSupplier ended) {
        return CompletableFuture.supplyAsync(
                () -> report(ended), Thread.ofPlatform().daemon()::start);
    }

    private boolean report(BooleanSupplier ended) {
        List<Verdict> joining = board.collect(Board.JOINING, ended);
        boolean going = Board.allPassed(joining);
        String title = "ccl4j conformance: %s%d rank%s, %s depth"
                .formatted(
                        going ? joining.getFirst().summary() + ", " : "",
                        plan.ranks(),
                        plan.ranks() == 1 ? "" : "s",
                        plan.full() ? "full" : "quick");
        out.printf("%s%n%n" + ROW, title, "RESULT", "RANKS", "SECONDS", "CASE");
        addIfFailed(Board.JOINING, joining);
        for (Case subject : plan.cases()) {
            int ranks = subject.groupSize(plan.ranks());
            if (!subject.appliesTo(plan.ranks())) {
                add(Result.notApplicable(subject));
            } else if (going) {
                List<Verdict> verdicts = board.collect(subject.name(), ended);
                going = !Board.anyLost(verdicts);
                add(Result.of(subject.topic(), subject.promise(), ranks, verdicts));
            } else {
                results.add(Result.unrun(subject, ranks, Status.NOT_RUN, "the run had broken off"));
            }
        }
        if (going) addIfFailed(Board.LEAVING, board.collect(Board.LEAVING, ended));
        try {
            JUnitXml.write(xml, title, results);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        summarise();
        return count(Status.FAILED) + count(Status.NOT_RUN) == 0;
    }

    private void addIfFailed(String step, List<Verdict> verdicts) {
        if (!Board.allPassed(verdicts)) add(Result.of("world", step, plan.ranks(), verdicts));
    }

    private void add(Result result) {
        results.add(result);
        boolean ran = result.status() != Status.NOT_APPLICABLE;
        String label = !ran ? "n/a" : result.status() == Status.PASSED ? "pass" : "FAIL";
        String seconds = ran ? String.format(Locale.ROOT, "%.2f", result.time().toMillis() / 1e3) : "-";
        // In one write, since the ranks' own output may go to the same stream.
        out.print(ROW.formatted(label, result.ranks(), seconds, result.name())
                + (result.ranks() <= plan.ranks() ? result.reason().indent(8) : ""));
    }

    private void summarise() {
        out.printf(
                "%n%d passed, %d failed, %d not applicable%s. JUnit XML: %s%n",
                count(Status.PASSED),
                count(Status.FAILED),
                count(Status.NOT_APPLICABLE),
                count(Status.NOT_RUN) == 0 ? "" : ", " + count(Status.NOT_RUN) + " not run",
                xml);
    }

    private long count(Status status) {
        return Result.count(results, status);
    }
}
