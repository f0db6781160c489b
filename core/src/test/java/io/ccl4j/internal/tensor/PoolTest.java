package io.ccl4j.internal.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class PoolTest {
    private long taken;
    private int allocations;

    private final Pool pool = new Pool(this::allocate, _ -> true, 4096, Long.MAX_VALUE);

    private void takeAndGiveBack(long bytes) {
        Block.freeAll(pool.giveBack(pool.take(bytes), true));
    }

    private Block allocate(long bytes) {
        if (taken + bytes > 8192) throw new CclException("full");
        taken += bytes;
        return new Block(MemorySegment.ofAddress(++allocations), bytes, () -> taken -= bytes);
    }

    @Test
    void aSteadyLoopOfChangingSizesAllocatesOnce() {
        for (long bytes = 3600; bytes < 4000; bytes++) takeAndGiveBack(bytes);
        assertThat(allocations).isOne();
        assertThat(pool.allocatedBytes()).isZero();
    }

    @Test
    void theOldestSizeMakesRoomForANewOne() {
        takeAndGiveBack(3072);
        takeAndGiveBack(2048);
        assertThat(taken).isEqualTo(pool.cachedBytes()).isEqualTo(2048);
    }

    @Test
    void theCacheIsGivenUpBeforeMemoryRunsOut() {
        takeAndGiveBack(4096);
        assertThat(pool.take(8192).capacity()).isEqualTo(8192);
        assertThatThrownBy(() -> pool.take(1)).hasMessage("full");
    }
}
