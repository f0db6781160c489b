package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.internal.util.Clock;
import org.junit.jupiter.api.Test;

class ClockTest {
    /** A coarse reading that stood still, or had another origin, would hide a pause of the process. */
    @Test
    void theCoarseReadingFollowsThePreciseOne() {
        long start = Clock.SYSTEM.nanoTime();
        Cluster.await(() -> Clock.SYSTEM.coarseNanoTime() - start > 0);
        long coarse = Clock.SYSTEM.coarseNanoTime();
        assertThat(Clock.SYSTEM.nanoTime() - coarse).isNotNegative();
    }
}
