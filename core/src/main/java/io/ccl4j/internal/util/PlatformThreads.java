package io.ccl4j.internal.util;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Threads on which vendors may be called. Vendors keep state per OS thread, which a virtual thread can change. */
public final class PlatformThreads {
    /** The stack that a C program's threads get, and so the one that vendors test their code with. */
    private static final long STACK_BYTES = 8 << 20;

    private static final Executor POOL = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, 5, TimeUnit.SECONDS, new SynchronousQueue<>(), named("ccl4j-native"));

    private PlatformThreads() {}

    public static ThreadFactory named(String name) {
        return Thread.ofPlatform().name(name).daemon().stackSize(STACK_BYTES).factory();
    }

    /** Actions wait in order for one of these threads, which end when they are idle. */
    public static Executor atMost(int threads, String name) {
        var pool =
                new ThreadPoolExecutor(threads, threads, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), named(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** Starts an action on a platform thread that nothing else needs, and logs what the action throws. */
    public static void execute(Runnable action) {
        POOL.execute(() -> Log.ifFails("Giving memory back has failed", action));
    }

    /** Starts an action on a platform thread that nothing else needs, and leaves its outcome in the future. */
    public static CompletableFuture<?> submit(Runnable action) {
        return CompletableFuture.runAsync(action, POOL);
    }

    /** Runs an action on this thread, or on a platform thread if this one is virtual. */
    public static <T> T call(Supplier<T> action) {
        if (!Thread.currentThread().isVirtual()) return action.get();
        try {
            return CompletableFuture.supplyAsync(action, POOL).join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof RuntimeException cause) throw cause;
            if (e.getCause() instanceof Error cause) throw cause;
            throw e;
        }
    }
}
