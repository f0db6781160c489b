package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.Device;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.io.Serializable;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Nothing grows with the number of operations, or of groups that have come and gone. */
class SoakTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final int WARM_UP_OPERATIONS = 1000;
    private static final int WARM_UP_CYCLES = 5;
    private static final long MIB = 1 << 20;

    @TempDir
    Path folder;

    /** The heap is fixed and touched from the start, so resident memory grows only if native memory does. */
    private record Footprint(long threads, long descriptors, long mappings, long resident, long heap, long device)
            implements Serializable {
        static Footprint of(Device device) throws IOException {
            device.emptyCache();
            System.gc();
            Runtime runtime = Runtime.getRuntime();
            long heap = runtime.totalMemory() - runtime.freeMemory();
            trimNativeHeap();
            String resident =
                    Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1");
            return new Footprint(
                    count("task"),
                    count("fd"),
                    Files.readAllLines(Path.of("/proc/self/maps")).size(),
                    Long.parseLong(resident) << 10,
                    heap,
                    device.allocatedBytes() + device.cachedBytes());
        }

        /** The C library keeps what has been freed. It gives all of it back only if it has a single arena. */
        private static void trimNativeHeap() {
            Linker linker = Linker.nativeLinker();
            MethodHandle trim = linker.downcallHandle(
                    linker.defaultLookup().findOrThrow("malloc_trim"),
                    FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG));
            try {
                trim.invokeExact(0L);
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }

        private static long count(String what) throws IOException {
            try (Stream<Path> entries = Files.list(Path.of("/proc/self", what))) {
                return entries.count();
            }
        }

        /** The slack is for threads that come and go, and for compiled code. */
        void assertNoMoreThan(Footprint before) {
            String both = "from " + before + " to " + this;
            System.out.println(both);
            assertThat(threads).as(both).isLessThanOrEqualTo(before.threads + 4);
            assertThat(descriptors).as(both).isLessThanOrEqualTo(before.descriptors + 4);
            assertThat(mappings).as(both).isLessThanOrEqualTo(before.mappings + 40);
            assertThat(resident).as(both).isLessThanOrEqualTo(before.resident + 12 * MIB);
            assertThat(heap).as(both).isLessThanOrEqualTo(before.heap + MIB);
            assertThat(device).as(both).isEqualTo(before.device);
        }
    }

    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 20000", "CANN_9, 1000"})
    void operationsLeaveNothingBehind(Setup setup, int operations) {
        try (var crew = new Crew(launcher(setup), 2)) {
            crew.init(TIMEOUT);
            List<Footprint> before = operate(crew, WARM_UP_OPERATIONS);
            assertFlat(before, operate(crew, operations));
            crew.tellAll(desk -> desk.group.close());
            crew.finish(crew.ranks());
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 1000000", "TCP, 100000", "CANN_9, 100000"})
    void veryManyOperationsLeaveNothingBehind(Setup setup, int operations) {
        operationsLeaveNothingBehind(setup, operations);
    }

    @ParameterizedTest
    @CsvSource({"CANN_9, 15"})
    void initAndCloseLeaveNothingBehind(Setup setup, int cycles) {
        Path calls = folder.resolve("calls");
        try (var crew = new Crew(launcher(setup).set("CCL4J_EMULATOR_LOG", calls), 2)) {
            List<Footprint> before = cycle(crew, WARM_UP_CYCLES);
            List<CallLog.Resource> kept = alive(setup, calls);
            assertFlat(before, cycle(crew, cycles));
            assertThat(alive(setup, calls)).isEqualTo(kept).allMatch(resource -> resource.bytes() == 0);
            crew.finish(crew.ranks());
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 200", "TCP, 200", "CANN_9, 200"})
    void manyCyclesOfInitAndCloseLeaveNothingBehind(Setup setup, int cycles) {
        initAndCloseLeaveNothingBehind(setup, cycles);
    }

    private Ccl4j launcher(Setup setup) {
        return new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_DELAY_US", 0)
                .set("MALLOC_ARENA_MAX", 1)
                .jvm("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch");
    }

    private static List<Footprint> operate(Crew crew, int operations) {
        List<Worker.Reply<Footprint>> replies = crew.start(
                crew.ranks(),
                worker -> worker.ask(desk -> {
                    var random = new SplittableRandom(operations);
                    for (int i = 0; i < operations; i++)
                        Turn.random(random, 2, 4).take(desk.group);
                    return Footprint.of(desk.group.device());
                }));
        return replies.stream().map(reply -> reply.get(Duration.ofMinutes(15))).toList();
    }

    private static List<Footprint> cycle(Crew crew, int cycles) {
        for (int i = 0; i < cycles; i++) {
            crew.init(TIMEOUT);
            crew.tellAll(desk -> {
                Turn.tour(0).forEach(turn -> turn.take(desk.group));
                desk.group.close();
            });
        }
        return crew.on(crew.ranks(), worker -> worker.ask(desk -> Footprint.of(desk.group.device())));
    }

    private static List<CallLog.Resource> alive(Setup setup, Path calls) {
        return setup.environment().containsKey("CCL4J_EMULATE")
                ? CallLog.read(calls).alive()
                : List.of();
    }

    private static void assertFlat(List<Footprint> before, List<Footprint> after) {
        for (int rank = 0; rank < after.size(); rank++) after.get(rank).assertNoMoreThan(before.get(rank));
    }
}
