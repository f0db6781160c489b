package io.ccl4j.conformance.run;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.conformance.cases.Case;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One process's part in a run of the whole plan. */
public final class ProcessRun {
    /** How a run ended. */
    public enum RunStatus {
        PASSED,
        FAILED,
        /** Some cases were not run. */
        ABORTED
    }

    private final SuitePlan plan;
    private final Store store;
    private final int rank;
    private final ResultStore resultStore;

    public ProcessRun(SuitePlan plan, Store store, int rank) {
        this.plan = plan;
        this.store = store;
        this.rank = rank;
        this.resultStore = ResultStore.join(store, plan.ranks(), plan.timeout());
    }

    /** Runs this rank's share of the cases, and leaves the report to another process. */
    public RunStatus run() {
        RunStatus status = runAllSteps();
        if (status != RunStatus.ABORTED) resultStore.leave(rank);
        return status;
    }

    /** Runs this rank's share of the cases, and also prints the table and writes the XML. */
    public RunStatus runAndReport(Path xml) throws IOException {
        var report = new SuiteReport(plan, resultStore, System.out, xml);
        var ended = new AtomicBoolean();
        CompletableFuture<Boolean> reported = report.follow(ended::get);
        try {
            return run();
        } finally {
            ended.set(true);
            reported.join();
        }
    }

    private RunStatus runAllSteps() {
        var violations = new Violations();
        var runner = new CaseRunner(plan, resultStore, rank, violations);
        var joined = new AtomicReference<ProcessGroup>();
        ProcessGroup.Builder settings =
                ProcessGroup.builder().store(store).timeout(plan.timeout().multipliedBy(4));
        List<RankResult> joining = runner.step(ResultStore.JOINING, () -> {
            ProcessGroup world = settings.init();
            joined.set(world);
            violations.checkVisible(world.device());
            String backends = IntStream.range(0, world.size())
                    .mapToObj(world::backendOf)
                    .distinct()
                    .collect(Collectors.joining("+"));
            return backends + (world.device().isEmulated() ? " (emulated)" : "");
        });
        ProcessGroup world = joined.get();
        if (world == null || !ResultStore.allPassed(joining)) return RunStatus.ABORTED;

        boolean passed = true;
        for (Case testCase : plan.cases()) {
            if (!testCase.appliesTo(plan.ranks())) continue;
            List<RankResult> rankResults = runner.runCase(testCase, world, settings);
            if (ResultStore.anyLost(rankResults)) return RunStatus.ABORTED;
            passed &= ResultStore.allPassed(rankResults);
        }
        List<RankResult> leaving = runner.step(ResultStore.LEAVING, () -> {
            world.close();
            return "";
        });
        return passed && ResultStore.allPassed(leaving) ? RunStatus.PASSED : RunStatus.FAILED;
    }
}
