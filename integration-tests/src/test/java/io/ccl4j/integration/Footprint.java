package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import java.io.IOException;
import java.io.Serializable;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a rank's process holds.
 *
 * @param resident native memory, less the JVM's classes and compiled code
 * @param pooled device memory by ccl4j's count
 * @param deviceFree by the vendor's count, which takes in communicators; 0 on the CPU
 */
record Footprint(long threads, long descriptors, long mappings, long resident, long heap, long pooled, long deviceFree)
        implements Serializable {
    private static final long KIB = 1 << 10;
    private static final long MIB = 1 << 20;

    /**
     * The heap is fixed and touched from the start, so resident memory grows only if native memory does. Unless told to
     * compact it wholly, the serial collector leaves dead objects in place as filler, which counts as used.
     */
    static Ccl4j measurable(Ccl4j launcher) {
        return launcher.set("MALLOC_ARENA_MAX", 1)
                .jvm(
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:MarkSweepAlwaysCompactCount=1",
                        "-Xms64m",
                        "-Xmx64m",
                        "-XX:+AlwaysPreTouch");
    }

    static Footprint of(ProcessGroup group) throws IOException, InterruptedException {
        // A close does not wait long for these.
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().matches("ccl4j-(nccl|teardown).*")) thread.join(Duration.ofSeconds(30));
        }
        Device device = group.device();
        device.emptyCache();
        long deviceFree = device.isEmulated() ? new Engine(group).freeBytes() : 0;
        System.gc();
        long heap = pools(MemoryType.HEAP, pool -> pool.getCollectionUsage().getUsed());
        trimNativeHeap();
        String resident = Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*RssAnon:\\s*(\\d+).*", "$1");
        return new Footprint(
                count("task"),
                count("fd"),
                Files.readAllLines(Path.of("/proc/self/maps")).size(),
                Long.parseLong(resident) * KIB
                        - pools(MemoryType.NON_HEAP, pool -> pool.getUsage().getUsed()),
                heap,
                device.allocatedBytes() + device.cachedBytes(),
                deviceFree);
    }

    /** The slack is for threads that come and go, and for a JVM that is still warming up. */
    static void assertBounded(List<Footprint> series) {
        Footprint first = series.getFirst();
        Footprint last = series.getLast();
        String all = series.toString();
        assertThat(last.threads).as(all).isLessThanOrEqualTo(first.threads + 6);
        assertThat(last.descriptors).as(all).isLessThanOrEqualTo(first.descriptors + 6);
        assertThat(last.mappings).as(all).isLessThanOrEqualTo(first.mappings + 60);
        assertThat(last.resident).as(all).isLessThanOrEqualTo(first.resident + 32 * MIB);
        assertThat(last.heap).as(all).isLessThanOrEqualTo(first.heap + MIB);
        assertThat(last.pooled).as(all).isEqualTo(first.pooled);
        assertThat(last.deviceFree).as(all).isEqualTo(first.deviceFree);
    }

    /**
     * A leak grows in every leg of a run, and warming up does not. So the quietest leg can be held to a tight limit.
     */
    static void assertLevelsOff(List<Footprint> series) {
        assertThat(leastGrowth(series, Footprint::resident)).as("%s", series).isLessThan(MIB);
        assertThat(leastGrowth(series, Footprint::heap)).as("%s", series).isLessThan(32 * KIB);
    }

    private static long leastGrowth(List<Footprint> series, ToLongFunction<Footprint> measure) {
        return IntStream.range(1, series.size())
                .mapToLong(i -> measure.applyAsLong(series.get(i)) - measure.applyAsLong(series.get(i - 1)))
                .min()
                .orElseThrow();
    }

    private static long pools(MemoryType type, ToLongFunction<MemoryPoolMXBean> used) {
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == type)
                .mapToLong(used)
                .sum();
    }

    /** The C library keeps what has been freed. It gives all of it back only if it has a single arena. */
    private static void trimNativeHeap() {
        Linker linker = Linker.nativeLinker();
        MethodHandle trim = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("malloc_trim"), FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG));
        try {
            trim.invokeExact(0L);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static long count(String what) throws IOException {
        try (Stream<Path> entries = Files.list(Path.of("/proc/self", what))) {
            return entries.count();
        }
    }
}
