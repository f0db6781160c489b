package io.ccl4j.integration;

import static io.ccl4j.integration.Worker.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.emulator.CallLog.Resource.Kind;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Jobs that follow each other on one address, or start side by side, never meet. */
@Execution(CONCURRENT)
class ReInitTest {
    private static final int ROUNDS = 20;

    @TempDir
    Path folder;

    /** Init, all-reduce and close, with one rank late to each close. */
    static final class Rounds {
        public static void main(String[] arguments) throws IOException, InterruptedException {
            long descriptors = 0;
            long threads = 0;
            for (int round = 0; round < ROUNDS; round++) {
                var builder = ProcessGroup.builder();
                if (round == 0) builder.option("CCL4J_TIMEOUT", 77);
                try (ProcessGroup world = builder.init();
                        Tensor tensor = world.device().tensor(new int[] {100 * round + world.rank()})) {
                    assertThat(world.timeout()).hasSeconds(round == 0 ? 77 : 600);
                    world.allReduce(tensor);
                    assertThat(tensor.toIntArray()).containsExactly(300 * round + 3);
                    if (world.rank() == 1) Thread.sleep(200);
                    assertThat(world.device().allocatedBytes()).isEqualTo(512);
                }
                if (round == 2) {
                    descriptors = Footprint.count("fd");
                    threads = Footprint.count("task");
                }
            }
            // A leak would show 17 times over. The slack is for threads that are just ending.
            assertThat(Footprint.count("fd")).isLessThanOrEqualTo(descriptors + 4);
            assertThat(Footprint.count("task")).isLessThanOrEqualTo(threads + 4);
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, true", "CANN_9, false"})
    void everyRoundStartsAfresh(Setup setup, boolean rankZeroHostsTheStore) {
        Path calls = folder.resolve("calls");
        try (Store store = Store.host(LOOPBACK, Crew.freePort())) {
            if (rankZeroHostsTheStore) giveUpPort(store);
            List<Ccl4j.Running> ranks = IntStream.range(0, 3)
                    .mapToObj(rank -> new Ccl4j(folder)
                            .on(setup)
                            .set("CCL4J_FINALIZE", "off") // which would hide a leak
                            .set("CCL4J_EMULATOR_LOG", calls)
                            .set("CCL4J_EXTERNAL_STORE", !rankZeroHostsTheStore)
                            .set("MASTER_ADDR", LOOPBACK)
                            .set("MASTER_PORT", store.port())
                            .set("WORLD_SIZE", 3)
                            .set("RANK", rank)
                            .start(Rounds.class))
                    .toList();
            try {
                ranks.forEach(rank -> rank.await().succeeded());
            } finally {
                ranks.forEach(Ccl4j.Running::close);
            }
            if (!rankZeroHostsTheStore)
                assertThat(store.size()).as("only PyTorch's count of workers").isOne();
        }
        if (!setup.isEmulated()) return;
        CallLog log = CallLog.read(calls);
        assertThat(log.violations()).isEmpty();
        assertThat(VendorCalls.communicators(log)).hasSize(ROUNDS);
        // Each device keeps its streams for copies, and an event.
        assertThat(log.alive()).hasSizeLessThanOrEqualTo(3 * 4).noneMatch(each -> each.kind() == Kind.COMMUNICATOR);
    }

    private static void giveUpPort(Store store) {
        store.close();
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"TCP, false", "CANN_8_2, false", "CUDA, true"})
    void everyRoundStartsAfreshOnAnyBackend(Setup setup, boolean rankZeroHostsTheStore) {
        everyRoundStartsAfresh(setup, rankZeroHostsTheStore);
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void aTakenPortIsNamedAndJobsOnAnyFreePortNeverMeet(Setup setup) {
        try (var worker = new Worker(new Ccl4j(folder).on(setup))) {
            worker.tell(_ -> twoJobs()).get();
            worker.finish();
        }
    }

    private static void twoJobs() throws Exception {
        try (var taken = new ServerSocket(0, 1, InetAddress.ofLiteral(LOOPBACK))) {
            assertThatThrownBy(rank(0).master(LOOPBACK, taken.getLocalPort())::init)
                    .isInstanceOf(CclException.class)
                    .hasMessageContaining(LOOPBACK + ":" + taken.getLocalPort());
        }
        try (Store first = Store.host(LOOPBACK, 0);
                Store second = Store.host(LOOPBACK, 0);
                var threads = Executors.newCachedThreadPool()) {
            List<Future<Integer>> sums = threads.invokeAll(List.of(
                    () -> sum(rank(0).store(first).device(0), 1),
                    () -> sum(rank(0).store(second).device(1), 10),
                    () -> sum(rank(1).master(LOOPBACK, first.port()).device(2), 2),
                    () -> sum(rank(1).master(LOOPBACK, second.port()).device(3), 20)));
            assertThat(sums).extracting(Future::resultNow).containsExactly(3, 30, 3, 30);
        }
    }

    private static ProcessGroup.Builder rank(int rank) {
        return ProcessGroup.builder().rank(rank).size(2);
    }

    private static int sum(ProcessGroup.Builder builder, int value) {
        try (ProcessGroup world = builder.init();
                Tensor tensor = world.device().tensor(new int[] {value})) {
            world.allReduce(tensor);
            return tensor.toIntArray()[0];
        }
    }
}
