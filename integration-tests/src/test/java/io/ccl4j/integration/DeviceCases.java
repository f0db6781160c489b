package io.ccl4j.integration;

import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Rank 1 of {@code device_cases.py}, where each method has its counterpart. */
record DeviceCases(ProcessGroup world, Device device) {
    private static final int RANK = 1;

    public static void main(String[] arguments) {
        try (ProcessGroup world = builder(RANK, 3, 29400).init()) {
            var cases = new DeviceCases(world, world.device());
            cases.refusals();
            for (Runnable each : List.<Runnable>of(
                    cases::messages, cases::formats, cases::reductions, cases::parts, cases::subgroup)) {
                each.run();
                world.barrier();
            }
        }
        for (int rank : new int[] {1, 0}) {
            try (ProcessGroup world = builder(rank, 2, 29402 - rank)
                    .option("CCL4J_PROTOCOL", "vllm")
                    .init()) {
                new DeviceCases(world, world.device()).weightSync();
            }
        }
    }

    private static ProcessGroup.Builder builder(int rank, int size, int port) {
        return ProcessGroup.builder().rank(rank).size(size).device(RANK).master("127.0.0.1", port);
    }

    private static float[] matrix(int times, int plus) {
        float[] values = new float[17 * 19];
        for (int i = 0; i < values.length; i++) values[i] = i % 100 * times + plus;
        return values;
    }

    private Tensor blocked(int times, int plus) {
        return device.tensor(FLOAT16, matrix(times, plus), 17, 19).toFormat(Format.FRACTAL_NZ);
    }

    private Tensor values(int count) {
        float[] values = new float[count];
        for (int i = 0; i < count; i++) values[i] = i + 10 * RANK;
        return device.tensor(values, count);
    }

    private List<Tensor> zeros(int... counts) {
        return IntStream.of(counts)
                .mapToObj(count -> device.zeros(FLOAT32, count))
                .toList();
    }

    private static void check(Tensor tensor, float... expected) {
        assertThat(tensor.toFloatArray()).isEqualTo(expected);
    }

    private void refusals() {
        Tensor integers = device.tensor(new int[] {1});
        Map<String, Runnable> calls = Map.of(
                "recvAny", () -> world.recvAny(integers),
                "probe", () -> world.probe(Duration.ZERO),
                "monitoredBarrier", () -> world.monitoredBarrier(Duration.ofSeconds(1)),
                "sendTensors", () -> world.sendTensors(List.of(integers), 0),
                "has no BAND", () -> world.allReduce(integers, ReduceOp.BAND),
                "storage_offset must be 0", () -> world.send(blocked(1, 0).narrow(0, 1, 2), 0));
        calls.forEach((words, call) -> assertThatThrownBy(call::run).hasMessageContaining(words));
    }

    private void messages() {
        for (int peer : new int[] {0, 2}) {
            world.send(values(5), peer, 7);
            world.send(blocked(1, 0), peer);
            world.send(device.tensor(new boolean[] {true, false, true}), peer);
            world.recv(values(0), peer);
            for (Tensor tensor : List.of(device.zeros(FLOAT16, 17, 19), blocked(0, 0))) {
                var receive = world.async().recv(tensor, peer);
                assertThat(receive.cancel()).isFalse();
                receive.await();
                check(tensor, matrix(1, peer));
            }
            Tensor bools = device.zeros(DType.BOOL, 2);
            world.recv(bools, peer);
            assertThat(bools.toBooleanArray()).containsExactly(false, true);

            Tensor pool = device.tensor(FLOAT16, matrix(1, 0), 17, 19);
            world.sendBlocks(pool, new long[] {2, 0}, peer, 0);
            world.recvBlocks(pool, new long[] {16, 1}, peer, 0);
            assertThat(pool.select(0, 16).toFloatArray()).isEqualTo(Arrays.copyOfRange(matrix(1, peer), 0, 19));
            assertThat(pool.select(0, 1).toFloatArray()).isEqualTo(Arrays.copyOfRange(matrix(1, peer), 19, 38));
        }
    }

    private void formats() {
        Tensor tensor = blocked(0, 0);
        world.batch().send(blocked(1, RANK), 2).recv(tensor, 0).submit().await();
        check(tensor, matrix(1, 0));
        for (int root = 0; root < 3; root++) {
            tensor = blocked(1, RANK);
            world.broadcast(tensor, root);
            check(tensor, matrix(1, root));
        }
        tensor = blocked(1, RANK);
        world.allReduce(tensor);
        check(tensor, matrix(3, 3));

        // On hccl the whole storage travels, and yet only the view may change.
        tensor = blocked(1, RANK);
        world.broadcast(tensor.narrow(0, 0, 2), 0);
        float[] expected = matrix(1, RANK);
        System.arraycopy(matrix(1, 0), 0, expected, 0, 2 * 19);
        check(tensor, expected);
    }

