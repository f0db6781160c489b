package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Exceptions speak in the numbers and units that the caller knows. */
@Timeout(60)
class MessagesTest {
    @Test
    void aFailureInASubgroupGivesTheWorldRanksToo() {
        LocalRanks.run(4, world -> {
            if (world.rank() < 2) return;
            ProcessGroup pair = world.newGroup(3, 2);
            ProcessGroup inner = pair.newGroup(1, 0);
            Tensor tensor = world.device().zeros(DType.INT8, world.rank());
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> inner.broadcast(tensor, 3))
                    .withMessageContaining("ranks [1, 0] of its parent and world ranks [2, 3]");
            if (world.rank() == 3) inner.close();
            else
                assertThatThrownBy(inner::barrier)
                        .isInstanceOf(PeerLostException.class)
                        .hasMessageContaining("rank 1 is world rank 3");
            assertThatThrownBy(() -> pair.allReduce(tensor))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("rank 0 is world rank 3, rank 1 is world rank 2");
        });
    }

    @Test
    void splitsThatDisagreeAreGivenInRows() {
        LocalRanks.run(2, world -> {
            Tensor in = world.device().zeros(DType.FLOAT32, 4, 16);
            Tensor out = world.device().zeros(DType.FLOAT32, 4 + world.rank(), 16);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> world.allToAll(in, in, new long[] {2, 2}, new long[] {1, 3}))
                    .withMessageContaining("own part has 2 rows of 16 elements on one side");
            assertThatThrownBy(() -> world.allToAll(out, in, new long[] {2 + world.rank(), 2}, new long[] {2, 2}))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining(
                            "rank 0 sends 2 rows of 16 elements to rank 1, which receives 3 rows of 16 elements");
        });
    }

    @ParameterizedTest
    @CsvSource({"cpu, 65537, 65536", "cpu, 2147483647, 65536", "fake, 2147483647, 16777216"})
    void aWorldPastTheLimitIsRefusedBeforeAnyoneIsAwaited(String backend, int size, String limit) {
        assertThatIllegalArgumentException()
                .isThrownBy(ProcessGroup.builder().backend(backend).rank(0).size(size)::init)
                .withMessageContainingAll("WORLD_SIZE", "to " + limit);
    }
}
