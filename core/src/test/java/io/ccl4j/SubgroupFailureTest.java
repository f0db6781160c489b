package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.api.Test;

/** A parent group that fails while a subgroup is being made strands none of the members. */
class SubgroupFailureTest {

    @Test
    void bothTheWaitingRankAndALateOneGetTheCause() {
        try (var cluster = new Cluster(3, false)) {
            Cluster.Rank early = cluster.rank(0);
            Cluster.Running making =
                    Cluster.start(() -> early.world.newGroup(0, 1)).waiting();

            early.failGroup();
            cluster.hurry(Duration.ofSeconds(5), making.result()::isDone);

            assertThat(making.fails()).hasMessageContaining("interrupted");
            assertThatThrownBy(() -> cluster.rank(1).world.newGroup(0, 1).barrier())
                    .isInstanceOf(CclException.class)
                    .hasMessageContaining("interrupted");
        }
    }
}
