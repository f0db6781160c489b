package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.format.Format;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Rank 1 of {@code gloo_cases.py}, where each method has its counterpart. */
record GlooCases(ProcessGroup world, Device cpu) {
    public static void main(String[] arguments) {
        try (ProcessGroup world = ProcessGroup.builder()
                .backend("cpu")
                .rank(1)
                .size(3)
                .master("127.0.0.1", 29400)
                .init()) {
            var cases = new GlooCases(world, world.device());
            List<Runnable> all = List.of(
                    cases::tagsAndViews,
                    cases::anySource,
                    cases::overlappingCollectives,
                    cases::subgroups,
                    cases::mismatches,
                    cases::hashedName);
            for (Runnable each : all) {
                each.run();
                world.barrier();
            }
            cases.killedPeer();
        }
    }

    private Tensor zeros(long... shape) {
        return cpu.zeros(DType.FLOAT32, shape);
    }

    private Tensor counting(int rows, int columns) {
        float[] values = new float[rows * columns];
        for (int i = 0; i < values.length; i++) values[i] = i;
        return cpu.tensor(values, rows, columns);
    }

    private void tagsAndViews() {
        for (int tag : new int[] {Integer.MAX_VALUE, 1, 2}) {
            Tensor tensor = zeros(2);
            world.recv(tensor, 0, tag);
            assertThat(tensor.toFloatArray()).containsOnly((float) tag);
        }
        Tensor blocked = counting(17, 19).toFormat(Format.FRACTAL_NZ);
        world.send(List.of(counting(2, 3).transpose(0, 1), blocked), 0);
        world.recv(blocked, 0);
        assertThat(blocked.format()).isEqualTo(Format.FRACTAL_NZ);
        assertThat(blocked.toFloatArray()).startsWith(322, 321).endsWith(1, 0);

        Tensor pool = counting(3, 2);
        world.sendBlocks(pool, new long[] {2, 0}, 0, 0);
        world.recvBlocks(pool, new long[] {1}, 0, 0);
        assertThat(pool.toFloatArray()).containsExactly(0, 1, -1, -1, 4, 5);
    }

    private void anySource() {
        Tensor tensor = zeros(3);
        var waiting = world.probe(world.timeout()).orElseThrow();
        assertThat(List.of(waiting.tag(), waiting.dtype(), waiting.numel()))
                .containsExactly(10 + waiting.source(), DType.UINT8, 12L);
        var first = world.recvAny(tensor);
        assertThat(List.of(first.source(), first.tag(), first.dtype(), first.numel()))
                .containsExactly(waiting.source(), waiting.tag(), DType.FLOAT32, 3L);
        assertThat(tensor.toFloatArray()).containsOnly(first.source());
        int other = 2 - first.source();
        assertThat(world.async().recvAny(tensor, 10 + other).result().source()).isEqualTo(other);
        assertThat(tensor.toFloatArray()).containsOnly(other);

        // The peers send with this tag only after the barrier, and must not notice these receives.
        Tensor pair = zeros(2);
        assertThat(world.async().recv(pair, 0, 6).cancel()).isTrue();
        assertThatThrownBy(world.async().withTimeout(Duration.ofMillis(20)).recvAny(pair, 6)::await)
                .isInstanceOf(CclTimeoutException.class);
        assertThat(world.probe(Duration.ZERO)).isEmpty();
        Work send = world.async().send(cpu.tensor(new float[] {7}), 0, 5);
        assertThat(send.cancel()).isFalse();
        world.barrier();
        world.send(cpu.tensor(new float[] {7}), 2, 5);
        send.await();
        for (int peer : new int[] {0, 2}) {
            world.recv(pair.fill(0), peer, 6);
            assertThat(pair.toFloatArray()).containsOnly(1);
        }
    }

    private void overlappingCollectives() {
        List<Tensor> tensors =
                IntStream.range(0, 8).mapToObj(i -> zeros(1000).fill(1 + i)).toList();
        tensors.stream().map(world.async()::allReduce).toList().reversed().forEach(Work::await);
        for (int i = 0; i < 8; i++) assertThat(tensors.get(i).toFloatArray()).containsOnly(3 + 3 * i);
    }

    private void subgroups() {
        assertThat(total(world.newGroup(1, 2))).isEqualTo(110);
        boolean hasMissedOne = System.getenv("TORCH_DIST_INIT_BARRIER") == null;
        assertThat(total(world.newGroup(hasMissedOne ? Map.of("CCL4J_GROUP_NAME", "3") : Map.of(), 0, 1)))
                .isEqualTo(11);
        assertThat(total(world.newGroup(0, 1))).isEqualTo(11);
    }

    private void hashedName() {
        Tensor hash = cpu.zeros(DType.UINT8, 40);
        world.recv(hash, 0);
        String name = new String(hash.toRawBytes(), StandardCharsets.UTF_8);
        assertThat(total(world.newGroup(Map.of("CCL4J_GROUP_NAME", name), 0, 1)))
                .isEqualTo(11);
    }

    private float total(ProcessGroup group) {
        Tensor tensor = cpu.tensor(new float[] {10});
        group.allReduce(tensor);
        return tensor.toFloatArray()[0];
    }

    private void mismatches() {
        Tensor four = zeros(4).fill(9);
        mismatch(pair -> pair.send(four, 0), "rank 1 sends 16 bytes, but rank 0 receives 12");
        mismatch(pair -> pair.send(four, 0), "rank 1 sends 16 bytes, but rank 0 receives 20");
        mismatch(pair -> pair.recv(four, 0), "rank 0 sends 12 bytes, but rank 1 receives 16");
        mismatch(pair -> pair.recv(four, 0), "rank 0 sends 20 bytes, but rank 1 receives 16");
        mismatch(pair -> pair.allReduce(four), "the tensors differ in size or type");
        mismatch(pair -> pair.allReduce(four), "rank 0 calls barrier, but rank 1 calls allReduce");
        mismatch(pair -> pair.broadcast(four, 1), "rank 0 calls broadcast with another root than rank 1");
        assertThat(four.toFloatArray()).containsOnly(9);
    }

    private void mismatch(Consumer<ProcessGroup> call, String message) {
        try (ProcessGroup pair = world.newGroup(0, 1)) {
            assertThatThrownBy(() -> call.accept(pair))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining(message);
        }
    }

    /** The timeout is ten minutes, so the test's own limit would end a wait for it. */
    private void killedPeer() {
        Work waiting = world.async().recv(zeros(1), 2);
        world.send(zeros(1), 0);
        world.async().send(zeros(1), 2);
        assertThatThrownBy(waiting::await)
                .isInstanceOfSatisfying(
                        PeerLostException.class, e -> assertThat(e.ranks()).containsExactly(2));
    }
}
