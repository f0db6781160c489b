package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Init, all-reduce and close, again and again on one address, with one rank late to each close. */
class ReInitTest {
    private static final int ROUNDS = 20;

    @TempDir
    Path folder;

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
                    descriptors = count("fd");
                    threads = count("task");
                }
            }
            // A leak would show 17 times over. The slack is for threads that are just ending.
            assertThat(count("fd")).isLessThanOrEqualTo(descriptors + 4);
            assertThat(count("task")).isLessThanOrEqualTo(threads + 4);
        }

        private static long count(String what) throws IOException {
            try (Stream<Path> entries = Files.list(Path.of("/proc/self", what))) {
                return entries.count();
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, true", "TCP, false", "CANN_8_2, false", "CANN_9, true"})
    void everyRoundStartsAfresh(Setup setup, boolean rankZeroHostsTheStore) {
        Path calls = folder.resolve("calls");
        try (Store store = Store.host("127.0.0.1", 0)) {
            if (rankZeroHostsTheStore) freePort(store);
            List<Ccl4j.Running> ranks = IntStream.range(0, 3)
                    .mapToObj(rank -> new Ccl4j(folder)
                            .on(setup)
                            .set("CCL4J_EMULATOR_LOG", calls)
                            .set("CCL4J_EXTERNAL_STORE", !rankZeroHostsTheStore)
                            .set("MASTER_ADDR", "127.0.0.1")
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
        if (setup == Setup.CANN_8_2 || setup == Setup.CANN_9) {
            CallLog log = CallLog.read(calls);
            assertThat(log.violations()).isEmpty();
            assertThat(log.calls("HcclCommDestroy")).hasSize(3 * ROUNDS).allMatch(call -> call.status() == 0);
            assertThat(log.calls("aclrtDestroyStream")).hasSameSizeAs(log.calls("aclrtCreateStream"));
        }
    }

    private static void freePort(Store store) {
        store.close();
    }
}