    private Tensor reduced(Tensor tensor, ReduceOp op) {
        world.allReduce(tensor, op);
        return tensor;
    }

    private void reductions() {
        check(reduced(values(4), ReduceOp.SUM), 30, 33, 36, 39);
        check(reduced(values(4), ReduceOp.premulSum(0.5)), 15, 16.5f, 18, 19.5f);
        check(reduced(values(4), ReduceOp.MAX), 20, 21, 22, 23);
        check(reduced(values(4), ReduceOp.PRODUCT), 0, 231, 528, 897);
        assertThat(reduced(values(4), ReduceOp.AVG).toFloatArray())
                .containsExactly(new float[] {10, 11, 12, 13}, within(1e-5f));
        assertThat(reduced(device.tensor(new int[] {RANK, 7}), ReduceOp.AVG).toIntArray())
                .containsExactly(1, 7);
        assertThat(reduced(device.fromRawBytes(DType.UINT8, new byte[] {100, RANK}, 2), ReduceOp.SUM)
                        .toRawBytes())
                .containsExactly(44, 3);
        assertThat(reduced(device.tensor(new boolean[] {true, true, false}), ReduceOp.SUM)
                        .toRawBytes())
                .containsExactly(1, 1, 0);
        for (int root = 0; root < 3; root++) {
            Tensor tensor = values(4);
            world.reduce(tensor, root);
            check(tensor, root == RANK ? new float[] {30, 33, 36, 39} : new float[] {10, 11, 12, 13});
        }
        Tensor all = values(6);
        List<Tensor> outs = zeros(2, 3);
        world.reduceScatter(outs.get(0), all);
        check(outs.get(0), 36, 39);
        world.reduceScatter(outs.get(1), List.of(all.narrow(0, 0, 1), all.narrow(0, 1, 3), all.narrow(0, 4, 2)));
        check(outs.get(1), 33, 36, 39);
        check(all, 10, 11, 12, 13, 14, 15);
    }

    private void parts() {
        Tensor six = device.zeros(FLOAT32, 6);
        world.allGather(six, values(2));
        check(six, 0, 1, 10, 11, 20, 21);
        for (int[] counts : new int[][] {{2, 2, 2}, {128, 128, 128}, {1, 3, 2}, {1, 0, 2}}) {
            List<Tensor> outs = zeros(counts);
            world.allGather(outs, values(counts[RANK]));
            for (int part = 0; part < 3; part++) {
                int first = 10 * part;
                assertThat(outs.get(part).toDoubleArray())
                        .isEqualTo(IntStream.range(first, first + counts[part])
                                .asDoubleStream()
                                .toArray());
            }
        }
        for (int root = 0; root < 3; root++) {
            world.gather(six.fill(0), values(2), root);
            if (root == RANK) check(six, 0, 1, 10, 11, 20, 21);
            Tensor own = device.zeros(FLOAT32, 2);
            world.scatter(own, values(6), root);
            check(own, 10 * root + 2, 10 * root + 3);
        }
        Tensor three = device.zeros(FLOAT32, 3);
        world.allToAll(three, values(3));
        check(three, 1, 11, 21);
        world.allToAll(three, values(3), new long[] {1, 1, 1}, new long[] {1, 1, 1});
        check(three, 0, 11, 20);
    }

    private void subgroup() {
        if ("off".equals(System.getenv("CCL4J_NCCL_PAIRS"))) {
            assertThatThrownBy(() -> world.newGroup(1, 2)).hasMessageContaining("ncclCommSplit");
            return;
        }
        try (ProcessGroup pair = world.newGroup(1, 2);
                ProcessGroup alone = world.newGroup(1)) {
            pair.send(List.of(blocked(1, 0)), 1, 3);
            Tensor tensor = values(2);
            pair.allReduce(tensor);
            alone.allReduce(tensor, ReduceOp.premulSum(2));
            alone.barrier();
            check(tensor, 60, 64);
        }
    }

    private void weightSync() {
        int isTrainer = 1 - world.rank();
        byte[] packed = {0, 1, 2, 3, 4, 5, 6};
        Tensor matrix = blocked(isTrainer, 0);
        Tensor bytes = device.fromRawBytes(DType.UINT8, Arrays.copyOf(Arrays.copyOf(packed, 7 * isTrainer), 7), 7);
        assertThatThrownBy(world::barrier).hasMessageContaining("barrier is not supported with CCL4J_PROTOCOL=vllm");
        assertThatThrownBy(world::newGroup).hasMessageContaining("newGroup is not supported");
        world.broadcast(matrix, 0);
        world.broadcast(bytes, 0);
        check(matrix, matrix(1, 0));
        assertThat(bytes.toRawBytes()).isEqualTo(packed);
    }
}
