package io.ccl4j.integration;

import static io.ccl4j.DType.BFLOAT16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.format.Format;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Work on a part of a 64 MiB pool costs what it touches, by the emulator's log and by the memory that it takes. */
@Tag("slow")
@Execution(CONCURRENT)
class TensorCostTest {
    private static final long BLOCK_BYTES = 4096;
    private static final long POOL_BLOCKS = 16_384;
    private static final String MOVES_DATA =
            "aclnn(?!.*WorkspaceSize).*|(aclrt|cu)Mem(cpy|set).*|[Hn]ccl(Send|Recv|AllReduce)";

    @TempDir
    private Path folder;

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_8_2", "CANN_9", "CUDA"})
    void viewsBlocksAndConversionsCostWhatTheyTouch(Setup setup) {
        Path log = folder.resolve("calls");
        new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_LOG", log)
                .run(2, Measured.class, setup.name(), log.toString())
                .succeeded();
        if (!setup.isEmulated()) return;
        assertThat(CallLog.read(log).alive())
                .extracting(CallLog.Resource::kind)
                .doesNotContain(CallLog.Resource.Kind.TENSOR, CallLog.Resource.Kind.EXECUTOR);
    }

    /**
     * @param calls the vendor's calls that move data
     * @param memory all the tensors and scratch that were taken, on the device and on the host
     */
    record Cost(List<CallLog.Call> calls, long memory) {
        List<String> functions() {
            return calls.stream().map(CallLog.Call::function).toList();
        }

        long bytesMoved() {
            return calls.stream()
                    .mapToLong(call -> Long.parseLong(call.arguments().getOrDefault("bytes", "0")))
                    .sum();
        }
    }

    record Measured(ProcessGroup world, Setup setup, Path log) {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor pool = world.device().empty(BFLOAT16, Format.FRACTAL_NZ, POOL_BLOCKS, 16, 128)) {
                var measured = new Measured(world, Setup.valueOf(arguments[0]), Path.of(arguments[1]));
                if (world.rank() == 0) measured.views(pool);
                else measured.indexingAndConversion(pool);
                measured.blocks(pool);
                if (measured.setup == Setup.CANN_9) measured.mixedTypes();
            }
        }

        private void views(Tensor pool) {
            Cost copy = costOf(() -> pool.select(0, 9000).copy().close());
            assertThat(copy.memory).isLessThanOrEqualTo(2 * BLOCK_BYTES);
            assertThat(copy.calls).hasSize(setup.isEmulated() ? 1 : 0);
            assertThat(copy.bytesMoved()).isLessThanOrEqualTo(BLOCK_BYTES);

            Tensor block = pool.select(0, 77);
            for (Tensor view :
                    List.of(block, block.select(0, 3), block.narrow(1, 5, 100).transpose(0, 1))) {
                for (Cost cost : List.of(costOf(() -> view.fill(1)), costOf(view::toRawBytes))) {
                    assertThat(cost.memory).isLessThanOrEqualTo(6 * BLOCK_BYTES);
                    assertThat(cost.bytesMoved()).isLessThanOrEqualTo(3 * BLOCK_BYTES);
                    assertThat(cost.calls).hasSizeLessThanOrEqualTo(12);
                }
            }
            // Four blocks that lie 16 MiB apart.
            Cost spread = costOf(pool.view(4, -1, 16, 128).select(1, 5)::toRawBytes);
            assertThat(spread.memory).isLessThanOrEqualTo(16 * BLOCK_BYTES);
            assertThat(spread.bytesMoved()).isLessThanOrEqualTo(12 * BLOCK_BYTES);
        }

        private void indexingAndConversion(Tensor pool) {
            long[] ids = scattered(200);
            try (Tensor chosen = pool.indexSelect(0, ids)) {
                Cost select = costOf(() -> pool.indexSelect(0, ids).close());
                Cost write = costOf(() -> pool.indexCopy(0, ids, chosen));
                Cost convert = costOf(() -> chosen.to(DType.FLOAT32).close());
                assertThat(Math.max(select.memory, write.memory)).isLessThan(3L * ids.length * BLOCK_BYTES);
                if (setup == Setup.CANN_9) {
                    assertThat(select.functions()).containsExactly("aclrtMemcpy", "aclnnIndexSelect");
                    assertThat(write.functions()).containsExactly("aclrtMemcpy", "aclnnInplaceIndexCopy");
                    assertThat(convert.functions()).containsExactly("aclnnCast");
                } else if (setup == Setup.CUDA) {
                    assertThat(select.functions()).containsExactly("cuMemcpyBatchAsync");
                    assertThat(write.functions()).containsExactly("cuMemcpyBatchAsync");
                }
            }
        }

        private void blocks(Tensor blocked) {
            try (Tensor plain = world.device().empty(BFLOAT16, 1024, 16, 128);
                    Tensor padded = world.device().empty(BFLOAT16, Format.FRACTAL_NZ, 1024, 15, 127)) {
                transfer(plain, scattered(1));
                for (Tensor pool : List.of(blocked, plain, padded)) {
                    Cost few = costOf(() -> transfer(pool, scattered(4)));
                    Cost many = costOf(() -> transfer(pool, scattered(200)));
                    assertThat(few.memory).isLessThanOrEqualTo(6 * 4 * BLOCK_BYTES);
                    assertThat(many.memory).isLessThanOrEqualTo(6 * 200 * BLOCK_BYTES);
                    // Without operators, each block is a copy of its own.
                    int more = setup == Setup.CANN_8_2 ? 200 - 4 : 0;
                    assertThat(many.calls).hasSize(few.calls.size() + more);
                    assertThat(many.functions().stream().filter(name -> name.matches(".ccl.*")))
                            .hasSize(setup.isEmulated() ? 1 : 0);
                }
            }
        }

        private void mixedTypes() {
            List<Tensor> tensors = Stream.of(DType.FLOAT32, DType.INT32, DType.FLOAT32, DType.INT32, DType.FLOAT32)
                    .map(type -> world.device().zeros(type, 5))
                    .toList();
            assertThat(costOf(() -> world.allReduce(tensors)).functions())
                    .filteredOn("HcclAllReduce"::equals)
                    .hasSize(2);
        }

        private void transfer(Tensor pool, long[] ids) {
            if (world.rank() == 0) world.sendBlocks(pool, ids, 1);
            else world.recvBlocks(pool, ids, 0);
        }

        /** No two of them are neighbours. */
        private static long[] scattered(int count) {
            return LongStream.range(0, count).map(i -> 1000 - 5 * i).toArray();
        }

        /** With empty caches, all the memory that the work takes is still counted afterwards, as cached. */
        private Cost costOf(Runnable work) {
            List<Device> devices =
                    Stream.of(world.device(), Device.cpu()).distinct().toList();
            devices.forEach(Device::emptyCache);
            int before = ownCalls().size();
            work.run();
            List<CallLog.Call> calls = ownCalls();
            return new Cost(
                    calls.subList(before, calls.size()),
                    devices.stream().mapToLong(Device::cachedBytes).sum());
        }

        private List<CallLog.Call> ownCalls() {
            if (!setup.isEmulated()) return List.of();
            long pid = ProcessHandle.current().pid();
            return CallLog.read(log).calls().stream()
                    .filter(call -> call.pid() == pid && call.function().matches(MOVES_DATA))
                    .toList();
        }
    }
}
