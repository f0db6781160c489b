package io.ccl4j.integration;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** What CANN asks of its callers beyond a small job on one host. Each program runs its ranks as threads. */
@Tag("slow")
@Execution(CONCURRENT)
class AscendRulesTest {
    @TempDir
    Path folder;

    private Ccl4j on(Setup setup) {
        return new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .set("CCL4J_EMULATOR_DELAY_US", 0);
    }

    private CallLog run(Ccl4j ccl4j, Class<?> program) {
        ccl4j.start(program).await().succeeded();
        CallLog log = CallLog.read(folder.resolve("calls"));
        assertThat(log.violations()).isEmpty();
        return log;
    }

    private static void sumRanks(ProcessGroup group) {
        Tensor tensor = group.device().tensor(new int[] {group.rank()});
        group.allReduce(tensor);
        assertThat(tensor.toIntArray()).containsExactly(group.size() * (group.size() - 1) / 2);
    }

    /** Rank r's values are 100 r, 100 r + 1 and so on. */
    private static Tensor numbers(ProcessGroup group, int count) {
        return group.device()
                .tensor(IntStream.range(0, count)
                        .map(i -> 100 * group.rank() + i)
                        .toArray());
    }

    static final class OnTwoHosts {
        public static void main(String[] arguments) {
            LocalRanks.run(4, world -> {
                evenAndUnevenCalls(world);
                aHeldProducerBlocksNoCaller(world);
            });
        }

        private static void evenAndUnevenCalls(ProcessGroup world) {
            int rank = world.rank();
            Tensor four = world.device().zeros(INT32, 4);
            world.allToAll(four, numbers(world, 4));
            assertThat(four.toIntArray()).containsExactly(rank, 100 + rank, 200 + rank, 300 + rank);
            world.scatter(four.narrow(0, 0, 1), numbers(world, 4), 2);
            assertThat(four.toIntArray()[0]).isEqualTo(200 + rank);

            // The splits of ranks 0 and 1 are even, but those of the others are not.
            long[] splits = {1, 1, rank == 3 ? 2 : 1, rank == 2 ? 2 : 1};
            Tensor received = world.device().zeros(INT32, rank < 2 ? 4 : 5);
            world.allToAll(received, numbers(world, rank < 2 ? 4 : 5), splits, splits);
            if (rank == 2) assertThat(received.toIntArray()).containsExactly(2, 102, 202, 302, 303);

            List<Tensor> parts = IntStream.range(0, 4)
                    .mapToObj(peer -> world.device().zeros(INT32, peer + 1))
                    .toList();
            world.allGather(parts, numbers(world, rank + 1));
            assertThat(parts.get(2).toIntArray()).containsExactly(200, 201, 202);
            Tensor sum = world.device().zeros(INT32, rank + 1);
            world.reduceScatter(sum, parts);
            assertThat(sum.toIntArray()[rank]).isEqualTo(4 * 101 * rank);
        }

        /** Between hosts HcclAlltoAllV waits for its stream. */
        private static void aHeldProducerBlocksNoCaller(ProcessGroup world) throws Exception {
            var engine = new Engine(world);
            long stream = engine.createStream();
            Tensor one = numbers(world, 1);
            Tensor all = world.device().zeros(INT32, 4);
            world.gather(all, one, 0);
            Semaphore producer = engine.hold(stream);
            Work gather = world.asyncAfter(stream).gather(all, one, 0);
            assertThatThrownBy(() -> gather.await(Duration.ofMillis(700))).isInstanceOf(CclTimeoutException.class);
            producer.release();
            gather.await();
            if (world.rank() == 0) assertThat(all.toIntArray()).containsExactly(0, 100, 200, 300);
        }
    }

