package io.ccl4j;

import io.ccl4j.internal.config.Options;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * Runs a job's ranks as threads of this JVM, for tests.
 *
 * {@snippet :
 * LocalRanks.run(2, world -> IO.println(world.rank()));
 * }
 */
public final class LocalRanks {
    /** What each rank does with its world. */
    @FunctionalInterface
    public interface Body {
        void run(ProcessGroup world) throws Exception;
    }

    private LocalRanks() {}

    /** Like {@link #run(int, Consumer, Body)}, with the default settings. */
    public static void run(int size, Body body) {
        run(size, _ -> {}, body);
    }

    /**
     * Runs {@code body} on every rank, closes the groups, and returns when all are done. On an accelerator, rank r has
     * device r. The first failure is thrown with the others suppressed, inside a {@link CclException} if it is checked.
     *
     * @param settings called on each rank's thread, with a builder that has its rank, size, store and a random secret
     */
    public static void run(int size, Consumer<ProcessGroup.Builder> settings, Body body) {
        if (size < 1) throw new IllegalArgumentException("the number of ranks must be at least 1, but is " + size);
        Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
        try (Store store = Store.host(InetAddress.getLoopbackAddress().getHostAddress(), 0)) {
            String secret = UUID.randomUUID().toString();
            List<Thread> threads = new ArrayList<>();
            for (int rank = 0; rank < size; rank++) {
                var builder = ProcessGroup.builder()
                        .rank(rank)
                        .size(size)
                        .store(store)
                        .secret(secret)
                        .option(Options.LOCAL_RANK, rank)
                        .option(Options.LOCAL_SIZE, size);
                threads.add(Thread.ofPlatform()
                        .name("ccl4j-rank-" + rank)
                        .start(() -> runRank(builder, settings, body, store, failures)));
            }
            join(threads);
        }
        throwFirst(failures);
    }

    private static void runRank(
            ProcessGroup.Builder builder,
            Consumer<ProcessGroup.Builder> settings,
            Body body,
            Store store,
            Queue<Throwable> failures) {
        ProcessGroup world;
        try {
            settings.accept(builder);
            world = builder.init();
        } catch (RuntimeException | Error e) {
            failures.add(e);
            // Wakes the ranks that are waiting for this one.
            store.close();
            return;
        }
        try (world) {
            try {
                body.run(world);
            } catch (Throwable e) {
                // Noted before the close, which makes other ranks fail.
                failures.add(e);
            }
        }
    }

    /** An interrupt is passed on to the ranks, which still have to end. */
    private static void join(List<Thread> threads) {
        boolean interrupted = false;
        for (Thread thread : threads) {
            while (thread.isAlive()) {
                try {
                    thread.join();
                } catch (InterruptedException e) {
                    interrupted = true;
                    threads.forEach(Thread::interrupt);
                }
            }
        }
        if (interrupted) Thread.currentThread().interrupt();
    }

    @SuppressWarnings("ReferenceEquality") // ranks may throw one shared exception, which cannot suppress itself
    private static void throwFirst(Queue<Throwable> failures) {
        Throwable first = failures.poll();
        if (first == null) return;
        boolean unchecked = first instanceof RuntimeException || first instanceof Error;
        Throwable thrown = unchecked ? first : new CclException("a rank threw " + first, first);
        failures.stream().filter(other -> other != first).forEach(thrown::addSuppressed);
        if (thrown instanceof Error error) throw error;
        throw (RuntimeException) thrown;
    }
}
