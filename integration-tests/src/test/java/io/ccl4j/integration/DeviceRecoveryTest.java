package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.NativeCallException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.format.Format;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Leaves work stuck on an NPU, and shows what the abort of the device frees, what it ends, and when it is not made. */
@Tag("slow")
@Execution(CONCURRENT)
class DeviceRecoveryTest {
    private static final Duration LONG = Duration.ofSeconds(90);
    private static final String ABORT = "aclrtDeviceTaskAbort";

    /** Rank 1 is the one that dies, once its second all-reduce is on its stream. */
    private static final String STUCK = "HcclAllReduce:stall-task:device=1:call=2";

    @TempDir
    Path folder;

    private Ccl4j launcher(String... faults) {
        return new Ccl4j(folder)
                .on(Setup.CANN_9)
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .set("CCL4J_EMULATOR_FAULTS", String.join(",", faults));
    }

    private CallLog log() {
        return CallLog.read(folder.resolve("calls"));
    }

    private static int sumOfOnes(ProcessGroup group) {
        try (Tensor one = group.device().tensor(new int[] {1})) {
            group.allReduce(one);
            return one.toIntArray()[0];
        }
    }

    /** Kills rank 1 when the others have launched an all-reduce with it, and {@code injections} faults have struck. */
    private List<Worker.Reply<Worker.Failure>> killDuringSum(Crew crew, int injections) {
        crew.rank(1).tell(desk -> sumOfOnes(desk.group));
        var failures = crew.start(crew.allBut(1), worker -> worker.expectFailure(desk -> sumOfOnes(desk.group)));
        for (int rank : crew.ranks()) {
            Worker.await(() -> log().calls("HcclAllReduce").stream()
                            .filter(call -> call.device() == rank)
                            .count()
                    == 2);
        }
        Worker.await(() -> log().injections().size() >= injections);
        crew.kill(1);
        return failures;
    }

    private static int sumAmongSurvivors(ProcessGroup failed) {
        try (failed;
                ProcessGroup survivors = failed.shrink()) {
            return sumOfOnes(survivors);
        }
    }

    /** On rank 0, a broadcast of another group, a cast and a group of one all have work on the device too. */
    @Test
    void nothingThatTheAbortHasHitCountsAsDone() {
        Ccl4j launcher = launcher(
                STUCK,
                "HcclBroadcast:stall-task:device=0:call=1",
                "aclnnInplaceCopy:stall-task:device=0:call=1",
                "aclnnInplaceCopy:stall-task:device=0:call=2");
        try (var crew = Crew.joined(launcher, 3, LONG)) {
            crew.tellAll(desk -> sumOfOnes(desk.group));
            crew.on(crew.allBut(1), worker -> worker.tell(DeviceRecoveryTest::startBystanders));
            var failures = killDuringSum(crew, 4);

            for (var failure : failures) assertThat(failure.get().thrown()).isInstanceOf(PeerLostException.class);
            crew.rank(0)
                    .tell(desk -> {
                        for (var work : desk.background)
                            assertThatThrownBy(work::join).hasMessageContaining("abort");
                    })
                    .get();
            crew.on(
                    crew.allBut(1),
                    worker -> worker.tell(desk -> {
                        assertThatThrownBy(desk.background.getFirst()::join).hasCauseInstanceOf(CclException.class);
                        try (ProcessGroup rest = desk.group.shrink()) {
                            assertThat(sumAmongSurvivors(desk.subgroup)).isEqualTo(2);
                            desk.group.close();
                            Turn.tour(0).forEach(turn -> turn.take(rest));
                        }
                        assertThat(desk.tensor.toFloatArray()).containsOnly(7);
                    }));
            crew.finish(crew.allBut(1));
        }
        assertThat(log().calls(ABORT)).extracting(CallLog.Call::device).containsExactlyInAnyOrder(0, 2);
    }

    private static void startBystanders(Worker.Desk desk) {
        var device = desk.group.device();
        desk.tensor = device.tensor(new float[] {7, 7, 7, 7}, 2, 2);
        desk.subgroup = desk.group.newGroup(0, 2);
        Work broadcast = desk.subgroup.async().broadcast(device.zeros(DType.INT32, 4), 0);
        desk.background.add(CompletableFuture.runAsync(broadcast::await, Thread.ofPlatform()::start));
        if (desk.group.rank() != 0) return;
        Tensor transposed = desk.tensor.transpose(0, 1);
        Work alone = desk.group.newGroup(0).async().allGather(device.empty(DType.FLOAT32, 2, 2), transposed);
        desk.background.add(CompletableFuture.runAsync(alone::await, Thread.ofPlatform()::start));
        desk.background.add(
                CompletableFuture.runAsync(() -> desk.tensor.toFormat(Format.FRACTAL_NZ), Thread.ofPlatform()::start));
    }