    @Test
    void severalHostsGetTheRightCallsPortsAndTimeoutsAndNoWaitExpires() {
        Ccl4j ccl4j = on(Setup.CANN_9)
                .set("CCL4J_EMULATOR_DEVICES_PER_HOST", 2)
                .set("CCL4J_EMULATOR_BUSY_PORTS", "60000-60031")
                .set("CCL4J_TIMEOUT", 3000);
        CallLog log = run(ccl4j, OnTwoHosts.class);
        for (String function : List.of("HcclAlltoAll", "HcclScatter", "HcclAllGatherV", "HcclReduceScatterV")) {
            assertThat(log.calls(function)).as(function).hasSize(4);
        }
        assertThat(log.calls("HcclGetRootInfo").getFirst().arguments()).containsEntry("connectTimeout", "3020");
        assertThat(log.calls("HcclCommInitRootInfoConfig").getFirst().arguments())
                .containsEntry("hosts", "2")
                .containsEntry("executionTimeout", "3120");
        assertThat(log.calls("aclrtSynchronizeStreamWithTimeout")).allMatch(call -> call.status() == 0);
    }

    /** Faults hold two calls for ever. A caller that entered one of them would stay there, and never reach the exit. */
    static final class CallsThatBlock {
        private static final int DEPTH = 80;

        public static void main(String[] arguments) {
            var allAreBack = new CyclicBarrier(4, () -> System.exit(0));
            LocalRanks.run(4, world -> {
                ProcessGroup pair = world.split(world.rank() / 2, 0);
                Work held = world.rank() < 2 ? queueDeeply(pair) : changeAlgorithm(pair);
                Duration moment = Duration.ofMillis(300);
                do {
                    assertThatThrownBy(() -> held.await(moment)).isInstanceOf(CclTimeoutException.class);
                } while (CallLog.read(Path.of("calls")).injections().size() < 2);
                allAreBack.await();
            });
        }

        /** The last call blocks as it would on a full stream. */
        private static Work queueDeeply(ProcessGroup pair) throws Exception {
            var engine = new Engine(pair);
            long stream = engine.createStream();
            Tensor tensor = numbers(pair, 1);
            pair.broadcast(tensor, 1);
            var _ = engine.hold(stream);
            Work last = pair.asyncAfter(stream).broadcast(tensor, 1);
            for (int call = 2; call < DEPTH; call++) last = pair.async().broadcast(tensor, 1);
            return last;
        }

        /** The two sizes lie within one power of two, but the second needs new links. */
        private static Work changeAlgorithm(ProcessGroup pair) {
            pair.allReduce(numbers(pair, 40_000));
            return pair.async().allReduce(numbers(pair, 60_000));
        }
    }

    @Test
    void neitherADeepQueueNorANewAlgorithmBlocksACaller() {
        String faults =
                "HcclAllReduce:stall-link:device=2:call=2,HcclBroadcast:stall:device=0:call=" + CallsThatBlock.DEPTH;

        run(on(Setup.CANN_9).set("CCL4J_EMULATOR_FAULTS", faults), CallsThatBlock.class);
    }

    static final class Options {
        public static void main(String[] arguments) {
            LocalRanks.run(2, builder -> builder.option("HCCL_COMM_NAME", "all").option("HCCL_SDMA_QOS", 5), world -> {
                namesAndHandles(world);
                assertThatThrownBy(() -> world.newGroup(Map.of("HCCL_DETERMINISTIC", String.valueOf(world.rank()))))
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining("HCCL_DETERMINISTIC");
                vectorCoresTakeTurns(world);

                aCaptureIsRefused(world);
            });
            oneThreadServesTwoDevices();
        }

        private static void namesAndHandles(ProcessGroup world) {
            assertThat(world.communicatorName()).isEqualTo("all");
            assertThat(world.nativeHandle()).isNotZero();
            sumRanks(world);
            for (ProcessGroup unnamed : List.of(world.newGroup(), world.split(0, 0), world.newGroup(world.rank()))) {
                Work first = unnamed.async().allReduce(numbers(world, 1));
                // Once a collective is under way, one rank may ask alone.
                if (world.rank() == 0) assertThat(unnamed.communicatorName()).startsWith("emulator_");
                first.await();
                assertThat(unnamed.nativeHandle()).isNotEqualTo(world.nativeHandle());
            }
            ProcessGroup twin = world.newGroup(Map.of("HCCL_COMM_NAME", "all"));
            assertThatThrownBy(twin::nativeHandle).hasMessageContaining("already has HCCL_COMM_NAME=all");
        }

