package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.format.Format;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What reaches the vendor, and what must not. */
@ParameterizedClass
@MethodSource("setups")
@Execution(CONCURRENT)
class VendorCallsTest {
    @Parameter
    Setup setup;

    @TempDir
    Path folder;

    /** A tag cannot be put on one argument, so this reads the property that {@code scripts/test --all} sets. */
    static List<Setup> setups() {
        return Boolean.getBoolean("all") ? List.of(Setup.CANN_9, Setup.CANN_8_2, Setup.CUDA) : List.of(Setup.CANN_9);
    }

    private Ccl4j ranks() {
        return new Ccl4j(folder).on(setup).set("CCL4J_EMULATOR_LOG", folder.resolve("calls"));
    }

    private CallLog log() {
        return CallLog.read(folder.resolve("calls"));
    }

    static final class Refused {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                int peer = 1 - world.rank();
                Tensor rows = world.device()
                        .zeros(DType.FLOAT32, 62, 961)
                        .toFormat(Format.of(29))
                        .narrow(0, 31, 31);
                String rule = "For a tensor of internal format, it's storage_offset must be 0";
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> world.send(rows, peer))
                        .withMessageContaining(rule);
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> world.recv(rows, peer))
                        .withMessageContaining(rule);
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> world.allReduce(rows))
                        .withMessageContaining(rule);
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> world.send(Device.cpu().zeros(DType.INT8, 1), peer))
                        .withMessageContainingAll("cpu", world.device().toString());

                Tensor odd = world.device().zeros(DType.INT32, 1 + world.rank());
                assertThatThrownBy(() -> world.newGroup().send(odd, peer)).isInstanceOf(MismatchException.class);
                assertThatThrownBy(() -> world.newGroup().allReduce(odd)).isInstanceOf(MismatchException.class);
                assertThatThrownBy(() -> {
                            if (world.rank() == 0) world.newGroup().sendTensors(List.of(odd), peer);
                            else world.newGroup().recv(odd, peer);
                        })
                        .isInstanceOf(MismatchException.class);
                world.barrier();
            }
        }
    }

    @Test
    void refusedAndMismatchedCallsMakeNoCommunicator() {
        ranks().run(2, Refused.class).succeeded();
        Vendor vendor = Vendor.of(setup);
        assertThat(VendorCalls.functions(log()))
                .contains(vendor.allocate())
                .noneMatch(name -> name.matches(vendor.communication())
                        && !name.matches("ncclGetVersion|HcclGetCommConfigCapability"));
    }

    static final class SteadyLoop {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                Tensor blocked = world.device().zeros(DType.FLOAT16, Format.FRACTAL_NZ, 31, 31);
                Tensor flags = world.device().zeros(DType.BOOL, 2, 2);
                int peer = 1 - world.rank();
                for (int i = 0; i < 40; i++) {
                    if (world.rank() == 1) world.send(blocked, peer);
                    else world.recv(blocked, peer);
                    world.batch().send(flags, peer).recv(flags, peer).submit().await();
                    world.allReduce(blocked, ReduceOp.AVG);
                }
            }
        }
    }

    @Test
    void layoutsAndArithmeticStayOnTheDeviceWhereItHasOperators() {
        ranks().run(2, SteadyLoop.class).succeeded();
        CallLog log = log();
        boolean cuda = setup == Setup.CUDA;
        assertThat(log.calls(cuda ? "ncclSend" : "HcclSend"))
                .filteredOn(call -> call.arguments().get("count").equals("961"))
                .hasSize(40);
        assertThat(log.calls(cuda ? "ncclGroupEnd" : "HcclBatchSendRecv")).hasSize(80);
        List<String> onOne = log.calls().stream()
                .filter(call -> call.device() == 1)
                .map(CallLog.Call::function)
                .toList();
        assertThat(onOne.subList(onOne.size() / 5, onOne.size()))
                .as("once warm")
                .doesNotContain(Vendor.of(setup).allocate());
        assertThat(log.calls(cuda ? "cuEventCreate" : "aclrtCreateEventExWithFlag"))
                .hasSize(2);
        assertThat(VendorCalls.communicators(log)).hasSize(2);
        if (setup == Setup.CANN_9) {
            assertThat(VendorCalls.functions(log)).contains("aclnnInplaceCopy", "aclnnInplaceDivs", "HcclAllReduce");
            // The only plain copies are those that set aside the flags, which each batch sends and overwrites.
            assertThat(log.calls("aclrtMemcpy")).hasSize(80);
        } else {
            assertThat(VendorCalls.functions(log)).noneMatch(name -> name.startsWith("aclnn"));
        }
    }

    static final class Described {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                Tensor rows = world.device()
                        .zeros(DType.FLOAT32, 3, 5)
                        .transpose(0, 1)
                        .narrow(0, 1, 2);
                if (world.rank() == 0) world.sendTensors(Collections.nCopies(50, rows), 1);
                else world.recvTensors(0).close();
            }
        }
    }

    @Test
    void aDescribedListIsOneBatchOfTheViewedElementsAndNoHeader() {
        ranks().run(2, Described.class).succeeded();
        CallLog log = log();
        if (setup == Setup.CUDA) {
            assertThat(log.calls("ncclGroupEnd")).hasSize(2);
            assertThat(log.calls("ncclSend"))
                    .hasSize(50)
                    .allMatch(call -> call.arguments().get("bytes").equals("24"));
        } else {
            // Before CANN 9.1 a batch may name a peer only once in each direction.
            int items = setup == Setup.CANN_8_2 ? 1 : 50;
            assertThat(log.calls("HcclSend")).isEmpty();
            assertThat(log.calls("HcclBatchSendRecv"))
                    .hasSize(2 * 50 / items)
                    .allSatisfy(call -> assertThat(call.arguments())
                            .containsEntry("items", String.valueOf(items))
                            .containsEntry("bytes", String.valueOf(24 * items)));
        }
    }

    /** Does the same to a tensor on the device and to one on the host, whose casts are held against fixed vectors. */
    static final class RandomViews {
        public static void main(String[] arguments) {
            var random = new Random(29);
            try (ProcessGroup world = ProcessGroup.init()) {
                for (Format format : Format.values()) {
                    for (DType type :
                            new DType[] {DType.INT8, DType.FLOAT16, DType.FLOAT32, DType.INT64, DType.COMPLEX128}) {
                        int rank = format == Format.ND ? 10 : format.base() == Format.NCDHW ? 5 : 4;
                        long[] shape = random.longs(rank, 2, format == Format.ND ? 3 : 5)
                                .toArray();
                        shape[random.nextBoolean() ? 1 : rank - 1] = 35;
                        Tensor host = filled(type, shape, random).toFormat(format);
                        Tensor device =
                                host.toFormat(Format.ND).to(world.device()).toFormat(format);
                        UnaryOperator<Tensor> view = randomView(shape, random);
                        assertThat(Arrays.equals(
                                        view.apply(device).toRawBytes(),
                                        view.apply(host).toRawBytes()))
                                .isTrue();

                        Tensor values = filled(type, view.apply(host).shape(), random);
                        view.apply(host).copyFrom(values);
                        view.apply(device).copyFrom(random.nextBoolean() ? values : values.to(world.device()));
                        assertThat(Arrays.equals(device.storageBytes(), host.storageBytes()))
                                .as("%s %s %s", format, type, Arrays.toString(shape))
                                .isTrue();
                    }
                }
            }
        }

        private static Tensor filled(DType type, long[] shape, Random random) {
            byte[] bytes = new byte[(int) Arrays.stream(shape).reduce(type.byteSize(), (a, b) -> a * b)];
            random.nextBytes(bytes);
            return Device.cpu().fromRawBytes(type, bytes, shape);
        }

        private static UnaryOperator<Tensor> randomView(long[] shape, Random random) {
            int cut = random.nextInt(shape.length);
            int swaps = random.nextInt(shape.length / 2 + 1);
            return tensor -> {
                Tensor view = tensor.narrow(cut, 1, shape[cut] - 1);
                for (int d = 0; d < swaps; d++) view = view.transpose(d, -1 - d);
                return view;
            };
        }
    }

    @Test
    void theDeviceStoresEveryFormatAndViewAsTheHostDoes() {
        ranks().set("CCL4J_EMULATOR_DELAY_US", 50).run(1, RandomViews.class).succeeded();
        assertThat(log().calls(setup == Setup.CUDA ? "cuMemcpy2DAsync_v2" : "aclnnInplaceCopy")
                        .isEmpty())
                .isEqualTo(setup == Setup.CANN_8_2);
    }
}
