package io.ccl4j.nccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.generated.cuda.nccl_h;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Makes every call that needs no GPU on NVIDIA's own library. The POM hides any GPU, and keeps NCCL on loopback. */
@Tag("slow")
class RealNcclTest {
    private static final int INVALID_ARGUMENT = 4;
    private static final int INVALID_USAGE = 5;

    @BeforeEach
    void load() {
        Path library = Path.of(System.getenv().getOrDefault("CCL4J_TEST_NCCL", "/usr"), "lib/libnccl.so.2");
        String advice = "install conda-forge's nccl, and name its prefix in CCL4J_TEST_NCCL";
        if (!"1".equals(System.getenv("CCL4J_TEST_REQUIRE_TOOLS"))) assumeTrue(Files.exists(library), advice);
        assertThat(library).as(advice).exists();
        assertThat(System.getenv()).containsEntry("NCCL_SOCKET_IFNAME", "lo");
        System.load(library.toAbsolutePath().toString());
    }

    @Test
    void itHasEveryFunctionThatWeDeclare() {
        List<String> functions = Arrays.stream(nccl_h.class.getDeclaredMethods())
                .map(Method::getName)
                .filter(name -> name.endsWith("$descriptor"))
                .map(name -> name.replace("$descriptor", ""))
                .toList();

        assertThat(functions)
                .contains("ncclAllReduce")
                .filteredOn(name ->
                        !name.equals("ncclCommMemStats") || Nccl.getVersion().reportsMemory())
                .allMatch(name -> SymbolLookup.loaderLookup().find(name).isPresent());
    }

    @Test
    void itsVersionIsRead() {
        assertThat(Nccl.getVersion().isAtLeast(2, 19)).isTrue();
        assertThat(Nccl.getVersion().toString()).matches("2\\.\\d\\d\\.\\d+");
    }

    @Test
    void eachIdIsNewAndNamesAListener() {
        byte[] id = Nccl.getUniqueId();

        assertThat(id).hasSize(128).containsSequence(127, 0, 0, 1).isNotEqualTo(Nccl.getUniqueId());
    }

    @Test
    void anEmptyGroupIsOverAtOnceAndAFailingOneStillEnds() {
        assertThat(Nccl.group(() -> {})).isTrue();
        assertThatThrownBy(() -> Nccl.group(() -> Nccl.send(0, 1, 0, 0, 0, 0))).hasMessageContaining("ncclSend");

        assertThat(nccl_h.ncclGroupEnd()).isEqualTo(INVALID_USAGE);
    }

    @Test
    void initWithoutAGpuSaysWhyAndLeavesNoGroupOpen() {
        byte[] id = Nccl.getUniqueId();
        try (Arena arena = Arena.ofConfined()) {
            assertThatThrownBy(() -> Nccl.commInitRankConfig(
                            arena.allocate(JAVA_LONG),
                            1,
                            id,
                            0,
                            new CommConfig(true, OptionalInt.empty(), "world").write(arena)))
                    .isInstanceOfSatisfying(
                            NativeCallException.class, e -> assertThat(e.code()).isEqualTo(1))
                    .hasMessageContainingAll("ncclCommInitRankConfig", "unhandled cuda error", "latest warning");
        }

        assertThat(nccl_h.ncclGroupEnd()).isEqualTo(INVALID_USAGE);
    }

    @Test
    void aCallWithoutACommunicatorIsRefusedUnderItsOwnName() {
        Map<String, ThrowingCallable> calls = Map.of(
                "ncclSend", () -> Nccl.send(0, 1, 0, 0, 0, 0),
                "ncclRecv", () -> Nccl.recv(0, 1, 0, 0, 0, 0),
                "ncclBroadcast", () -> Nccl.broadcast(0, 0, 1, 0, 0, 0, 0),
                "ncclAllReduce", () -> Nccl.allReduce(0, 0, 1, 0, 0, 0, 0),
                "ncclReduce", () -> Nccl.reduce(0, 0, 1, 0, 0, 0, 0, 0),
                "ncclAllGather", () -> Nccl.allGather(0, 0, 1, 0, 0, 0),
                "ncclReduceScatter", () -> Nccl.reduceScatter(0, 0, 1, 0, 0, 0, 0),
                "ncclCommGetAsyncError", () -> Nccl.commGetAsyncError(0, "another"),
                "ncclRedOpCreatePreMulSum", () -> Nccl.redOpCreatePreMulSum(2, 0, 0),
                "ncclRedOpDestroy", () -> Nccl.redOpDestroy(5, 0));

        calls.forEach((function, call) -> assertThatThrownBy(call)
                .isInstanceOfSatisfying(NativeCallException.class, e -> {
                    assertThat(e.function()).isEqualTo(function);
                    assertThat(e.code()).isEqualTo(INVALID_ARGUMENT);
                    assertThat(e.detail()).startsWith("invalid argument");
                }));
    }

    @Test
    void givingUpNoCommunicatorIsHarmless() {
        Nccl.commAbort(0);
        Nccl.commDestroy(0);

        assertThat(Nccl.commFinalize(0)).isTrue();
    }
}
