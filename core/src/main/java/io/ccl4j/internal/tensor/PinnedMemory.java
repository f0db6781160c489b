package io.ccl4j.internal.tensor;

import io.ccl4j.format.Format;
import java.util.function.LongFunction;

/** Host memory that a device's driver has locked in place, so that copies to and from it need no buffer between. */
public final class PinnedMemory {
    private static final long CACHE_LIMIT = 64 << 20;

    private final Pool pool;

    public PinnedMemory(LongFunction<Block> system) {
        pool = new Pool(system, _ -> false, CACHE_LIMIT, Long.MAX_VALUE);
    }

    /** Uninitialised dense scratch with the type and shape of {@code model}. */
    public View allocateLike(MemoryScope scratch, View model) {
        try (Storage storage = Storage.allocate(HostMemory.INSTANCE, pool, model.dtype(), model.shape(), Format.ND)) {
            scratch.pin(storage);
            return storage.whole();
        }
    }

    public void emptyCache() {
        pool.emptyCache();
    }
}
