package io.ccl4j.internal.dispatch.device;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LockstepTest {
    @Test
    void aRankVotesForAnAttemptOnlyIfNoneOfItsSendsIsUnmatched() {
        var lockstep = new Lockstep();

        lockstep.unmatchedSends.incrementAndGet();
        assertThat(lockstep.vote()).isFalse();
        lockstep.unmatchedSends.decrementAndGet();
        assertThat(lockstep.vote()).isTrue();
    }
}
