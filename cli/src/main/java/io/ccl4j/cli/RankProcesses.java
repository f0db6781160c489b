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

    private record Failure(int rank, int status) {}

    private final boolean emulated;
    private final ProcessTree processTree = new ProcessTree();
    private final List<CompletableFuture<?>> exits = new ArrayList<>();
    private final List<CompletableFuture<?>> forwarders = new ArrayList<>();
    private final CompletableFuture<Failure> firstFailure = new CompletableFuture<>();
    private final AtomicBoolean violated = new AtomicBoolean();

    RankProcesses(boolean emulated) {
        this.emulated = emulated;
    }

    /** Runs the command once for each environment, until all end, one fails or {@code stop} completes. */
    int run(List<String> command, List<Map<String, String>> environments, CompletableFuture<?> stop)
            throws IOException {
        boolean succeeded = false;
        try {
            for (int rank = 0; rank < environments.size() && !stop.isDone(); rank++) {
                start(rank, command, environments.get(rank));
            }
            CompletableFuture.anyOf(all(exits), firstFailure, stop).join();
            if (firstFailure.isDone()) awaitExits(EXIT_GRACE_PERIOD);
            else succeeded = !stop.isDone();
        } finally {
            if (!succeeded) stopAll();
            all(forwarders).join();
        }

        if (stop.isDone()) {
            // The JVM is already exiting, with the status of the signal.
            Main.printMessage("interrupted; all ranks have been stopped");
            return 1;
        }
        if (violated.get()) Main.printMessage("the emulator recorded a violation of the vendor's rules");
        if (succeeded) return violated.get() ? 1 : 0;
        Failure failure = firstFailure.join();
        Main.printMessage("rank %d exited with status %d".formatted(failure.rank(), failure.status()));
        return failure.status();
    }

    private void start(int rank, List<String> command, Map<String, String> environment) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        if (rank == 0) builder.redirectInput(Redirect.INHERIT);
        Process process = builder.start();
        process.getOutputStream().close();
        exits.add(process.onExit().thenRun(() -> {
            if (process.exitValue() != 0) firstFailure.complete(new Failure(rank, process.exitValue()));
        }));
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

    private static CompletableFuture<Void> all(List<CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }
}
