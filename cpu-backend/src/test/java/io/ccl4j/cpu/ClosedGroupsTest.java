package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.LocalRanks;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ClosedGroupsTest {
    @Test
    void theWorldWorksAfterOneRankHasClosedManyGroupsAhead() {
        LocalRanks.run(2, world -> {
            List<ProcessGroup> groups = new ArrayList<>();
            for (int i = 0; i < 1100; i++) {
                groups.add(world.newGroup());
                if (world.rank() == 0) groups.getLast().close();
            }
            Tensor sum = world.device().tensor(new int[] {world.rank() + 1});
            world.allReduce(sum);
            assertThat(sum.toIntArray()).containsExactly(3);
            if (world.rank() == 1)
                assertThatThrownBy(groups.getFirst()::barrier).isInstanceOf(PeerLostException.class);
            world.barrier();
        });
    }

    /** Making a group and a barrier link rank 3 to ranks 1 and 2, but not to rank 0. */
    @Test
    void aRankThatWasNeverLinkedLearnsOfTheCloseWhenItFirstReceives() {
        LocalRanks.run(4, world -> {
            ProcessGroup group = world.newGroup();
            if (world.rank() == 0) group.close();
            world.barrier();
            if (world.rank() == 3) {
                assertThatThrownBy(() -> group.recv(world.device().tensor(new int[1]), 0))
                        .isInstanceOfSatisfying(
                                PeerLostException.class,
                                lost -> assertThat(lost.ranks()).containsExactly(0));
            }
            world.barrier();
        });
    }
}
