package io.ccl4j.benchmarks.jobs;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** What this process takes of the machine, as Linux counts it. */
final class Usage {
    private static final Duration SETTLING = Duration.ofSeconds(1);

    /** Processor time is counted in ticks of 10 ms, so this resolves a quarter of a percent. */
    private static final Duration WATCHING = Duration.ofSeconds(4);

    private static final int REPEATS = 100_000;

    private Usage() {}

    /** The bytes of heap that all threads together allocate for one run of the work, on average. */
    static double allocatedBytes(Runnable work) {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        long before = threads.getTotalThreadAllocatedBytes();
        for (int i = 0; i < REPEATS; i++) work.run();
        return (double) (threads.getTotalThreadAllocatedBytes() - before) / REPEATS;
    }

    /** The percentage of one core that all threads use while the caller sleeps. */
    static double idlePercent() throws InterruptedException {
        processorTime();
        Thread.sleep(SETTLING);
        Duration before = processorTime();
        Thread.sleep(WATCHING);
        return 100.0 * processorTime().minus(before).toNanos() / WATCHING.toNanos();
    }

    /** How far resident memory rises during the work: heap, native and shared alike. */
    static double peakMebibytes(Runnable work) throws IOException {
        // This sets the peak back to the present size.
        Files.writeString(Path.of("/proc/self/clear_refs"), "5");
        long before = peakKibibytes();
        work.run();
        return (peakKibibytes() - before) / 1024.0;
    }

    private static Duration processorTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }

    private static long peakKibibytes() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmHWM:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }
}
