package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.NativeCallException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.format.Format;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Which communicators reach the vendor, and what they reserve. */
@Tag("slow")
@ParameterizedClass
@EnumSource(names = {"CANN_9", "CANN_8_2"})
@Execution(CONCURRENT)
class BufferSizeTest {
    private static final String P2P = "P2P_HCCL_BUFFSIZE";
    private static final long MIB = 1 << 20;

    @Parameter
    Setup setup;

    @TempDir
    Path folder;

    private Ccl4j ranks() {
        return new Ccl4j(folder).on(setup).set("CCL4J_EMULATOR_LOG", folder.resolve("calls"));
    }

    private List<String> communicators() {
        return VendorCalls.communicators(CallLog.read(folder.resolve("calls")));
    }

    private static void exchange(ProcessGroup group) {
        Tensor tensor = group.device().tensor(new float[] {group.rank(), 5});
        if (group.rank() == 1) group.send(tensor, 0);
        if (group.rank() == 0) group.recv(tensor, 1);
        if (group.rank() < 2) assertThat(tensor.toFloatArray()).containsExactly(1, 5);
    }

    /** Nobody closes anything. */
    static final class OnlyTwoTalk {
        public static void main(String[] arguments) throws InterruptedException {
            ProcessGroup world = ProcessGroup.init();
            if (world.rank() < 2) Thread.sleep(700); // the others have exited by then
            exchange(world);
        }
    }

    @ParameterizedTest
    @CsvSource({"20, 2 ranks with 20 MiB", "7, 2 ranks with 7 MiB", "0, 4 ranks with 200 MiB"})
    void twoOfFourRanksTalkWhileTheOthersExit(String size, String communicator) {
        ranks().set(P2P, size).run(4, OnlyTwoTalk.class).succeeded();
        assertThat(communicators()).containsExactly(communicator);
    }

    static final class Spellings {
        public static void main(String[] arguments) {
            for (String bad : List.of("-1", "abc", "0.5", "20GB", "99999999999")) {
                assertThatIllegalArgumentException()
                        .isThrownBy(ProcessGroup.builder().option(P2P, bad)::init)
                        .withMessageContainingAll(P2P, '"' + bad + '"');
            }
            try (ProcessGroup world = ProcessGroup.init()) {
                exchange(world);
                for (String size : List.of(" 20 ", "20MB", "3 mb")) exchange(world.newGroup(Map.of(P2P, size)));
                exchange(world.newGroup(Map.of(P2P, "0")));
                exchange(world.newGroup(Map.of(P2P, "0", "HCCL_BUFFSIZE", "12")));
                for (List<String> sizes : List.of(List.of("20", "7"), List.of("20", "0"))) {
                    assertThatThrownBy(ProcessGroup.builder().option(P2P, sizes.get(world.rank()))::init)
                            .isInstanceOf(MismatchException.class)
                            .hasMessageContaining(P2P + ": rank 0 has 20; rank 1 has " + sizes.get(1));
                }
            }
        }
    }

    @Test
    void sizesAreReadAsPeopleWriteThemAndMustAgree() {
        ranks().set(P2P, " ").set("HCCL_BUFFSIZE", 64).run(2, Spellings.class).succeeded();
        assertThat(communicators())
                .containsExactlyElementsOf(List.of(20, 20, 20, 3, 64, 12).stream()
                        .map(size -> "2 ranks with " + size + " MiB")
                        .toList());
    }

    static final class ShortOfMemory {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                Tensor large = world.device().empty(DType.FLOAT32, Format.of(world.rank() == 1 ? 29 : 2), 4096, 4096);
                ProcessGroup group = world.newGroup();
                exchange(group);
                assertThatThrownBy(() -> {
                            if (world.rank() == 1) group.send(large, 0);
                            else group.recv(large, 1);
                        })
                        .hasMessageContaining("out of device memory");
                exchange(group.shrink());
            }
        }
    }

    @Test
    void aRankThatIsShortOfMemoryDoesNotStrandItsPeerInTheVendor() {
        ranks().set("CCL4J_EMULATOR_MEMORY_MIB", 140)
                .run(2, ShortOfMemory.class)
                .succeeded();
        assertThat(CallLog.read(folder.resolve("calls")).calls("HcclRecv")).hasSize(2);
    }

    @Test
    void aSizeThatHcclWouldChokeOnIsRefusedAtInit() {
        assertThat(ranks().set("HCCL_BUFFSIZE", "100MB")
                        .run(1, OnlyTwoTalk.class)
                        .output())
                .contains("IllegalArgumentException: HCCL_BUFFSIZE", "100MB");
    }

    static final class TwelveGroups {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                List<ProcessGroup> groups = new ArrayList<>();
                for (int i = 0; i < 12; i++) groups.add(world.newGroup(Map.of("HCCL_BUFFSIZE", i == 3 ? "1024" : "")));
                Tensor tensor = world.device().zeros(DType.FLOAT32, 4);
                groups.get(3).allReduce(tensor);
                groups.get(7).allReduce(tensor);
                exchange(groups.get(7));

                long pair = world.rank() < 2 ? 41 * MIB : 0;
                for (int i = 0; i < 12; i++) {
                    assertThat(groups.get(i).reservedBytes())
                            .isEqualTo(i == 3 ? 2049 * MIB : i == 7 ? 401 * MIB + pair : 0);
                }
                assertThat(groups.get(7).reservedBytes(world.rank() ^ 1)).isEqualTo(pair);

                ProcessGroup second = world.newGroup(Map.of("HCCL_BUFFSIZE", "1024"));
                assertThatThrownBy(() -> second.allReduce(tensor))
                        .hasMessageContainingAll("group world[0, 1, 2, 3]", "2049 MiB", "HCCL_BUFFSIZE=1024");
                second.close();
                groups.get(3).close();
                assertThat(groups.get(3).reservedBytes()).isZero();
                world.barrier();
                world.newGroup(Map.of("HCCL_BUFFSIZE", "1024")).allReduce(tensor);

                assertThatThrownBy(() -> world.device().empty(DType.INT8, 4096 * MIB))
                        .isInstanceOf(NativeCallException.class)
                        .hasMessageContaining("out of device memory");
            }
        }
    }

    @Test
    void groupsReserveMemoryOnlyWhenUsedAndGiveItBack() {
        ranks().set("CCL4J_EMULATOR_MEMORY_MIB", 4000)
                .run(4, TwelveGroups.class)
                .succeeded();
        assertThat(communicators())
                .containsExactly(
                        "4 ranks with 1024 MiB",
                        "4 ranks with 200 MiB",
                        "2 ranks with 20 MiB",
                        "4 ranks with 1024 MiB");
    }
}
