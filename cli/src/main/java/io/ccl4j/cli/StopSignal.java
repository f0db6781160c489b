package io.ccl4j.cli;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Reports SIGINT, SIGTERM and SIGHUP, and holds back the JVM's exit until its owner has cleaned up and closed it. */
final class StopSignal implements AutoCloseable {
    /** Cleaning up can hang, for example on an output pipe that nobody reads. */
    private static final long CLEANUP_TIMEOUT_SECONDS = 15;

    private final CompletableFuture<Boolean> received = new CompletableFuture<>();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

    StopSignal() {
        Runtime.getRuntime().addShutdownHook(Thread.ofPlatform().unstarted(() -> {
            received.complete(true);
            closed.completeOnTimeout(false, CLEANUP_TIMEOUT_SECONDS, TimeUnit.SECONDS)
                    .join();
        }));
    }

    CompletableFuture<?> received() {
        return received;
    }

    /** Until the result is closed, a signal interrupts the calling thread. */
    Interruption interruptThisThread() {
        Thread thread = Thread.currentThread();
        var over = new CompletableFuture<Boolean>();
        var _ = received.acceptEither(over, signalled -> {
            if (signalled) thread.interrupt();
        });
        return () -> over.complete(false);
    }

    interface Interruption extends AutoCloseable {
        @Override
        void close();
    }

    @Override
    public void close() {
        closed.complete(true);
    }
}
