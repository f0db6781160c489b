package io.ccl4j.benchmarks.jobs;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/** What this process takes of the machine, as Linux counts it. */
final class Usage {
    /** Processor time is counted in ticks of 10 ms, so this resolves a third of a percent. */
    static final Duration WATCHING = Duration.ofSeconds(3);

    private static final Duration SETTLING = Duration.ofSeconds(1);
    private static final Duration BETWEEN_SAMPLES = Duration.ofMillis(5);
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private Usage() {}

    /** The bytes of heap that all threads together have allocated so far. */
    static long allocatedBytes() {
        return THREADS.getTotalThreadAllocatedBytes();
    }

    /** The processor time that all threads use while the caller sleeps for {@link #WATCHING}. */
    static Duration busyWhileIdle() throws InterruptedException {
        processorTime();
        Thread.sleep(SETTLING);
        Duration before = processorTime();
        Thread.sleep(WATCHING);
        return processorTime().minus(before);
    }

    /** The proportional set size, in which a page that n processes have mapped counts as one n-th. */
    static long pssKibibytes() {
        try {
            return Files.readAllLines(Path.of("/proc/self/smaps_rollup")).stream()
                    .filter(line -> line.startsWith("Pss:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .findFirst()
                    .orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Linux keeps no peak of the proportional set size, so another thread samples it during the work. */
    static long peakPssKibibytes(Runnable work) {
        var done = new AtomicBoolean();
        CompletableFuture<Long> sampled = CompletableFuture.supplyAsync(() -> {
            long peak = 0;
            while (!done.get()) {
                peak = Math.max(peak, pssKibibytes());
                LockSupport.parkNanos(BETWEEN_SAMPLES.toNanos());
            }
            return peak;
        });
        try {
            work.run();
        } finally {
            done.set(true);
        }
        return Math.max(sampled.join(), pssKibibytes());
    }

    private static Duration processorTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }
}
