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

/** One process's part in a run of the whole plan. */
public final class ProcessRun {
    /** How a run ended. */
    public enum Outcome {
        PASSED,
        FAILED,
        /** Some cases were not run. */
        BROKEN_OFF
    }

    private final Plan plan;
    private final Store store;
    private final int rank;
    private final Board board;

    public ProcessRun(Plan plan, Store store, int rank) {
        this.plan = plan;
        this.store = store;
        this.rank = rank;
        this.board = Board.join(store, plan.ranks(), plan.timeout());
    }

    /** Takes part while another process reports. */
    public Outcome run() {
        Outcome outcome = examine();
        if (outcome != Outcome.BROKEN_OFF) board.depart(rank);
        return outcome;
    }

    /** Takes part, prints the table and writes the XML. */
    public Outcome runAndReport(Path xml) throws IOException {
        var report = new Report(plan, board, System.out, xml);
        var ended = new AtomicBoolean();
        CompletableFuture<Boolean> reported = report.follow(ended::get);
        try {
            return run();
        } finally {
            ended.set(true);
            reported.join();
        }
    }

    private Outcome examine() {
        var violations = new Violations();
        var examiner = new Examiner(plan, board, rank, violations);
        var joined = new AtomicReference<ProcessGroup>();
        List<Verdict> joining = examiner.step(Board.JOINING, () -> {
            ProcessGroup world = ProcessGroup.builder()
                    .store(store)
                    .timeout(plan.timeout().multipliedBy(4))
                    .init();
            joined.set(world);
            violations.checkVisible(world.device());
            return world.backend() + (world.device().isEmulated() ? " (emulated)" : "");
        });
        ProcessGroup world = joined.get();
        if (world == null || !Board.allPassed(joining)) return Outcome.BROKEN_OFF;

        boolean passed = true;
        for (Case subject : plan.cases()) {
            if (!subject.appliesTo(plan.ranks())) continue;
            List<Verdict> verdicts = examiner.examine(subject, world);
            if (Board.anyLost(verdicts)) return Outcome.BROKEN_OFF;
            passed &= Board.allPassed(verdicts);
        }
        List<Verdict> leaving = examiner.step(Board.LEAVING, () -> {
            world.close();
            return "";
        });
        return passed && Board.allPassed(leaving) ? Outcome.PASSED : Outcome.FAILED;
    }
}
