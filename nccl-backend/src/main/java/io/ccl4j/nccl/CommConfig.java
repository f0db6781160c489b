package io.ccl4j.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl4j.bindings.generated.cuda.ncclConfig_t;
import io.ccl4j.bindings.generated.cuda.nccl_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Writes an ncclConfig_t that every release reads correctly. The vendor's own initialiser is a macro. */
final class CommConfig {
    /** The release whose layout the header has, whichever is loaded. */
    private static final int LAYOUT_VERSION = 23007;

    private CommConfig() {}

    /** Asks for calls that never block, and leaves all else to NCCL and its variables. */
    static MemorySegment create(Arena arena) {
        MemorySegment config = ncclConfig_t.allocate(arena);
        // Zero would be a real setting.
        for (long offset = 0; offset < config.byteSize(); offset += Integer.BYTES) {
            config.set(JAVA_INT, offset, nccl_h.NCCL_CONFIG_UNDEF_INT());
        }
        ncclConfig_t.netName(config, NULL);
        ncclConfig_t.commName(config, NULL);
        ncclConfig_t.size(config, ncclConfig_t.sizeof());
        ncclConfig_t.magic(config, nccl_h.NCCL_API_MAGIC());
        ncclConfig_t.version(config, LAYOUT_VERSION);
        ncclConfig_t.blocking(config, 0);
        return config;
    }
}
