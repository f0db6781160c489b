package io.ccl4j.conformance.run;

import io.ccl4j.ProcessGroup;
import io.ccl4j.conformance.cases.Case;
import io.ccl4j.conformance.cases.Rank;
import io.ccl4j.spi.Backend;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;

/** Takes one rank through the steps of a run. Each step has a thread of its own, so that even a stuck one gets a verdict. */
final class Examiner {
    /** How many times the timeout of an operation a step may take in all. */
    private static final int PATIENCE = 6;

    private static final int PATIENCE_WHEN_SLOW = 30;

    private final Plan plan;
    private final Board board;
    private final int rank;
    private final Violations violations;

    Examiner(Plan plan, Board board, int rank, Violations violations) {
        this.plan = plan;
        this.board = board;
        this.rank = rank;
        this.violations = violations;
    }

    /** Runs a case, and returns the verdicts of all ranks. A pass has a summary only if the case does not apply. */
    List<Verdict> examine(Case subject, ProcessGroup world) {
        return step(subject.name(), subject.slow() ? PATIENCE_WHEN_SLOW : PATIENCE, () -> {
            int members = subject.groupSize(world.size());
            return rank < members ? runOnGroup(subject, world, members) : "";
        });
    }

    /** Runs something else. What it returns is the summary of a pass. */
    List<Verdict> step(String name, Callable<String> action) {
        return step(name, PATIENCE, action);
    }

    private List<Verdict> step(String name, int patience, Callable<String> action) {
        board.post(name, rank, watch(plan.timeout().multipliedBy(patience), action));
        return board.collect(name, () -> false);
    }

    private String runOnGroup(Case subject, ProcessGroup world, int members) throws Exception {
        Board.Meetings meetings = board.meetings(subject.name(), rank, members);
        try (ProcessGroup group = world.newGroup(
                options(subject, world.backend()), IntStream.range(0, members).toArray())) {
            violations.checkVisible(group.device());
            return new Rank(group, plan.full(), meetings).run(subject.body());
        } catch (Exception | Error e) {
            meetings.abandon();
            throw e;
        }
    }

    private Map<String, String> options(Case subject, String backend) {
        Map<String, String> options = new HashMap<>(subject.options());
        options.keySet()
                .retainAll(ServiceLoader.load(Backend.class).stream()
                        .map(ServiceLoader.Provider::get)
                        .filter(each -> each.name().equals(backend))
                        .findFirst()
                        .map(Backend::options)
                        .orElse(Set.of()));
        options.put("CCL4J_TIMEOUT", String.valueOf(plan.timeout().toSeconds() * (subject.slow() ? PATIENCE : 1)));
        return options;
    }

    private Verdict watch(Duration limit, Callable<String> action) {
        var task = new FutureTask<>(() -> {
            try (AutoCloseable _ = violations::checkNone) {
                return action.call();
            }
        });
        long start = System.nanoTime();
        Thread thread = Thread.ofPlatform().daemon().name("conformance-" + rank).start(task);
        while (since(start).compareTo(limit) < 0) {
            try {
                String summary = task.get(Board.PULSE.toMillis(), TimeUnit.MILLISECONDS);
                return new Verdict(Verdict.Kind.PASSED, since(start), summary, "");
            } catch (ExecutionException e) {
                return Verdict.of(e.getCause() == null ? e : e.getCause(), since(start));
            } catch (TimeoutException _) {
                board.pulse(rank);
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                break;
            }
        }
        var stuck = new AssertionError("still running after " + since(start).toSeconds() + " s");
        stuck.setStackTrace(thread.getStackTrace());
        thread.interrupt();
        Verdict where = Verdict.of(stuck, since(start));
        return new Verdict(Verdict.Kind.LOST, where.time(), where.summary(), where.trace());
    }

    private static Duration since(long start) {
        return Duration.ofNanos(System.nanoTime() - start);
    }
}
