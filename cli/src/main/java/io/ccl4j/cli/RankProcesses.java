package io.ccl4j.cli;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The processes of one run, from their start until the last has ended and its output is written. */
final class RankProcesses {
    /**
     * How long the other ranks may run on after one has failed. The first rank to exit may only have lost a peer, which
     * is still printing the real cause.
     */
    private static final Duration EXIT_GRACE_PERIOD = Duration.ofSeconds(1);

    /** How long ranks get to exit after SIGTERM, before they are sent SIGKILL. */
    private static final Duration KILL_GRACE_PERIOD = Duration.ofSeconds(5);

    private static final String VIOLATION = "ccl4j-emulator: VIOLATION";

    /** Tells a rank how many of its processes have failed before this one. */
    private static final String RESTART_COUNT = "CCL4J_RESTART_COUNT";

    /** What the ranks of this host run. The first of them has the number {@code firstRank}. */
    record Plan(List<String> command, int firstRank, List<Map<String, String>> environments) {}

    private record Exit(int rank, int restarts, int status) {
        String describe() {
            return "rank %d exited with status %d".formatted(rank, status);
        }
    }

    private final Plan plan;
    private final FailurePolicy policy;
    private final boolean emulated;
    private final ProcessTree processTree = new ProcessTree();

    /** The exits that have not been acted on. */
    private final List<CompletableFuture<Exit>> exits = new ArrayList<>();

    private final List<CompletableFuture<?>> forwarders = new ArrayList<>();
    private final AtomicBoolean violated = new AtomicBoolean();
    private int restartsMade;

    /** The first failure that no restart has made good. */
    private @Nullable Exit failure;

    RankProcesses(Plan plan, FailurePolicy policy, boolean emulated) {
        this.plan = plan;
        this.policy = policy;
        this.emulated = emulated;
    }

    /**
     * Runs the ranks until all have ended, a failure ends the job, or {@code stop} gives a reason to end it.
     *
     * @param onFailure is told at once when a failure here ends the job
     */
    int run(CompletableFuture<String> stop, Consumer<String> onFailure) throws IOException {
        boolean stopped = false;
        try {
            for (int i = 0; i < plan.environments().size() && !stop.isDone(); i++) start(plan.firstRank() + i, 0);
            supervise(stop);
            stopped = failure == null && stop.isDone();
            if (failure != null && !policy.keepsGoing()) onFailure.accept(failure.describe());
            if (failure != null) awaitExits(EXIT_GRACE_PERIOD);
        } finally {
            if (failure != null || stopped || !exits.isEmpty()) stopAll();
            all(forwarders).join();
        }
        if (stopped) {
            Main.printMessage(stop.join() + "; all ranks have been stopped");
            return 1;
        }
        if (violated.get()) Main.printMessage("the emulator recorded a violation of the vendor's rules");
        if (failure == null) return violated.get() ? 1 : 0;
        Main.printMessage(failure.describe());
        return failure.status();
    }

    private void supervise(CompletableFuture<?> stop) throws IOException {
        while (!exits.isEmpty() && (failure == null || policy.keepsGoing())) {
            CompletableFuture<Object> next = CompletableFuture.anyOf(exits.toArray(CompletableFuture<?>[]::new));
            CompletableFuture.anyOf(next, stop).join();
            if (stop.isDone()) return;
            Exit exit = (Exit) next.join();
            exits.removeIf(each -> exit.equals(each.getNow(null)));
            if (exit.status() != 0) onFailed(exit);
        }
    }

    private void onFailed(Exit exit) throws IOException {
        boolean restart = restartsMade < policy.maxRestarts();
        if (!restart && failure == null) failure = exit;
        if (!restart && !policy.keepsGoing()) return;
        // What the rank has started may still hold its sockets and its device.
        processTree.listWith("RANK=" + exit.rank()).forEach(ProcessHandle::destroyForcibly);
        if (restart) {
            restartsMade++;
            Main.printMessage(
                    "%s; starting it again (%d of %d)".formatted(exit.describe(), restartsMade, policy.maxRestarts()));
            start(exit.rank(), exit.restarts() + 1);
        } else if (!exits.isEmpty()) {
            Main.printMessage(exit.describe() + "; the others go on");
        }
    }

    private void start(int rank, int restarts) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(plan.command());
        builder.environment().putAll(plan.environments().get(rank - plan.firstRank()));
        builder.environment().put(RESTART_COUNT, String.valueOf(restarts));
        if (rank == 0) builder.redirectInput(Redirect.INHERIT);
        Process process = builder.start();
        process.getOutputStream().close();
        exits.add(process.onExit().thenApply(_ -> new Exit(rank, restarts, process.exitValue())));
        forwarders.add(new OutputForwarder(rank, System.out, _ -> true).start(process, process.getInputStream()));
        forwarders.add(
                new OutputForwarder(rank, System.err, this::inspectError).start(process, process.getErrorStream()));
    }

    /** Returns whether the user should see this line of a rank's standard error. */
    private boolean inspectError(String line) {
        if (emulated && line.startsWith(VIOLATION)) violated.set(true);
        return !line.equals(VectorApi.WARNING);
    }

    /** Signals through handles, since {@link Process#destroy} would also discard the output not yet read. */
    private void stopAll() {
        processTree.list().forEach(ProcessHandle::destroy);
        awaitExits(KILL_GRACE_PERIOD);
        processTree.list().forEach(ProcessHandle::destroyForcibly);
        awaitExits(KILL_GRACE_PERIOD);
        // A process inside a hung device driver outlives even SIGKILL. Its output is not waited for.
        if (!all(exits).isDone()) {
            Main.printMessage("a rank is still there after SIGKILL");
            forwarders.clear();
        }
    }

    private void awaitExits(Duration limit) {
        all(exits)
                .completeOnTimeout(null, limit.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private static CompletableFuture<Void> all(List<? extends CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }
}
