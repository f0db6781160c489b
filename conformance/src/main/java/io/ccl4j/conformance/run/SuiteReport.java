package io.ccl4j.conformance.run;

import io.ccl4j.Store;
import io.ccl4j.conformance.cases.Case;
import io.ccl4j.conformance.run.CaseResult.Status;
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

/**
 * Reads the ranks' results as they come, prints them as a table, and writes them as JUnit XML. It may run in a process
 * that is not a rank.
 */
public final class SuiteReport {
    public static final String DEFAULT_FILE = "ccl4j-conformance.xml";

    private static final String ROW = "%-6s %5s %8s  %s%n";

    private final SuitePlan plan;
    private final ResultStore resultStore;
    private final PrintStream out;
    private final Path xml;
    private final List<CaseResult> results = new ArrayList<>();

    /** Follows the first run that uses this store. */
    public SuiteReport(SuitePlan plan, Store store, PrintStream out, Path xml) throws IOException {
        this(plan, new ResultStore(store, plan.ranks(), plan.timeout()), out, xml);
    }

    /** Empties the file at once, so that a bad path shows before the run, and no earlier report outlives a crash. */
    SuiteReport(SuitePlan plan, ResultStore resultStore, PrintStream out, Path xml) throws IOException {
        this.plan = plan;
        this.resultStore = resultStore;
        this.out = out;
        this.xml = xml.toAbsolutePath();
        Path folder = this.xml.getParent();
        if (folder != null) Files.createDirectories(folder);
        Files.write(this.xml, new byte[0]);
    }

    /**
     * Reports on a thread of its own. The future gives whether every case that applies has passed.
     *
     * @param ended whether the ranks have ended, so that no more results will come
     */
    public CompletableFuture<Boolean> follow(BooleanSupplier ended) {
        return CompletableFuture.supplyAsync(
                () -> report(ended), Thread.ofPlatform().daemon()::start);
    }

    private boolean report(BooleanSupplier ended) {
        List<RankResult> joining = resultStore.collect(ResultStore.JOINING, ended);
        boolean going = ResultStore.allPassed(joining);
        String title = "ccl4j conformance: %s%d rank%s, %s depth"
                .formatted(
                        going ? joining.getFirst().summary() + ", " : "",
                        plan.ranks(),
                        plan.ranks() == 1 ? "" : "s",
                        plan.full() ? "full" : "quick");
        out.printf("%s%n%n" + ROW, title, "RESULT", "RANKS", "SECONDS", "CASE");
        addIfFailed(ResultStore.JOINING, joining);
        for (Case testCase : plan.cases()) {
            int ranks = testCase.groupSize(plan.ranks());
            if (!testCase.appliesTo(plan.ranks())) {
                add(CaseResult.notApplicable(testCase));
            } else if (going) {
                List<RankResult> rankResults = resultStore.collect(testCase.name(), ended);
                going = !ResultStore.anyLost(rankResults);
                add(CaseResult.of(testCase.topic(), testCase.description(), ranks, rankResults));
            } else {
                results.add(CaseResult.notRun(testCase, ranks, Status.NOT_RUN, "the run had broken off"));
            }
        }
        if (going) addIfFailed(ResultStore.LEAVING, resultStore.collect(ResultStore.LEAVING, ended));
        try {
            JUnitXml.write(xml, title, results);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        summarise();
        return count(Status.FAILED) + count(Status.NOT_RUN) == 0;
    }

    private void addIfFailed(String step, List<RankResult> rankResults) {
        if (!ResultStore.allPassed(rankResults)) add(CaseResult.of("world", step, plan.ranks(), rankResults));
    }

    private void add(CaseResult result) {
        results.add(result);
        boolean ran = result.status() != Status.NOT_APPLICABLE;
        String label = !ran ? "n/a" : result.status() == Status.PASSED ? "pass" : "FAIL";
        String seconds = ran ? String.format(Locale.ROOT, "%.2f", result.time().toMillis() / 1e3) : "-";
        // The row is printed in one write, since the ranks' own output may go to the same stream.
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
        return CaseResult.count(results, status);
    }
}
