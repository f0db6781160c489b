package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.LocalRanks;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class ShrinkTest {
    private static int sumOfRanks(ProcessGroup group, int rank) {
        Tensor tensor = group.device().tensor(new int[] {rank});
        group.allReduce(tensor);
        return tensor.toIntArray()[0];
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void survivorsGoOnAfterClosingWhatFailed(boolean inSubgroup) {
        var finished = new CountDownLatch(4);
        LocalRanks.run(5, world -> {
            ProcessGroup group = inSubgroup ? world.newGroup() : world;
            if (world.rank() == 0) {
                group.close();
                finished.await();
                return;
            }
            try {
                assertThatThrownBy(group::barrier)
                        .isInstanceOfSatisfying(
                                PeerLostException.class,
                                lost -> assertThat(lost.ranks()).containsExactly(0));
                try (ProcessGroup rest = group.shrink()) {
                    assertThatIllegalStateException().isThrownBy(group::shrink);
                    world.close();
                    assertThat(rest.parentRanks()).containsExactly(1, 2, 3, 4);
                    assertThat(sumOfRanks(rest, world.rank())).isEqualTo(10);
                }
            } finally {
                finished.countDown();
            }
        });
    }

    /** Rank 0 has links to ranks 1, 2 and 4 only, and nobody else enters the barrier. */
    @Test
    void aCollectiveFailsPromptlyWhenOnlyIdleRanksSawTheLoss() {
        var finished = new CountDownLatch(1);
        LocalRanks.run(8, world -> {
            if (world.rank() == 0) {
                try {
                    assertThatThrownBy(world::barrier)
                            .isInstanceOf(PeerLostException.class)
                            .hasMessageContaining("rank 7");
                } finally {
                    finished.countDown();
                }
            }
            if (world.rank() != 7) finished.await();
        });
    }

    @Test
    void aRankThatIsMakingASubgroupHearsThatTheOthersShrink() {
        LocalRanks.run(2, world -> {
            if (world.rank() == 0) assertThatThrownBy(world::newGroup).hasMessageContaining("has called shrink()");
            try (ProcessGroup both = world.shrink()) {
                assertThat(both.size()).isEqualTo(2);
            }
        });
    }

    @Test
    void aRankThatSleptThroughItDoesNotFormARivalGroup() {
        var shrunk = new CountDownLatch(2);
        var refused = new CountDownLatch(1);
        LocalRanks.run(3, builder -> builder.timeout(Duration.ofSeconds(3)), world -> {
            if (world.rank() == 2) {
                shrunk.await();
                try {
                    assertThatThrownBy(world::shrink).hasMessageContaining("has gone on without this rank");
                } finally {
                    refused.countDown();
                }
                return;
            }
            try (ProcessGroup rest = world.shrink()) {
                assertThat(sumOfRanks(rest, world.rank() + 1)).isEqualTo(3);
                shrunk.countDown();
                refused.await();
            }
        });
    }
}
