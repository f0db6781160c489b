package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.RankMain;
import io.ccl4j.conformance.run.SuitePlan;
import io.ccl4j.conformance.run.ThreadRun;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the conformance suite cannot show of shared tensors: worlds that close, processes that die, and other hosts. */
@Execution(CONCURRENT)
class SharingTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @TempDir
    Path folder;

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void memoryOutlivesEveryGroupAndIsFreedWhenTheLastImporterHasClosed(Setup setup) {
        Path calls = folder.resolve("calls");
        // The shutdown at exit would hide a leak.
        Ccl4j ccl4j = new Ccl4j(folder).on(setup).set("CCL4J_FINALIZE", "off");
        try (var crew = new Crew(ccl4j.set("CCL4J_EMULATOR_LOG", calls), 3)) {
            lendAndCloseEverythingElse(crew);
            for (int importer : List.of(1, 2)) {
                crew.rank(0)
                        .tell(desk -> overwriteFreeMemory(desk.group.device()))
                        .get();
                crew.rank(importer)
                        .tell(desk -> {
                            assertThat(desk.tensor.toIntArray()).containsExactly(4, 5, 6);
                            desk.tensor.close();
                        })
                        .get();
            }
            crew.rank(0).tell(desk -> awaitFreed(desk.group.device())).get();
            crew.tellAll(desk -> desk.group.device().emptyCache());
            crew.finish(crew.ranks());
        }
        if (setup.isEmulated()) assertThat(CallLog.read(calls).alive()).allMatch(resource -> resource.bytes() == 0);
    }

    /** The conformance module does the same for the cpu backend. */
    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void ranksInOneJvmShareToo(Setup setup) {
        try (var worker = new Worker(new Ccl4j(folder).on(setup).set("CCL4J_EMULATOR_LOG", folder.resolve("calls")))) {
            worker.tell(_ -> {
                        var plan = new SuitePlan(3, false, "^share:", "", TIMEOUT);
                        plan.names().forEach(name -> new ThreadRun(plan, _ -> {}).run(name, Assertions::fail));
                    })
                    .get();
            worker.finish();
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void anImporterThatIsKilledCountsAsClosed(Setup setup) {
        try (var crew = new Crew(new Ccl4j(folder).on(setup), 2)) {
            lendAndCloseEverythingElse(crew);
            crew.kill(1);
            crew.rank(0).tell(desk -> awaitFreed(desk.group.device())).get();
            crew.finish(List.of(0));
        }
    }

    @Tag("slow")
    @Test
    void aPeerOnAnotherHostIsRefusedAndTheGroupStillWorks() throws IOException {
        try (Host first = Host.alone(folder, "first");
                Host second = first.neighbour("second")) {
            List<String> job = List.of("WORLD_SIZE=2", "MASTER_ADDR=10.0.0.1", "MASTER_PORT=29500");
            List<String> cases = List.of("--filter", "^share: each rank|^sendTensors: 3x5");
            Running zero = first.start(job, "RANK=0", Host.java(RankMain.class), cases);
            second.start(job, "RANK=1", Host.java(RankMain.class), cases)
                    .await()
                    .succeeded();

            assertThat(zero.await().succeeded().output())
                    .containsPattern("n/a .* share: each rank .*\n +rank \\d is on another host")
                    .contains("4 passed, 0 failed, 1 not applicable");
        }
    }

    private static void lendAndCloseEverythingElse(Crew crew) {
        crew.init(TIMEOUT);
        crew.tellAll(desk -> {
            if (desk.group.rank() > 0) {
                desk.tensor = desk.group.openShared(0);
            } else {
                try (Tensor rows = desk.group.device().tensor(new int[] {1, 2, 3, 4, 5, 6}, 2, 3)) {
                    for (int to = 1; to < desk.group.size(); to++) desk.group.share(rows.select(0, 1), to);
                }
            }
            desk.group.close();
        });
    }

    private static void overwriteFreeMemory(Device device) {
        assertThat(device.allocatedBytes()).isPositive();
        device.tensor(new int[6]).close();
        device.emptyCache();
    }

    private static void awaitFreed(Device device) {
        while (device.allocatedBytes() > 0) Worker.pause(Duration.ofMillis(10));
    }
}
