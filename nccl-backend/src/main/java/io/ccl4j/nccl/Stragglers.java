package io.ccl4j.nccl;

import io.ccl4j.internal.op.PlatformThreads;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls into NCCL that their callers have stopped waiting for. The JVM's exit waits for them a little longer, since it
 * takes NCCL's CUDA runtime apart, and even a sound destroy can take a second: NCCL's threads look up only twice in one.
 */
final class Stragglers {
    private static final Duration AT_EXIT = Duration.ofSeconds(3);
    private static final Set<Thread> RUNNING = ConcurrentHashMap.newKeySet();
    private static final Thread HOOK = PlatformThreads.named("ccl4j-nccl-exit").newThread(Stragglers::awaitAll);

    private Stragglers() {}

    /** Makes the calls on a thread of their own, and waits for them for a limited time. */
    static void run(Duration patience, Runnable calls) {
        Thread thread = PlatformThreads.named("ccl4j-nccl-free").newThread(() -> {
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
