package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A vendor waits for the ranks of every id that it has made, so a group that fails in between must use its id up. */
@Tag("slow")
@Execution(CONCURRENT)
class UnusedIdTest {
    private static final Path LOG = Path.of("calls");

    @TempDir
    Path folder;

    /** Rank 1 is interrupted while rank 0 makes the id, for the group's first collective or for a pair's first send. */
    static final class InterruptedWhileTheIdIsMade {
        public static void main(String[] arguments) {
            boolean isPair = Boolean.parseBoolean(System.getenv("IS_PAIR"));
            LocalRanks.run(2, world -> {
                if (world.rank() == 1) interruptAtTheStall(Thread.currentThread());
                try (Tensor tensor = world.device().zeros(DType.INT32, 1)) {
                    assertThatThrownBy(() -> call(world, tensor, isPair)).hasMessageContaining("interrupted");
                    var _ = Thread.interrupted();
                }
            });
        }

        private static void interruptAtTheStall(Thread rank) {
            Thread.ofPlatform().start(() -> {
                Worker.await(() -> !CallLog.read(LOG).injections().isEmpty());
                rank.interrupt();
            });
        }

        private static void call(ProcessGroup world, Tensor tensor, boolean isPair) {
            if (!isPair) world.allReduce(tensor);
            else if (world.rank() == 0) world.send(tensor, 1);
            else world.recv(tensor, 0);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "CANN_9, HcclGetRootInfo, false",
        "CANN_8_2, HcclGetRootInfo, true",
        "CUDA, ncclGetUniqueId, false",
        "CUDA, ncclGetUniqueId, true"
    })
    void theMakerJoinsAloneAndDestroysThatCommunicator(Setup setup, String makesId, boolean isPair) {
        stalling(setup, makesId)
                .set("IS_PAIR", isPair)
                .start(InterruptedWhileTheIdIsMade.class)
                .await()
                .succeeded();

        var _ = assertJoinedAlone(makesId);
    }

    @Test
    void aDeathWhileTheIdIsMadeLeavesAJoinWithoutTheGroupsNameOrBuffer() {
        try (var crew = Crew.joined(stalling(Setup.CANN_9, "HcclGetRootInfo"), 2, Duration.ofSeconds(60))) {
            var replies = crew.start(
                    crew.ranks(),
                    worker -> worker.expectFailure(desk -> {
                        try (ProcessGroup named = desk.group.newGroup(Map.of("HCCL_COMM_NAME", "tp"));
                                Tensor tensor = named.device().zeros(DType.INT32, 1)) {
                            named.allReduce(tensor);
                        }
                    }));
            Worker.await(() -> !CallLog.read(folder.resolve(LOG)).injections().isEmpty());
            crew.kill(1);
            assertThat(replies.getFirst().get().thrown()).isInstanceOf(PeerLostException.class);
            crew.finish(List.of(0));
        }

        assertThat(assertJoinedAlone("HcclGetRootInfo").arguments())
                .containsEntry("bufferSize", "1")
                .doesNotContainValue("tp");
    }

    private Ccl4j stalling(Setup setup, String makesId) {
        return new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_LOG", folder.resolve(LOG))
                .set("CCL4J_EMULATOR_FAULTS", makesId + ":stall:ms=3000");
    }

    /** Returns the init. */
    private CallLog.Call assertJoinedAlone(String makesId) {
        CallLog log = CallLog.read(folder.resolve(LOG));
        assertThat(log.violations()).isEmpty();
        assertThat(log.calls(makesId)).hasSize(1);
        assertThat(log.alive()).noneMatch(resource -> resource.kind() == CallLog.Resource.Kind.COMMUNICATOR);
        List<CallLog.Call> inits = log.calls().stream()
                .filter(call -> call.function().contains("CommInit"))
                .toList();
        assertThat(inits).hasSize(1);
        String id = log.calls(makesId).getFirst().arguments().get("comm");
        assertThat(inits.getFirst().arguments()).containsEntry("nRanks", "1").containsEntry("comm", id);
        return inits.getFirst();
    }
}
