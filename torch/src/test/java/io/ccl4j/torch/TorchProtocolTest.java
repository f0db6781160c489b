package io.ccl4j.torch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Codec;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What needs no Python: the keys, the refusals, and ranks that never come. */
@Timeout(120)
class TorchProtocolTest {
    private final Store store = Store.host("127.0.0.1", 0);

    @AfterEach
    void closeStore() {
        store.close();
    }

    private ProcessGroup.Builder builder(int rank) {
        return ProcessGroup.builder()
                .backend("cpu")
                .rank(rank)
                .size(2)
                .master("127.0.0.1", store.port())
                .option("CCL4J_EXTERNAL_STORE", "on")
                .option("CCL4J_PROTOCOL", "torch");
    }

    private void onBothRanks(Consumer<ProcessGroup> body) {
        IntStream.range(0, 2)
                .mapToObj(rank -> CompletableFuture.runAsync(
                        () -> {
                            try (ProcessGroup world = builder(rank).init()) {
                                body.accept(world);
                                world.barrier();
                            }
                        },
                        Thread.ofPlatform()::start))
                .toList()
                .forEach(CompletableFuture::join);
    }

    @Test
    void whatPythonCannotDoIsRefusedByNameAndLeavesTheGroupUsable() {
        onBothRanks(world -> {
            int peer = 1 - world.rank();
            Tensor tensor = world.device().tensor(new int[] {1, 2});
            var objects = world.objects(Codec.<byte[]>of(bytes -> bytes, bytes -> bytes));
            assertThatThrownBy(() -> world.grow(store, 1)).hasMessageStartingWith("grow is not supported");
            Map<String, Runnable> calls = Map.of(
                    "allGather of objects", () -> objects.allGather(new byte[1]),
                    "send of an object", () -> objects.send(new byte[1], peer),
                    "recv of an object", () -> objects.recv(peer),
                    "sendTensors", () -> world.sendTensors(List.of(tensor), peer),
                    "recvTensors", () -> world.recvTensors(peer),
                    "exchangeTensors", () -> world.exchangeTensors(List.of(tensor), peer),
                    "share", () -> world.share(tensor, peer),
                    "openShared", () -> world.openShared(peer),
                    "split", () -> world.split(0, 0),
                    "shrink", world::shrink);
            calls.forEach((name, call) -> assertThatThrownBy(call::run)
                    .isExactlyInstanceOf(CclException.class)
                    .hasMessageContainingAll(name, "CCL4J_PROTOCOL=torch"));

            Tensor shorts = world.device().tensor(new short[] {1});
            List<Tensor> uneven =
                    List.of(world.device().zeros(DType.INT32, 1), world.device().zeros(DType.INT32, 2));
            Map<String, Runnable> arguments = Map.of(
                    "cannot reduce INT16", () -> world.allReduce(shorts),
                    "no AVG of INT32", () -> world.allReduce(tensor, ReduceOp.AVG),
                    "no PREMUL_SUM", () -> world.async().reduce(tensor, 0, ReduceOp.premulSum(2)),
                    "differ in size", () -> world.allGather(uneven, uneven.get(world.rank())),
                    "ascending order", () -> world.newGroup(1, 0));
            arguments.forEach((words, call) -> assertThatThrownBy(call::run)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining(words));

            world.allReduce(tensor);
            assertThat(tensor.toIntArray()).containsExactly(2, 4);
        });
    }

    @Test
    void groupsAreNumberedOnFromTheLatestNameThatWasGiven() {
        onBothRanks(world -> {
            world.newGroup().newGroup();
            world.newGroup(Map.of("CCL4J_GROUP_NAME", "7")).newGroup();
            world.newGroup(Map.of("CCL4J_GROUP_NAME", "c0ffee"));
            assertThatThrownBy(world::newGroup).hasMessageContaining("set CCL4J_GROUP_NAME");
            assertThatThrownBy(() -> world.newGroup(Map.of("CCL4J_GROUP_NAME", "7")))
                    .hasMessageContaining("has had a group with PyTorch's name \"7\"");
        });
        assertThat(store.check("default_pg/0//cpu//0/0", "default_pg/0//cpu//0/1"))
                .isTrue();
        assertThat(List.of("1", "2", "7", "8", "c0ffee"))
                .allMatch(name -> store.check("default_pg/0//" + name + "//cpu//0/1"));
    }

