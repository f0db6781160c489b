package io.ccl4j.internal.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class PoolTest {
    private long taken;
    private int allocations;

    private final Pool pool = new Pool(this::allocate, _ -> true, 4096);

    private Block allocate(long bytes) {
        if (taken + bytes > 8192) throw new CclException("full");
        taken += bytes;
        return new Block(MemorySegment.ofAddress(++allocations), bytes, () -> taken -= bytes);
    }

    @Test
    void aSteadyLoopOfChangingSizesAllocatesOnce() {
        for (long bytes = 3600; bytes < 4000; bytes++) pool.give(pool.take(bytes), true);
        assertThat(allocations).isOne();
        assertThat(pool.allocatedBytes()).isZero();
    }

    @Test
    void theOldestSizeMakesRoomForANewOne() {
        pool.give(pool.take(3072), true);
        pool.give(pool.take(2048), true);
        assertThat(taken).isEqualTo(pool.cachedBytes()).isEqualTo(2048);
    }

    @Test
    void theCacheIsGivenUpBeforeMemoryRunsOut() {
        pool.give(pool.take(4096), true);
        assertThat(pool.take(8192).capacity()).isEqualTo(8192);
        assertThatThrownBy(() -> pool.take(1)).hasMessage("full");
    }
}