        private static void vectorCoresTakeTurns(ProcessGroup world) throws Exception {
            Map<String, String> options = Map.of("HCCL_OP_EXPANSION_MODE", "AIV");
            List<ProcessGroup> groups = List.of(world.newGroup(options), world.newGroup(options));
            groups.forEach(AscendRulesTest::sumRanks);
            var engine = new Engine(world);
            long stream = engine.createStream();
            List<Tensor> tensors = List.of(numbers(world, 1), numbers(world, 1));
            Semaphore producer = engine.hold(stream);
            Work first = groups.get(0).asyncAfter(stream).allReduce(tensors.get(0));
            first.awaitOn(stream);
            Work second = groups.get(1).async().allReduce(tensors.get(1));
            second.awaitOn(stream);
            producer.release();
            List.of(first, second).forEach(Work::await);
            assertThat(tensors).allMatch(tensor -> tensor.toIntArray()[0] == 100);
        }

        private static void aCaptureIsRefused(ProcessGroup world) {
            var engine = new Engine(world);
            long stream = engine.createStream();
            engine.beginCapture(stream);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> world.asyncAfter(stream).allReduce(numbers(world, 1)))
                    .withMessageContaining("is capturing a graph");
            sumRanks(world);
        }

        private static void oneThreadServesTwoDevices() {
            try (ExecutorService shared = Executors.newSingleThreadExecutor()) {
                LocalRanks.run(2, world -> {
                    sumRanks(world);
                    for (int turn = 0; turn < 2; turn++) {
                        if (turn == world.rank())
                            shared.submit(() -> sumRanks(world)).get();
                        else sumRanks(world);
                    }
                });
            }
        }
    }

    @Test
    void optionsReachHcclAndAnEngineCanShareTheDevice() {
        assertThat(run(on(Setup.CANN_9), Options.class)
                        .calls("HcclCommInitRootInfoConfig")
                        .getFirst()
                        .arguments())
                .containsAllEntriesOf(Map.of("name", "all", "qos", "5", "configVersion", "10"));
    }

    static final class OnAnOldRelease {
        public static void main(String[] arguments) {
            for (String backend : List.of("cpu", "fake", "hccl")) {
                assertThatIllegalArgumentException()
                        .isThrownBy(
                                ProcessGroup.builder().backend(backend).size(1).option("HCCL_RDMA_SL", 8)::init)
                        .withMessageContaining("HCCL_RDMA_SL must be");
            }
            try (ProcessGroup cpu = ProcessGroup.builder()
                    .backend("cpu")
                    .size(1)
                    .option("HCCL_RDMA_SL", 7)
                    .init()) {
                assertThatThrownBy(cpu::nativeHandle).isInstanceOf(UnsupportedOperationException.class);
            }
            LocalRanks.run(2, world -> {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> world.newGroup(Map.of("HCCL_ALGO", "level0:NA;level1:ring")))
                        .withMessageContainingAll("HCCL_ALGO", "CANN 8.5");
                List<Tensor> sent = world.rank() == 0
                        ? List.of(numbers(world, 1), numbers(world, 2), numbers(world, 3))
                        : List.of(numbers(world, 2));
                List<Tensor> received = world.exchangeTensors(sent, 1 - world.rank());
                assertThat(received.getLast().toIntArray())
                        .isEqualTo(world.rank() == 0 ? new int[] {100, 101} : new int[] {0, 1, 2});
                // The root of this group is on device 1, whose port is taken.
                ProcessGroup reversed = world.newGroup(1, 0);
                assertThatThrownBy(() -> sumRanks(reversed)).hasMessageContainingAll("a port is taken", "plog");
            });
        }
    }

    @Test
    void anOldReleaseGetsBatchesInRoundsAndNamesWhatItLacks() {
        Ccl4j ccl4j = on(Setup.CANN_8_2).set("HCCL_IF_BASE_PORT", 50000).set("CCL4J_EMULATOR_BUSY_PORTS", 50001);
        assertThat(run(ccl4j, OnAnOldRelease.class).calls("HcclBatchSendRecv")).hasSize(6);
    }

    static final class NullCheckAfterInit {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.builder().size(1).init()) {
                int[] nothing = world.size() == 1 ? null : new int[1];
                assertThatThrownBy(() -> nothing[0]++).isInstanceOf(NullPointerException.class);
            }
        }
    }

    /** The interpreter raises SIGSEGV for a null check too, but for nothing else, so no other signal comes in between. */
    @Test
    void theJvmKeepsItsSignalsIfCannTakesThemAtInit() {
        run(
                on(Setup.CANN_8_2).set("CCL4J_EMULATOR_LATE_SIGNALS", 1).jvm("-Xint", "-XX:+UseSerialGC"),
                NullCheckAfterInit.class);
    }

    static final class On910A {
        public static void main(String[] arguments) {
            LocalRanks.run(8, world -> {
                int rank = world.rank();
                Tensor tensor = numbers(world, 1);
                if (rank == 3) world.send(tensor, 4);
                if (rank == 4) world.recv(tensor, 3);
                if (rank == 4) assertThat(tensor.toIntArray()).containsExactly(300);
                if (rank < 3)
                    assertThatThrownBy(() -> sumRanks(world.newGroup(0, 1, 2))).hasMessageContaining("1, 2, 4 or 8");
                else if (rank < 5)
                    assertThatThrownBy(() -> sumRanks(world.newGroup(3, 4))).hasMessageContaining("NPUs [3, 4]");
                else if (rank > 5) sumRanks(world.newGroup(6, 7));

                // The wrapped tensor ends in the middle of a block of 32 bytes, whose rest is not its own.
                Tensor whole = world.device().tensor(new float[] {9, 9, 9, 9, 9, 9, 9, 9});
                Tensor front = world.device().wrapAddress(whole.address(), FLOAT32, new long[] {2, 3}, () -> {});
                front.copyFrom(world.device()
                        .tensor(new float[] {1, 2, 3, 4, 5, 6}, 3, 2)
                        .transpose(0, 1));
                assertThat(whole.toFloatArray()).containsExactly(1, 3, 5, 2, 4, 6, 9, 9);
            });
        }
    }

    @Test
    void a910ARefusesWhatItCannotConnectAndSpoilsNoNeighbour() {
        run(on(Setup.CANN_9).set("CCL4J_EMULATOR_PROFILE", "cann-9-910a"), On910A.class);
    }

    static final class OnFive310P {
        /** Above the window in which an all-to-all is gathered. */
        private static final int COUNT = 100_003;

        public static void main(String[] arguments) {
            LocalRanks.run(5, world -> {
                int rank = world.rank();
                Tensor received = world.device().zeros(INT32, 5 * COUNT);
                world.allToAll(received, numbers(world, 5 * COUNT));
                assertThat(received.toIntArray())
                        .isEqualTo(IntStream.range(0, 5 * COUNT)
                                .map(i -> 100 * (i / COUNT) + rank * COUNT + i % COUNT)
                                .toArray());
                Tensor tensor = numbers(world, 3);
                world.broadcast(tensor, 4);
                world.reduce(tensor, 1);
                if (rank == 1) world.send(tensor, 0);
                if (rank == 0) world.recv(tensor, 1);
                assertThat(tensor.toIntArray())
                        .isEqualTo(rank < 2 ? new int[] {2000, 2005, 2010} : new int[] {400, 401, 402});
            });
        }
    }

    @Test
    void a310PBuildsWhatItLacks() {
        run(on(Setup.CANN_9).set("CCL4J_EMULATOR_PROFILE", "cann-9-310p"), OnFive310P.class);
    }
}
