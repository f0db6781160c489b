package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class FakeBackendTest {
    private final ProcessGroup world =
            ProcessGroup.builder().backend("fake").rank(2).size(3).init();
    private final Device cpu = world.device();

    @AfterEach
    void close() {
        world.close();
    }

    @Test
    void posesAsOneRankOfAnyWorld() {
        try (ProcessGroup large = ProcessGroup.builder()
                        .backend("fake")
                        .rank(4097)
                        .size(100_000)
                        .init();
                ProcessGroup pair = large.newGroup(99_999, 4097)) {
            large.barrier();
            assertThat(List.of(large.rank(), large.size(), pair.rank(), pair.size()))
                    .containsExactly(4097, 100_000, 1, 2);
            assertThat(pair.backend()).isEqualTo("fake");
        }
    }

    @Test
    void blocksAndMixedListsAreCheckedAndLeftAsTheyAre() {
        Tensor pool = cpu.tensor(new int[] {1, 2, 3, 4}, 4, 1);
        Tensor floats = cpu.tensor(new float[] {1.5f});
        world.sendBlocks(pool, new long[] {3, 3}, 0);
        world.async().recvBlocks(pool, new long[] {2, 0}, 1, 7).await();
        world.allReduce(List.of(pool, floats));
        assertThat(pool.toIntArray()).containsExactly(1, 2, 3, 4);
        assertThat(floats.toFloatArray()).containsExactly(1.5f);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> world.recvBlocks(pool, new long[] {4}, 0))
                .withMessageContaining("out of range");
    }

    /** Comparing each pair of tensors would take minutes. */
    @Test
    @Timeout(60)
    void longListsAreCheckedAndAnOverlapAmongThemIsFound() {
        Tensor matrix = cpu.zeros(DType.INT32, 2, 200_000);
        List<Tensor> columns = new ArrayList<>();
        for (int i = 0; i < matrix.size(1); i++) columns.add(matrix.select(1, i));
        world.allReduce(columns);
        world.recv(columns, 0);
        List<Tensor> half = columns.subList(0, 100_000);
        world.batch().send(half, 2).recv(half, 2).submit().await();
        columns.add(matrix.select(0, 1).narrow(0, 150_000, 1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> world.allReduce(columns))
                .withMessageContaining("same memory");
    }

    @Test
    void whatWouldComeFromPeersIsLeftAsItIs() {
        Tensor tensor = cpu.tensor(new int[] {1, 2, 3, 4}, 2, 2).transpose(0, 1);
        world.allReduce(tensor);
        world.broadcast(tensor, 0);
        world.recv(tensor, 1);
        assertThat(world.async().send(tensor, 0).isDone()).isTrue();
        assertThat(tensor.toIntArray()).containsExactly(1, 3, 2, 4);
    }

    @Test
    void ownInputStandsInForTheOthers() {
        Tensor all = cpu.zeros(DType.INT32, 3);
        Tensor one = cpu.tensor(new int[] {7});
        world.allGather(all, one);
        assertThat(all.toIntArray()).containsExactly(7, 7, 7);
        world.reduceScatter(one, cpu.tensor(new int[] {4, 5, 6}));
        assertThat(one.toIntArray()).containsExactly(6);
        world.allToAll(all, cpu.tensor(new int[] {4, 5, 6}));
        assertThat(all.toIntArray()).containsExactly(4, 5, 6);
        assertThat(world.exchangeTensors(List.of(all), 0).getFirst().toIntArray())
                .containsExactly(4, 5, 6);
        assertThat(world.objects(Codec.STRING).allGather("a")).containsExactly("a", "a", "a");
    }

    @Test
    void argumentsAreCheckedAndNothingIsMadeUp() {
        assertThatIllegalArgumentException().isThrownBy(() -> world.send(cpu.zeros(DType.INT8, 1), 3));
        assertThatThrownBy(() -> world.recvTensors(0)).hasMessageContaining("has no peers");
        assertThatThrownBy(() -> world.openShared(0)).hasMessageContaining("has no peers");
        assertThatThrownBy(() -> world.objects(Codec.STRING).recv(0)).hasMessageContaining("has no peers");
        assertThat(world.failure()).isEmpty();
    }
}
