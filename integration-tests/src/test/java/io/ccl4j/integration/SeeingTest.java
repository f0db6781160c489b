package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.integration.Ccl4j.Ended;
import io.ccl4j.integration.Ccl4j.Running;
import io.ccl4j.spi.BackendSupport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import javax.management.MBeanServerFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** {@code run --trace} and {@code status}, on one job that is first slow, then stuck, and then loses a rank. */
@Tag("slow")
@Execution(CONCURRENT)
class SeeingTest {
    private static final int ROUNDS = 10;

    /** In a group of 3, rank 1 hears of this rank only through rank 0. */
    private static final int SLOW = 2;

    @TempDir
    private Path folder;

    static final class Job {
        private Job() {}

        /** The delay begins once the others are about to call, since a busy machine may hold them up for longer. */
        private static void delayTheSlowRank(Store store, int rank, String call) throws InterruptedException {
            store.set(call + " " + rank, new byte[0]);
            if (rank != SLOW) return;
            for (int other = 0; other < SLOW; other++) store.get(call + " " + other);
            Thread.sleep(100);
        }

        public static void main(String[] arguments) throws InterruptedException {
            try (Store store = Store.connect(
                            System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")));
                    ProcessGroup world = ProcessGroup.init();
                    ProcessGroup reversed = world.newGroup(2, 1, 0);
                    Tensor first = world.device().zeros(DType.FLOAT32, 4);
                    Tensor second = world.device().zeros(DType.FLOAT32, 4)) {
                for (int round = 0; round < ROUNDS; round++) {
                    delayTheSlowRank(store, world.rank(), "blocking " + round);
                    world.allReduce(first);
                    delayTheSlowRank(store, world.rank(), "async " + round);
                    List<Work> both = List.of(
                            reversed.async().broadcast(first, 1),
                            reversed.async().allReduce(second));
                    both.forEach(work -> work.toFuture().join());
                }
                IO.println("pid " + ProcessHandle.current().pid() + ", MBean servers: "
                        + MBeanServerFactory.findMBeanServer(null).size());
                if (world.rank() == SLOW) Thread.sleep(Long.MAX_VALUE);
                world.barrier();
            }
        }
    }

    private static void await(Running job, BooleanSupplier condition) {
        boolean held =
                BackendSupport.await(() -> !job.process().isAlive() || condition.getAsBoolean(), Duration.ofMinutes(2));
        assertThat(held && job.process().isAlive()).as(job.output()).isTrue();
    }

    private Ended status(Object pid) {
        List<String> line = new ArrayList<>(Ccl4j.LEAN_JVM);
        line.addAll(ClassArchive.OPTIONS);
        line.addAll(List.of("-jar", Ccl4j.JAR, "status", pid.toString()));
        return new Ccl4j(folder).java(line).await();
    }

    private static long pidOf(Running job, int rank) {
        String line = new Ended(0, job.output()).linesOf(rank).getLast();
        assertThat(line).endsWith("MBean servers: 0");
        return Long.parseLong(line.replaceAll("pid (\\d+).*", "$1"));
    }

    private void see(Setup setup) throws IOException {
        Path file = folder.resolve("trace.json");
        List<String> arguments = List.of("--trace", file.toString(), Job.class.getName());
        try (Running job = new Ccl4j(folder).on(setup).launch("run", 3, arguments)) {
            await(
                    job,
                    () -> job.output()
                                    .lines()
                                    .filter(line -> line.endsWith("servers: 0"))
                                    .count()
                            == 3);
            var report = new AtomicReference<>("");
            String waiting = "(?s).*barrier \\(collective 11 of group world\\): [\\d.]+ s old, waiting for rank 2\n.*";
            await(
                    job,
                    () -> report.updateAndGet(
                                    _ -> status(pidOf(job, 1)).succeeded().output())
                            .matches(waiting));
            assertThat(report.get())
                    .contains("(RANK=1)", "Group world: rank 1 of 3", "Group world[2, 1, 0]: rank 1 of 3")
                    .doesNotContain("RANK=0");
            assertThat(status(job.process().pid()).succeeded().output()).contains("RANK=0", "RANK=1", "RANK=2");

            ProcessHandle.of(pidOf(job, 1)).orElseThrow().destroyForcibly();
            Ended ended = job.await();
            assertThat(ended.status()).isNotZero();
            assertThat(ended.output()).contains("The others waited most for rank 2: ");
        }
        checkTrace(JsonParser.parseString(Files.readString(file)).getAsJsonObject());
    }

    private static void checkTrace(JsonObject trace) {
        assertThat(trace.getAsJsonObject("otherData").get("mostWaitedFor").getAsString())
                .isEqualTo("rank 2");
        List<JsonObject> events = trace.getAsJsonArray("traceEvents").asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
        String killed = named(events, "process_name").stream()
                .filter(event -> argument(event, "name").equals("rank 1"))
                .map(event -> text(event, "pid"))
                .findFirst()
                .orElseThrow();
        List<JsonObject> ofKilled = events.stream()
                .filter(event -> text(event, "pid").equals(killed))
                .toList();
        assertThat(named(ofKilled, "allReduce")).hasSize(2 * ROUNDS);
        assertThat(named(ofKilled, "barrier (unfinished)")).hasSize(1);

        // The broadcasts are async, and their group calls the slow rank 0. A busy machine may make another rank later.
        for (String operation : List.of("allReduce", "broadcast")) {
            assertThat(named(ofKilled, operation))
                    .filteredOn(event -> operation.equals("broadcast")
                            || argument(event, "group").equals("world"))
                    .filteredOn(event -> argument(event, "lastToArrive").equals("rank 2"))
                    .hasSizeGreaterThan(ROUNDS / 2);
        }

        Map<String, List<JsonObject>> lanes = events.stream()
                .filter(event -> text(event, "ph").equals("X") && event.has("args"))
                .sorted(Comparator.comparing(event -> event.get("ts").getAsBigDecimal()))
                .collect(Collectors.groupingBy(event -> text(event, "pid") + " " + text(event, "tid")));
        for (List<JsonObject> lane : lanes.values()) {
            for (int i = 1; i < lane.size(); i++) {
                JsonObject before = lane.get(i - 1);
                assertThat(lane.get(i).get("ts").getAsBigDecimal())
                        .isGreaterThanOrEqualTo(before.get("ts")
                                .getAsBigDecimal()
                                .add(before.get("dur").getAsBigDecimal()));
            }
        }
    }

    private static List<JsonObject> named(List<JsonObject> events, String name) {
        return events.stream().filter(event -> text(event, "name").equals(name)).toList();
    }

    private static String text(JsonObject event, String field) {
        return event.get(field).getAsString();
    }

    private static String argument(JsonObject event, String name) {
        return text(event.getAsJsonObject("args"), name);
    }

    @Test
    void onCpus() throws IOException {
        see(Setup.SHARED_MEMORY);
    }

    @Test
    @Tag("exhaustive")
    void onNpus() throws IOException {
        see(Setup.CANN_9);
    }

    @Test
    void badArgumentsAreRefused() {
        Ended notARank = status(ProcessHandle.current().pid() + 5_000_000);
        assertThat(notARank.status()).isOne();
        assertThat(notARank.output()).contains("there is no process");

        Ended unwritable = new Ccl4j(folder)
                .launch("run", 1, List.of("--trace", "no/such/folder.json", Job.class.getName()))
                .await();
        assertThat(unwritable.status()).isEqualTo(2);
        assertThat(unwritable.output()).contains("--trace cannot write no/such/folder.json");
    }
}