    @ParameterizedTest
    @CsvSource({
        "CCL4J_SECRET, hush, CCL4J_SECRET is not supported with CCL4J_PROTOCOL=torch",
        "CCL4J_CHECKS, shapes, CCL4J_CHECKS=shapes is not supported with CCL4J_PROTOCOL=torch",
        "CCL4J_MIXED, on, CCL4J_MIXED is not supported with CCL4J_PROTOCOL=torch",
        "CCL4J_PROTOCOL, vllm, 'CCL4J_PROTOCOL=vllm takes the nccl or hccl backend, but not cpu'",
        "CCL4J_PROTOCOL, gloo, 'CCL4J_PROTOCOL must be ccl4j, torch or vllm'"
    })
    void aSettingThatCannotBeHonouredIsRefusedBeforeAnyKeyIsSet(String name, String value, String message) {
        assertThatThrownBy(builder(0).option(name, value)::init)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith(message);
        assertThat(store.size()).isZero();
    }

    @ParameterizedTest
    @CsvSource({
        "cpu, TORCH_DISTRIBUTED_DEBUG, DETAIL",
        "nccl, TORCH_DISTRIBUTED_USE_TORCHCOMMS, 1",
        "cpu, GLOO_SOCKET_IFNAME, 'eth0,eth1'",
        "cpu, GLOO_DEVICE_TRANSPORT, TCP_TLS",
        "hccl, CCL4J_TORCH_NPU_BATCH, grouped",
        "hccl, TORCH_NPU_USE_COMPATIBLE_IMPL, 1",
        "hccl, RANK_TABLE_FILE, ranks.json",
        "hccl, ROOTINFO_SUBCOMM_ENABLE, 1"
    })
    void aModeOfPyTorchsThatHasAnotherProtocolIsRefused(String backend, String name, String value) {
        assertThatThrownBy(() -> new TorchProtocol()
                        .check(backend, asked -> Optional.of(value).filter(_ -> asked.equals(name))))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith(name);
    }

    /** A lazy world suits a job whose own world is not Gloo's, and which has the JVM in a subgroup that is. */
    @Test
    void aLazyGroupWaitsForARankOnlyWhenItNeedsIt() {
        try (ProcessGroup world = builder(1).option("TORCH_GLOO_LAZY_INIT", 1).init()) {
            assertThatThrownBy(() -> world.monitoredBarrier(Duration.ofMillis(20)))
                    .isInstanceOf(CclTimeoutException.class)
                    .hasMessageContaining("waiting for rank 0");
        }
    }

    @Test
    void theTimeoutOfASubgroupGivesTheNameThatItWasTakenFor() {
        try (ProcessGroup world = builder(1).option("TORCH_GLOO_LAZY_INIT", 1).init()) {
            assertThatThrownBy(() -> world.newGroup().monitoredBarrier(Duration.ofMillis(20)))
                    .isInstanceOf(CclTimeoutException.class)
                    .hasMessageContainingAll("PyTorch names \"1\"", "CCL4J_GROUP_NAME");
            assertThatThrownBy(() -> world.newGroup(Map.of("TORCH_GLOO_LAZY_INIT", "0", "CCL4J_TIMEOUT", "0.02")))
                    .isInstanceOf(CclTimeoutException.class)
                    .hasMessageContainingAll("PyTorch names \"2\"", "CCL4J_GROUP_NAME");
        }
    }

    @Test
    void anEntryThatIsNoAddressFailsInit() {
        store.set("default_pg/0//cpu//0/0", new byte[] {1, 2, 3});
        assertThatThrownBy(builder(1)::init).hasMessageContaining("rank 0 is not the address of a Gloo rank");
    }

    /** It takes the two seconds after which an init first looks for such keys. */
    @Test
    @Tag("slow")
    void withoutTheSettingAnInitThatPyTorchWaitsForSaysToSetIt() {
        byte[] entryInWorldOfTwo = new byte[152 + 2 * Long.BYTES];
        store.set("default_pg/0//cpu//0/0", entryInWorldOfTwo);
        assertThatThrownBy(ProcessGroup.builder().backend("cpu").rank(1).size(2).store(store)::init)
                .hasMessageContainingAll("PyTorch is waiting for rank 1", "set CCL4J_PROTOCOL=torch");
    }
}
