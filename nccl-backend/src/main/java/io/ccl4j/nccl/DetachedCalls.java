package io.ccl4j.nccl;

import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls into NCCL that their callers may stop waiting for. Freeing a communicator waits for all the work on its GPU, an
 * engine's too, and may wait for the host's other ranks. Neither means that the device is lost.
 *
 * <p>The JVM's exit waits for them a little longer, since the exit unloads NCCL's CUDA runtime.
 */
final class DetachedCalls {
    /** Even an abort can take a second, as NCCL's threads check for it every 500 ms. */
    static final Duration BRIEFLY = Duration.ofSeconds(3);

    /** For a communicator whose other ranks may still need this one's threads. */
    static final Duration PATIENTLY = Duration.ofSeconds(30);

    /** Each thread, with the time for which the exit waits for it. */
    private static final Map<Thread, Duration> RUNNING = new ConcurrentHashMap<>();

    private static final Thread HOOK = BackendSupport.threads("ccl4j-nccl-exit").newThread(DetachedCalls::awaitAll);

    private DetachedCalls() {}

    /** Makes the calls on a thread of their own, and waits for them for a limited time. */
    static void run(Duration patience, Duration atExit, Runnable calls) {
        Thread thread = BackendSupport.threads("ccl4j-nccl-free").newThread(() -> {
            try {
                calls.run();
            } finally {
                RUNNING.remove(Thread.currentThread());
            }
        });
        RUNNING.put(thread, atExit);
        thread.start();
        join(thread, trySetHook() ? patience : atExit);
    }

    /** Sets the hook, unless it is too late for that, as when a program closes its groups in a hook of its own. */
    private static synchronized boolean trySetHook() {
        try {
            Runtime.getRuntime().removeShutdownHook(HOOK);
            Runtime.getRuntime().addShutdownHook(HOOK);
            return true;
        } catch (IllegalStateException exiting) {
            return false;
        }
    }

    private static void awaitAll() {
        long start = System.nanoTime();
        RUNNING.forEach((thread, limit) -> join(thread, limit.minusNanos(System.nanoTime() - start)));
    }

    private static void join(Thread thread, Duration limit) {
        try {
            if (thread.isAlive()) thread.join(limit);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