    /** A loss is logged before it fails the device's groups, so this leaves a shrink time to slip in between. */
    private static void delayWarnings() {
        Logger.getLogger("").getHandlers()[0].setFilter(record -> {
            if (record.getLevel().equals(Level.WARNING)) Worker.pause(Duration.ofSeconds(1));
            return true;
        });
    }

    @Test
    void aDeviceThatAnEngineSharesIsAbortedOnlyOnRequest() {
        Ccl4j launcher = launcher(STUCK);
        try (var crew = new Crew(launcher, 3)) {
            launcher.set("CCL4J_DEVICE_RECOVERY", "on");
            crew.replace(2);
            crew.init(LONG);
            crew.tellAll(desk -> {
                sumOfOnes(desk.group);
                desk.tensor = desk.group.device().zeros(DType.INT32, 1);
                var _ = desk.group.device().wrapAddress(desk.tensor.address(), DType.INT32, new long[] {1}, () -> {});
            });
            crew.rank(0).tell(_ -> delayWarnings()).get();
            killDuringSum(crew, 1).forEach(Worker.Reply::get);

            var refused = crew.rank(0).expectFailure(desk -> desk.group.shrink());
            assertThat(crew.rank(2).ask(desk -> sumAmongSurvivors(desk.group)).get())
                    .isEqualTo(1);
            assertThat(refused.get().thrown()).hasMessageContainingAll("is lost", "engine", "CCL4J_DEVICE_RECOVERY=on");
        }
        assertThat(log().calls(ABORT)).extracting(CallLog.Call::device).containsExactly(2);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({
        "off, aclrtDeviceTaskAbort:fail, CCL4J_DEVICE_RECOVERY=off",
        "auto, aclrtDeviceTaskAbort:fail:code=207000, aclrtDeviceTaskAbort failed with code 207000",
        "auto, aclrtDeviceTaskAbort:stall, its abort is still stuck"
    })
    void aDeviceThatIsNotAbortedIsLost(String setting, String fault, String reason) {
        Ccl4j launcher = launcher(STUCK, fault).set("CCL4J_DEVICE_RECOVERY", setting);
        try (var crew = Crew.joined(launcher, 2, Duration.ofSeconds(20))) {
            crew.tellAll(desk -> sumOfOnes(desk.group));
            killDuringSum(crew, 1).forEach(Worker.Reply::get);

            Worker survivor = crew.rank(0);
            assertThat(survivor.expectFailure(desk -> desk.group.shrink()).get().thrown())
                    .hasMessageContainingAll("is lost", reason);
            assertThat(survivor.ask(desk -> desk.group.device().isLost()).get()).isTrue();
        }
    }

    /** The abort of either device suspends the communicators of both, and a failed cast stops a device too. */
    @Test
    void ranksOfOneProcessGoOnAfterFailedTasks() {
        String faults = "HcclAllReduce:fail-task:device=0:call=1,aclnnInplaceCopy:fail-task:device=1:call=1";
        try (var worker = new Worker(launcher(faults))) {
            worker.tell(_ -> LocalRanks.run(2, DeviceRecoveryTest::failTwice)).get();
            worker.finish();
        }
        assertThat(log().calls(ABORT)).extracting(CallLog.Call::device).contains(0, 1);
    }

    private static void failTwice(ProcessGroup world) {
        if (world.rank() == 1) {
            Tensor matrix = world.device().zeros(DType.FLOAT32, 2, 2);
            assertThatThrownBy(() -> matrix.toFormat(Format.FRACTAL_NZ)).isInstanceOf(NativeCallException.class);
        }
        world.barrier();
        ProcessGroup group = world.newGroup(Map.of("CCL4J_TIMEOUT", "30"));
        assertThatThrownBy(() -> sumOfOnes(group)).isInstanceOf(CclException.class);
        try (ProcessGroup again = group.shrink()) {
            Turn.tour(0).forEach(turn -> turn.take(again));
        }
        assertThat(world.failure()).as("a group without a communicator").isEmpty();
    }

    @Test
    void aBadSettingIsRefusedOnEveryBackend() {
        assertThatThrownBy(() -> ProcessGroup.builder()
                        .backend("cpu")
                        .size(1)
                        .option("CCL4J_DEVICE_RECOVERY", "always")
                        .init())
                .hasMessage("CCL4J_DEVICE_RECOVERY must be auto, on or off, but is \"always\"");
    }
}
