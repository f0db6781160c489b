package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Leaves ranks stuck inside NCCL, and shows that they get out with their devices. */
@Tag("slow")
@Execution(CONCURRENT)
class NcclAbortTest {
    private static final Duration LONG = Duration.ofSeconds(60);

    @TempDir
    Path folder;

    private Ccl4j launcher() {
        return new Ccl4j(folder)
                .set("CCL4J_BACKEND", "nccl")
                .set("CCL4J_EMULATE", 1)
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"));
    }

    private CallLog log() throws IOException {
        return CallLog.read(folder.resolve("calls"));
    }

    private void awaitInjections(int count) throws IOException {
        long deadline = System.nanoTime() + LONG.toNanos();
        while (log().injections().size() < count) {
            assertThat(deadline - System.nanoTime())
                    .as("time left for the fault to strike")
                    .isPositive();
            Worker.pause(Duration.ofMillis(100));
        }
    }

    private static int sumOfOnes(ProcessGroup group) {
        try (Tensor one = group.device().tensor(new int[] {1})) {
            group.allReduce(one);
            return one.toIntArray()[0];
        }
    }

    /** Ranks 0 and 1 sum on a new group, once the old one has been given back. */
    private void assertSurvivorsGoOn(Crew crew) throws IOException {
        List<Integer> survivors = List.of(0, 1);
        List<Integer> sums = crew.on(
                survivors,
                worker -> worker.ask(desk -> {
                    try (ProcessGroup rest = desk.group.shrink()) {
                        desk.group.close();
                        return sumOfOnes(rest);
                    }
                }));
        assertThat(sums).containsExactly(2, 2);
        crew.finish(survivors);
        assertThat(log().calls("ncclCommAbort")).isNotEmpty();
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({
        "21903, ncclCommInitRankConfig:stall",
        "22105, ncclAllReduce:stall",
        "22304, ncclAllReduce:stall",
        "23007, ncclCommInitRankConfig:stall",
        "23007, ncclAllReduce:stall",
        "23007, ncclAllReduce:stall-task"
    })
    void norDoesItOnANonBlockingCommunicator(int version, String fault) throws IOException {
        killInsideNccl(launcher().set("CCL4J_EMULATOR_NCCL_VERSION", version).set("CCL4J_NCCL_BLOCKING", "off"), fault);
    }

    /** The survivors are inside a blocking init, inside a blocking first call, or have a kernel that waits. */
    @ParameterizedTest
    @ValueSource(strings = {"ncclCommInitRankConfig:stall", "ncclAllReduce:stall", "ncclAllReduce:stall-task"})
    void aPeerThatDiesInsideNcclCostsNoDevice(String fault) throws IOException {
        killInsideNccl(launcher(), fault);
    }

    private void killInsideNccl(Ccl4j launcher, String fault) throws IOException {
        try (var crew = new Crew(launcher.set("CCL4J_EMULATOR_FAULTS", fault + ":device=2"), 3)) {
            crew.init(LONG);
            crew.rank(2).tell(desk -> sumOfOnes(desk.group));
            var failures = crew.start(crew.allBut(2), worker -> worker.expectFailure(desk -> sumOfOnes(desk.group)));
            awaitInjections(1);
            crew.kill(2);

            for (var failure : failures) {
                assertThat(failure.get().thrown()).isInstanceOf(PeerLostException.class);
                assertThat(failure.get().thrown().ranks()).containsExactly(2);
            }
            assertSurvivorsGoOn(crew);
        }
    }

    /** Freeing either communicator waits for the other's kernel. */
    @ParameterizedTest
    @ValueSource(ints = {21901, 23007})
    void twoCommunicatorsThatAreStuckAtOnceAreBothAborted(int version) throws IOException {
        Ccl4j launcher = launcher()
                .set("CCL4J_EMULATOR_NCCL_VERSION", version)
                .set(
                        "CCL4J_EMULATOR_FAULTS",
                        "ncclRecv:stall-task:device=2:call=2,ncclAllReduce:stall-task:device=2:call=2");
        Worker.Chore sendAndSum = desk -> {
            ProcessGroup group = desk.group;
            try (Tensor sent = group.device().tensor(new int[] {1});
                    Tensor summed = sent.copy()) {
                if (group.rank() == 0) group.async().send(sent, 2);
                if (group.rank() == 2) group.async().recv(sent, 0);
                Work sum = group.async().allReduce(summed);
                sum.await();
            }
        };
        try (var crew = new Crew(launcher, 3)) {
            crew.init(LONG);
            crew.tellAll(sendAndSum);
            crew.rank(2).tell(sendAndSum);
            var failures = crew.start(crew.allBut(2), worker -> worker.expectFailure(sendAndSum));
            awaitInjections(2);
            crew.kill(2);

            for (var failure : failures) assertThat(failure.get().thrown()).isInstanceOf(PeerLostException.class);
            assertSurvivorsGoOn(crew);
        }
    }

    @Test
    void workThatTimesOutIsAbortedAndNeverPassesForDone() throws IOException {
        try (var crew =
                new Crew(launcher().set("CCL4J_EMULATOR_FAULTS", "ncclAllReduce:stall-task:device=0:call=1"), 2)) {
            int port = Crew.freePort();
            crew.tellAll(_ -> ProcessGroup.builder().size(1).init().close());
            var first = crew.rank(0).tell(crew.init(0, port, Duration.ofSeconds(5)));
            crew.rank(1).tell(crew.init(1, port, LONG)).get();
            first.get();

            var failures = crew.on(crew.ranks(), worker -> worker.expectFailure(desk -> sumOfOnes(desk.group)));

            assertThat(failures.getFirst().thrown()).isInstanceOf(CclTimeoutException.class);
            assertThat(failures.getLast().thrown()).hasMessageContaining("rank 0");
            assertSurvivorsGoOn(crew);
        }
    }

    @Test
    void closingNeedsNoOtherRankAlthoughNcclsOwnShutdownDoes() {
        try (var crew =
                new Crew(launcher().set("CCL4J_EMULATOR_NCCL_VERSION", 23100).set("CCL4J_NCCL_PAIRS", "off"), 2)) {
            crew.init(LONG);
            assertThat(crew.on(crew.ranks(), worker -> worker.ask(desk -> sumOfOnes(desk.group))))
                    .containsExactly(2, 2);

            for (int rank : crew.ranks()) {
                Worker.Reply<Boolean> lost = crew.rank(rank).ask(desk -> {
                    desk.group.close();
                    return desk.group.device().isLost();
                });
                assertThat(lost.get()).isFalse();
            }
            crew.finish(crew.ranks());
        }
    }

    @Test
    void theJvmDoesNotExitInTheMiddleOfADestroy() throws IOException {
        Ccl4j launcher = launcher().set("CCL4J_EMULATOR_FAULTS", "ncclComm[DA]*:stall:ms=1500");
        try (var crew = new Crew(launcher, 2)) {
            crew.init(LONG);
            crew.tellAll(desk -> sumOfOnes(desk.group));
            crew.tellAll(desk -> desk.group.close());
            crew.finish(crew.ranks());
        }
        assertThat(log().injections()).hasSize(2);
        assertThat(log().alive()).noneMatch(each -> each.kind() == CallLog.Resource.Kind.COMMUNICATOR);
    }

    @Test
    void anOldReleaseKeepsNothingInAThreadThatMovesOn() throws IOException {
        try (var crew =
                new Crew(launcher().set("CCL4J_EMULATOR_NCCL_VERSION", 22501).set("CCL4J_NCCL_BLOCKING", "off"), 2)) {
            crew.init(LONG);
            for (int round = 0; round < 3; round++) {
                crew.tellAll(desk -> {
                    try (Tensor sent = desk.group.device().tensor(new int[] {1})) {
                        desk.group
                                .exchangeTensors(List.of(sent), 1 - desk.group.rank())
                                .close();
                    }
                    sumOfOnes(desk.group);
                });
            }
            crew.tellAll(desk -> desk.group.close());
            crew.finish(crew.ranks());
        }
        assertThat(log().calls("ncclAllReduce")).hasSize(6);
        assertThat(log().violations()).isEmpty();
    }

    @Test
    void ranksWithDifferentReleasesAreToldSoAtInit() {
        Ccl4j launcher = launcher();
        try (var crew = new Crew(launcher, 2)) {
            launcher.set("CCL4J_EMULATOR_NCCL_VERSION", 21901);
            crew.replace(1);
            int port = Crew.freePort();
            var first = crew.rank(0).expectFailure(crew.init(0, port, LONG));
            var second = crew.rank(1).expectFailure(crew.init(1, port, LONG));

            for (var failure : List.of(first, second)) {
                assertThat(failure.get().thrown()).hasMessageContainingAll("NCCL version", "2.30.7", "2.19.1");
            }
        }
    }
}
