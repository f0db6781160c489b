package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the nccl backend asks of NCCL and the driver, as the emulator's log shows it. */
@Tag("slow")
@Execution(CONCURRENT)
class NcclBackendTest {
    private static final Duration LONG = Duration.ofMinutes(2);
    private static final long MIB = 1 << 20;
    private static final int ROUNDS = 3;

    @TempDir
    Path folder;

    private Ccl4j launcher() {
        return new Ccl4j(folder).on(Setup.CUDA).set("CCL4J_EMULATOR_LOG", folder.resolve("calls"));
    }

    private CallLog log() {
        return CallLog.read(folder.resolve("calls"));
    }

    private String run(Ccl4j launcher, Class<?> program) {
        String output = launcher.start(program).await().succeeded().output();
        assertThat(log().violations()).isEmpty();
        return output;
    }

    private List<CallLog.Call> callsWith(String argument) {
        return log().calls().stream()
                .filter(call -> call.arguments().containsKey(argument))
                .toList();
    }

    private interface Body {
        void run(ProcessGroup world) throws ReflectiveOperationException;
    }

    /** Runs two ranks as threads of this process. */
    private static void onTwoRanks(Body body) {
        try (Store store = Store.host(Worker.LOOPBACK, 0);
                var threads = Executors.newCachedThreadPool()) {
            IntStream.range(0, 2)
                    .mapToObj(rank -> CompletableFuture.runAsync(
                            () -> {
                                try (ProcessGroup world = ProcessGroup.builder()
                                        .store(store)
                                        .rank(rank)
                                        .size(2)
                                        .timeout(LONG)
                                        .init()) {
                                    body.run(world);
                                } catch (ReflectiveOperationException e) {
                                    throw new LinkageError(e.getMessage(), e);
                                }
                            },
                            threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private static void sendAndSum(ProcessGroup group) {
        try (Tensor value = group.device().tensor(new int[] {group.rank() + 3})) {
            if (group.rank() == 0) group.send(value, 1);
            else group.recv(value, 0);
            group.allReduce(value);
            assertThat(value.toIntArray()).containsExactly(6);
        }
    }

    static final class Repeats {
        public static void main(String[] arguments) {
            onTwoRanks(world -> IntStream.range(0, ROUNDS).forEach(_ -> sendAndSum(world)));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {21903, 22105, 22304, 23007})
    void eachReleaseWorksWithNoThreadForARepeatedCallAndUcxLeavesTheSignalsAlone(int version) {
        run(
                launcher().set("CCL4J_EMULATOR_NCCL_VERSION", version).set("CCL4J_EMULATOR_NCCL_PLUGIN", "ucx"),
                Repeats.class);

        assertThat(log().calls("ncclAllReduce")).hasSize(2 * ROUNDS);
        assertThat(callsWith("takesSignal")).isEmpty();
        assertThat(callsWith("startsThread"))
                .filteredOn(call -> !call.function().startsWith("ncclComm"))
                .as("each rank's first message and first sum, before 2.22")
                .hasSize(version < 22200 ? 4 : 0);
        assertThat(callsWith("inLaunchOrder")).hasSize(version < 22600 ? 0 : 4 * ROUNDS);
    }

    @Test
    void aNonBlockingCallIsPolledThoughItReportsSuccessAndAStolenSignalIsGivenBack() {
        Ccl4j launcher = launcher()
                .set("CCL4J_EMULATOR_NCCL_VERSION", 22304)
                .set("CCL4J_NCCL_BLOCKING", "off")
                .set("CCL4J_EMULATOR_NCCL_PLUGIN", "sigfpe");

        assertThat(run(launcher, Repeats.class))
                .containsOnlyOnce("took SIGFPE from the JVM")
                .contains("libjsig.so");
        assertThat(log().calls("ncclAllReduce"))
                .hasSize(2 * ROUNDS)
                .allMatch(call -> call.status() == 0 && call.arguments().containsKey("startsThread"));
    }

    static final class WithoutMessages {
        public static void main(String[] arguments) {
            onTwoRanks(world -> {
                int rank = world.rank();
                try (Tensor maxima = world.device()
                                .tensor(rank == 0 ? new float[] {Float.NaN, -0f, 1} : new float[] {5, 0f, 2});
                        Tensor whole = world.device().tensor(new int[] {1, 2, 3});
                        Tensor part = world.device().zeros(DType.INT32, rank + 1)) {
                    world.allReduce(maxima, ReduceOp.MAX);
                    assertThat(maxima.toFloatArray()).containsExactly(Float.NaN, 0f, 2);

                    List<Tensor> parts = List.of(whole.narrow(0, 0, 1), whole.narrow(0, 1, 2));
                    world.reduceScatter(part, parts, ReduceOp.SUM);
                    world.allGather(parts, part);
                    assertThat(whole.toIntArray()).containsExactly(2, 4, 6);
                }
                try (Tensor large = world.device().zeros(DType.INT64, MIB)) {
                    world.reduce(large, 0, ReduceOp.SUM);
                }
                assertThat(world.device().cachedBytes()).as("no second buffer").isLessThan(9 * MIB);
                assertThat(world.reservedBytes()).isEqualTo(32 * MIB);
            });
        }
    }

    /** A first message between two GPUs would take 384 MiB on each. */
    @Test
    void aSmallMaximumAndUnevenCollectivesConnectNoPairsAndTakeOneLaunchEach() {
        run(launcher().set("CCL4J_CHECKS", "off"), WithoutMessages.class);

        assertThat(log().calls("ncclSend")).isEmpty();
        assertThat(log().calls("ncclGroupEnd")).hasSize(4);
        assertThat(callsWith("inLaunchOrder"))
                .as("without checks, ranks may differ in their order")
                .isEmpty();
    }

    /** Too large to be gathered, but for the last of its chunks. */
    static final class LargeMinimum {
        public static void main(String[] arguments) {
            int count = (4 << 20) + 6;
            onTwoRanks(world -> {
                float[] own = new float[count];
                float[] least = new float[count];
                for (int i = 0; i < count; i++) {
                    own[i] = i % 2 == world.rank() ? i : count;
                    least[i] = i;
                }
                try (Tensor values = world.device().tensor(own);
                        Tensor part = world.device().zeros(DType.FLOAT32, count / 4);
                        Tensor rooted = values.copy()) {
                    world.reduceScatter(part, values.narrow(0, 0, 2 * part.numel()), ReduceOp.MIN);
                    world.reduce(rooted, 1, ReduceOp.MIN);
                    world.allReduce(values, ReduceOp.MIN);

                    int start = world.rank() * (count / 4);
                    assertThat(Arrays.mismatch(
                                    part.toFloatArray(), Arrays.copyOfRange(least, start, start + count / 4)))
                            .isEqualTo(-1);
                    assertThat(Arrays.mismatch(rooted.toFloatArray(), world.rank() == 1 ? least : own))
                            .isEqualTo(-1);
                    assertThat(Arrays.mismatch(values.toFloatArray(), least)).isEqualTo(-1);
                }
            });
        }
    }

    @Test
    void aLargeMinimumIsSharedOutAmongTheRanks() {
        run(launcher(), LargeMinimum.class);

        assertThat(log().calls("ncclSend")).isNotEmpty();
    }

    static final class WithOptions {
        public static void main(String[] arguments) {
            onTwoRanks(world -> {
                try (ProcessGroup group = world.newGroup(Map.of(
                                "CCL4J_NCCL_COMM_NAME",
                                "experts",
                                "CCL4J_NCCL_HIGH_PRIORITY",
                                "on",
                                "CCL4J_NCCL_PAIR_MAX_CTAS",
                                "4"));
                        ProcessGroup child = group.newGroup();
                        Tensor value = group.device().tensor(new float[] {group.rank() == 0 ? Float.NaN : 2})) {
                    sendAndSum(group);
                    assertThat(group.reservedBytes(1 - group.rank()))
                            .isEqualTo((32 + 4 * (group.rank() == 0 ? 2 : 10)) * MIB);
                    group.allReduce(value, ReduceOp.MAX);
                    assertThat(value.toFloatArray()).as("NCCL's own maximum").containsExactly(2);

                    assertThat(group.communicatorName()).isEqualTo("experts");
                    assertThat(child.communicatorName()).startsWith("ccl4j-");
                    var engine = new Engine(group);
                    long stream = engine.createStream();
                    engine.sumWithNccl(value.address(), group.nativeHandle(), stream);
                    engine.synchronize(stream);
                    assertThat(value.toFloatArray()).containsExactly(4);
                }
                Map<String, String> ownLimit = Map.of("CCL4J_NCCL_PAIR_MAX_CTAS", String.valueOf(4 + world.rank()));
                assertThatThrownBy(() -> world.newGroup(ownLimit))
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining("CCL4J_NCCL_PAIR_MAX_CTAS");
            });
        }
    }

    @Test
    void optionsReachNcclAndAnEngineCanUseTheCommunicator() {
        run(launcher().set("CCL4J_NCCL_MINMAX", "nccl"), WithOptions.class);

        assertThat(callsWith("name"))
                .filteredOn(call -> call.arguments().get("name").equals("experts"))
                .hasSize(2);
        assertThat(log().calls("cuStreamCreateWithPriority"))
                .hasSize(6)
                .allMatch(call -> call.arguments().get("priority").equals("-5"));
    }

    static final class BesideACapture {
        public static void main(String[] arguments) {
            onTwoRanks(world -> {
                var engine = new Engine(world);
                long stream = engine.createStream();
                engine.beginCapture(stream);
                try (ProcessGroup group = world.newGroup();
                        Tensor value = world.device().tensor(new int[] {1})) {
                    sendAndSum(group);
                    assertThatThrownBy(() -> group.asyncAfter(stream).allReduce(value))
                            .hasMessageContaining("captur");
                    // Work that has already ended would have nothing to add to the stream.
                    long held = engine.createStream();
                    Semaphore gate = engine.hold(held);
                    Work sum = group.asyncAfter(held).allReduce(value);
                    assertThatThrownBy(() -> sum.awaitOn(stream)).hasMessageContaining("captur");
                    gate.release();
                    sum.await();
                    assertThat(value.toIntArray()).containsExactly(2);
                }
                world.device().emptyCache();
                engine.endCapture(stream);
            });
        }
    }

    @Test
    void anEnginesCaptureSurvivesOurCallsAndItsStreamIsRefused() {
        run(launcher(), BesideACapture.class);

        assertThat(log().calls("cuStreamEndCapture")).hasSize(2).allMatch(call -> call.status() == 0);
    }

    static final class ClosesFarApart {
        public static void main(String[] arguments) {
            var firstHasClosed = new CompletableFuture<Void>();
            onTwoRanks(world -> {
                try (Tensor value = world.device().tensor(new int[] {1})) {
                    world.allReduce(value);
                }
                if (world.rank() == 1) firstHasClosed.join();
                world.close();
                firstHasClosed.complete(null);
            });
        }
    }

    /** From 2.31 on a finalize waits for the other ranks, and an abort would drop what is still to be sent. */
    @Test
    void aRankThatClosesFirstStaysForTheOthersAndAbortsNothing() {
        run(launcher().set("CCL4J_EMULATOR_NCCL_VERSION", 23100), ClosesFarApart.class);

        assertThat(log().calls("ncclCommAbort")).isEmpty();
        assertThat(log().calls("ncclCommDestroy")).hasSize(2);
    }

    @Test
    void twoProcessesOnOneGpuAreToldSoAtInitHoweverTheyNumberIt() {
        Ccl4j launcher = launcher();
        try (var crew = new Crew(launcher.set("CUDA_VISIBLE_DEVICES", "3,2"), 1);
                var other = new Worker(launcher.set("CUDA_VISIBLE_DEVICES", "2,3"))) {
            int port = Crew.freePort();
            var failures = List.of(crew.rank(0).expectFailure(init(0, port)), other.expectFailure(init(1, port)));

            for (var failure : failures) {
                assertThat(failure.get().thrown())
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContainingAll("ranks 0 and 1", "same device");
            }
        }
    }

    private static Worker.Chore init(int rank, int port) {
        return _ -> ProcessGroup.builder()
                .rank(rank)
                .size(2)
                .master(Worker.LOOPBACK, port)
                .option("LOCAL_RANK", rank)
                .timeout(LONG)
                .init();
    }
}
