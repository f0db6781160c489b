package io.ccl4j.benchmarks.compare;

import io.ccl4j.Store;
import io.ccl4j.benchmarks.compare.Contender.Figure;
import io.ccl4j.benchmarks.jobs.Jobs;
import io.ccl4j.benchmarks.jobs.Turns;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Runs the two sides of a row at once, and has them make their passes alternately. Both then meet the same states of the
 * machine, even if those change from second to second.
 */
final class Interleaving {
    private Interleaving() {}

    static boolean suits(Row row) {
        return row.theirs() != null
                && row.figures().stream()
                        .allMatch(side -> Contenders.runsJobs(side.contender()) && Jobs.hasPasses(side.job()));
    }

    /** Returns the passes of both sides, of which the first begins. If one fails, it ends the other and throws. */
    static Map<Figure, List<Double>> passes(Run run, List<Figure> sides) throws IOException, InterruptedException {
        try (Store turns = Store.host("127.0.0.1", 0);
                ExecutorService threads = Executors.newCachedThreadPool()) {
            var finished = new ExecutorCompletionService<Map<Figure, List<Double>>>(threads);
            for (int i = 0; i < sides.size(); i++) {
                Figure side = sides.get(i);
                Contender contender = side.contender().with(Turns.VARIABLE, turns.port() + ":" + i);
                var _ = finished.submit(() -> Map.of(
                        side,
                        run.passesBesideOthers(contender, List.of(side.job()))
                                .getOrDefault(side.job(), Outcome.FAILED)));
            }
            try {
                Map<Figure, List<Double>> passes = new HashMap<>(finished.take().get());
                passes.putAll(finished.take().get());
                return passes;
            } catch (ExecutionException e) {
                throw new IOException(
                        e.getCause() instanceof IOException failed ? failed.getMessage() : e.toString(), e);
            } finally {
                threads.shutdownNow();
            }
        } finally {
            Run.stopAll();
        }
    }
}
