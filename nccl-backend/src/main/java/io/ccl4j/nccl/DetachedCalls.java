package io.ccl4j.nccl;

import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls into NCCL that their callers have stopped waiting for. The JVM's exit waits for them a little longer, since the
 * exit unloads NCCL's CUDA runtime. Even a normal destroy can take a second, as NCCL's threads check for it every 500
 * ms.
 */
final class DetachedCalls {
    private static final Duration AT_EXIT = Duration.ofSeconds(3);
    private static final Set<Thread> RUNNING = ConcurrentHashMap.newKeySet();
    private static final Thread HOOK = BackendSupport.threads("ccl4j-nccl-exit").newThread(DetachedCalls::awaitAll);

    private DetachedCalls() {}

    /** Makes the calls on a thread of their own, and waits for them for a limited time. */
    static void run(Duration patience, Runnable calls) {
        Thread thread = BackendSupport.threads("ccl4j-nccl-free").newThread(() -> {
            try {
                calls.run();
            } finally {
                RUNNING.remove(Thread.currentThread());
            }
        });
        RUNNING.add(thread);
        thread.start();
        join(thread, trySetHook() ? patience : AT_EXIT);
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
        long deadline = System.nanoTime() + AT_EXIT.toNanos();
        RUNNING.forEach(thread -> join(thread, Duration.ofNanos(deadline - System.nanoTime())));
    }

    private static void join(Thread thread, Duration limit) {
        try {
            if (thread.isAlive()) thread.join(limit);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
