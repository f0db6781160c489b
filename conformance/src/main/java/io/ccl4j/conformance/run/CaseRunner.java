package io.ccl4j.conformance.run;

import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.conformance.cases.Case;
import io.ccl4j.conformance.cases.RankContext;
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

/**
 * Takes one rank through the steps of a run. Each step runs on a thread of its own, so that even a step that hangs gets
 * a result.
 */
final class CaseRunner {
    private static final String CHECKS = "CCL4J_CHECKS";

    /** A whole step may take this many times the timeout of one operation. */
    private static final int TIMEOUT_FACTOR = 6;

    private static final int SLOW_TIMEOUT_FACTOR = 30;

    /** A real vendor takes seconds for each communicator, and one operation on 8 ranks may wait for 28 of them. */
    private static final Duration DEFAULT_ON_HARDWARE = Duration.ofMinutes(5);

    private final SuitePlan plan;
    private final ResultStore resultStore;
    private final int rank;
    private final Violations violations;

    CaseRunner(SuitePlan plan, ResultStore resultStore, int rank, Violations violations) {
        this.plan = plan;
        this.resultStore = resultStore;
        this.rank = rank;
        this.violations = violations;
    }

    /**
     * Runs a case, and returns the results of all ranks. A passing result has a summary only if the case does not
     * apply.
     */
    List<RankResult> runCase(Case testCase, ProcessGroup world, ProcessGroup.Builder settings) {
        Duration limit = timeoutOn(world).multipliedBy(testCase.slow() ? SLOW_TIMEOUT_FACTOR : TIMEOUT_FACTOR);
        return step(testCase.name(), limit, () -> {
            int members = testCase.groupSize(world.size());
            return rank < members ? runOnGroup(testCase, world, settings, members) : "";
        });
    }

    /**
     * Runs a step that is not a case, such as joining the world. If it passes, the value of {@code action} becomes the
     * summary.
     */
    List<RankResult> step(String name, Callable<String> action) {
        return step(name, plan.timeout().multipliedBy(TIMEOUT_FACTOR), action);
    }

    private List<RankResult> step(String name, Duration limit, Callable<String> action) {
        resultStore.post(name, rank, runWithTimeout(limit, action));
        return resultStore.collect(name, () -> false);
    }

    private String runOnGroup(Case testCase, ProcessGroup world, ProcessGroup.Builder settings, int members)
            throws Exception {
        ResultStore.StoreBarrier barrier = resultStore.barrier(testCase.name(), rank, members);
        try (ProcessGroup group = world.newGroup(
                options(testCase, world), IntStream.range(0, members).toArray())) {
            violations.checkVisible(group.device());
            return new RankContext(group, plan.full(), barrier, resultStore.store(), settings).run(testCase.body());
        } catch (Exception | Error e) {
            barrier.abort();
            throw e;
        }
    }

    private Duration timeoutOn(ProcessGroup world) {
        boolean isHardware = !world.device().isEmulated() && !world.device().equals(Device.cpu());
        return isHardware && plan.timeout().toSeconds() == SuitePlan.DEFAULT_TIMEOUT_SECONDS
                ? DEFAULT_ON_HARDWARE
                : plan.timeout();
    }

    private Map<String, String> options(Case testCase, ProcessGroup world) {
        Map<String, String> options = new HashMap<>(testCase.options());
        options.keySet()
                .retainAll(ServiceLoader.load(Backend.class).stream()
                        .map(ServiceLoader.Provider::get)
                        .filter(each -> each.name().equals(world.backend()))
                        .findFirst()
                        .map(Backend::options)
                        .orElse(Set.of()));
        if (testCase.options().containsKey(CHECKS))
            options.put(CHECKS, testCase.options().get(CHECKS));
        options.put(
                "CCL4J_TIMEOUT", String.valueOf(timeoutOn(world).toSeconds() * (testCase.slow() ? TIMEOUT_FACTOR : 1)));
        return options;
    }

    private RankResult runWithTimeout(Duration limit, Callable<String> action) {
        var task = new FutureTask<>(() -> {
            try (AutoCloseable _ = violations::checkNone) {
                return action.call();
            }
        });
        long start = System.nanoTime();
        Thread thread = Thread.ofPlatform().daemon().name("conformance-" + rank).start(task);
        while (since(start).compareTo(limit) < 0) {
            try {
                String summary = task.get(ResultStore.HEARTBEAT_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
                return new RankResult(RankResult.Kind.PASSED, since(start), summary, "");
            } catch (ExecutionException e) {
                return RankResult.of(e.getCause() == null ? e : e.getCause(), since(start));
            } catch (TimeoutException _) {
                resultStore.heartbeat(rank);
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                break;
            }
        }
        var stuck = new AssertionError("still running after " + since(start).toSeconds() + " s");
        stuck.setStackTrace(thread.getStackTrace());
        thread.interrupt();
        RankResult where = RankResult.of(stuck, since(start));
        return new RankResult(RankResult.Kind.LOST, where.time(), where.summary(), where.trace());
    }

    private static Duration since(long start) {
        return Duration.ofNanos(System.nanoTime() - start);
    }
}
