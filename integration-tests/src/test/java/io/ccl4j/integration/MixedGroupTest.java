package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.Batch;
import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which way the data of a mixed group takes, and what happens when one of its ranks dies. */
@Tag("slow")
@Execution(CONCURRENT)
class MixedGroupTest {
    private static final long GIB = 1 << 30;

    @TempDir
    private Path folder;

    private Ccl4j.Ended run(String backends, String command, String... arguments) {
        var words = new ArrayList<>(List.of("--emulate", "--backend", backends));
        words.addAll(List.of(arguments));
        return new Ccl4j(folder)
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .launch(command, backends.split(",", -1).length, words)
                .await();
    }

    private CallLog log() {
        return CallLog.read(folder.resolve("calls"));
    }

    private LongStream bytesOf(String function) {
        return log().calls(function).stream()
                .mapToLong(call -> Long.parseLong(call.arguments().get("bytes")));
    }

    static final class WithinAndAcross {
        public static void main(String[] args) {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor tensor = world.device().tensor(new int[] {world.rank() + 1})) {
                assertThat(IntStream.range(0, 3).mapToObj(world::backendOf)).containsExactly("hccl", "nccl", "hccl");
                assertThat(world.device())
                        .hasToString(List.of("npu:0", "cuda:0", "npu:1").get(world.rank()));
                if (world.rank() == 0) world.send(tensor, 2);
                if (world.rank() == 2) world.recv(tensor, 0);
                world.allReduce(tensor);
                assertThat(tensor.toIntArray()).containsExactly(4);
                assertThatThrownBy(() -> world.share(tensor, world.rank() == 1 ? 0 : 1))
                        .isInstanceOf(CclException.class)
                        .hasMessageContaining("only ranks of one backend");
                assertThatThrownBy(world::nativeHandle)
                        .isInstanceOf(UnsupportedOperationException.class)
                        .hasMessageContaining("make a subgroup");
                if (world.rank() == 1) return;
                world.share(tensor, 2 - world.rank());
                try (Tensor theirs = world.openShared(2 - world.rank())) {
                    assertThat(theirs.toIntArray()).containsExactly(4);
                }
                try (ProcessGroup npus = world.newGroup(0, 2)) {
                    npus.allReduce(tensor);
                    assertThat(npus.nativeHandle()).isNotZero();
                    assertThat(tensor.toIntArray()).containsExactly(8);
                }
            }
        }
    }

    @Test
    void ranksOfOneVendorUseThatVendor() {
        run("hccl,nccl,hccl", "run", WithinAndAcross.class.getName()).succeeded();

        assertThat(log().calls("HcclSend")).hasSize(1);
        assertThat(log().calls("HcclRecv")).hasSize(1);
        assertThat(log().calls("HcclReduce")).hasSize(2);
        assertThat(log().calls("HcclBroadcast")).hasSize(2);
        assertThat(log().calls("HcclAllReduce")).as("the calls of the subgroup").hasSize(2);
        assertThat(VendorCalls.functions(log())).noneMatch(name -> name.startsWith("ncclCommInit"));
    }

    static final class OneGibibyte {
        public static void main(String[] args) {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor tensor = world.device().empty(DType.INT8, GIB)) {
                List<Tensor> marks = LongStream.of(0, GIB / 2 - 1, GIB / 2, GIB - 1)
                        .mapToObj(index -> tensor.narrow(0, index, 1))
                        .toList();
                if (world.rank() == 0) {
                    IntStream.range(0, 4).forEach(i -> marks.get(i).fill(i + 1));
                    world.send(tensor, 1);
                } else {
                    world.recv(tensor, 0);
                }
                assertThat(marks).extracting(mark -> mark.toIntArray()[0]).containsExactly(1, 2, 3, 4);
                IO.println("host memory " + Device.cpu().cachedBytes());
            }
        }
    }

    @Test
    void aGibibyteCrossesThroughAFewPinnedChunks() {
        Ccl4j.Ended run = run("hccl,nccl", "run", OneGibibyte.class.getName()).succeeded();

        assertThat(bytesOf("aclrtMallocHost").sum()).isBetween(2L << 20, 8L << 20);
        assertThat(bytesOf("cuMemAllocHost_v2").sum()).isBetween(2L << 20, 8L << 20);
        assertThat(bytesOf("aclrtMemcpy").max().orElseThrow()).isEqualTo(2 << 20);
        assertThat(run.output().lines().filter(line -> line.contains("host memory")))
                .hasSize(2)
                .allMatch(line -> line.matches(".* \\d{1,6}"), "under a megabyte of ordinary host memory");
    }

    static final class ManyMessages {
        private static final int COUNT = 100;

        public static void main(String[] args) {
            try (ProcessGroup world = ProcessGroup.init()) {
                sendRows(world, 512, false);
                sendRows(world, 1024, true);
            }
        }

        private static void sendRows(ProcessGroup world, int bytes, boolean receivedInReverse) {
            try (Tensor rows = world.device().zeros(DType.INT8, COUNT, bytes)) {
                Batch batch = world.batch();
                for (int i = 0; i < COUNT; i++) {
                    int row = receivedInReverse ? COUNT - 1 - i : i;
                    if (world.rank() == 0) batch.send(rows.select(0, i).fill(i), 1, i);
                    else batch.recv(rows.select(0, row), 0, row);
                }
                batch.submit().await();
                assertThat(rows.select(1, bytes - 1).toIntArray())
                        .isEqualTo(IntStream.range(0, COUNT).toArray());
            }
        }
    }

    /** Four run at once, and a few more if a rank learns of their matches out of order. */
    @Test
    void theMessagesOfALongBatchTakeTurnsWithPinnedMemory() {
        run("hccl,nccl", "run", ManyMessages.class.getName()).succeeded();

        for (String allocate : List.of("aclrtMallocHost", "cuMemAllocHost_v2"))
            assertThat(bytesOf(allocate).filter(bytes -> bytes == 512).count()).isBetween(1L, 16L);
    }

    /** Confined memory, which the progress thread may not touch, on two cpu ranks beside an NPU. */
    static final class Confined {
        public static void main(String[] args) {
            try (ProcessGroup world = ProcessGroup.init();
                    Arena arena = Arena.ofConfined()) {
                Function<Integer, Tensor> make = count -> world.backend().equals("cpu")
                        ? Device.cpu().wrap(arena.allocate(4L * count, 4), DType.INT32, count)
                        : world.device().empty(DType.INT32, count);
                Tensor own = make.apply(3);
                Tensor all = make.apply(9);
                for (int round = 0; round < 50; round++) {
                    world.allToAll(all, make.apply(9).fill(world.rank()));
                    assertThat(all.toIntArray()).containsExactly(0, 0, 0, 1, 1, 1, 2, 2, 2);
                    world.allReduce(own.fill(world.rank() + round));
                    world.allGather(all, own);
                    assertThat(all.toIntArray()).containsOnly(3 + 3 * round);
                }
            }
        }
    }

    @Test
    void blockingCallsTakeConfinedMemory() {
        run("cpu,hccl,cpu", "run", Confined.class.getName()).succeeded();
    }

    static final class Survivors {
        public static void main(String[] args) {
            int victim = Integer.parseInt(args[0]);
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor tensor = world.device().zeros(DType.INT32, 1 << 16)) {
                world.allReduce(tensor);
                assertThatThrownBy(() -> {
                            for (int round = 0; round < 20; round++) {
                                var sum = world.async().allReduce(tensor);
                                if (world.rank() == victim && round == 3)
                                    Runtime.getRuntime().halt(0);
                                sum.await();
                            }
                        })
                        .isInstanceOfSatisfying(
                                PeerLostException.class,
                                e -> assertThat(e.ranks()).containsExactly(victim));
                try (ProcessGroup rest = world.shrink()) {
                    rest.allReduce(tensor.fill(world.rank()));
                    assertThat(tensor.toIntArray()).containsOnly(6 - victim);
                    IO.println("went on");
                }
            }
        }
    }

    /** Without rank 0 the rest is still mixed. */
    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void theSurvivorsOfADeathShrink(int victim) {
        String backends = victim == 0 ? "hccl,nccl,hccl,cpu" : "nccl,cpu,nccl,nccl";
        String output = run(backends, "run", Survivors.class.getName(), String.valueOf(victim))
                .succeeded()
                .output();

        assertThat(output.lines().filter(line -> line.endsWith("went on"))).hasSize(3);
    }

    static final class WithoutTheSetting {
        public static void main(String[] args) {
            assertThatThrownBy(() ->
                            ProcessGroup.builder().option("CCL4J_MIXED", "off").init())
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContainingAll("CCL4J_MIXED=on", "rank 0 has hccl", "rank 1 has cpu");
        }
    }

    @Test
    void withoutTheSettingItIsAnErrorThatNamesIt() {
        run("hccl,cpu", "run", WithoutTheSetting.class.getName()).succeeded();
    }

    @Test
    void benchAndDoctorNameTheRoutes() {
        String[] routes = {
            "among hccl ranks 0, 2: hccl", "between hccl ranks 0, 2 and cpu rank 1: host links, through pinned memory"
        };
        assertThat(run("hccl,cpu,hccl", "bench", "--max-bytes", "64")
                        .succeeded()
                        .output())
                .contains(routes);
        List<String> doctor = List.of("-jar", Ccl4j.JAR, "doctor", "--emulate", "--backend", "hccl,cpu,hccl");
        assertThat(new Ccl4j(folder).java(doctor).await().succeeded().output()).contains(routes);
    }
}
