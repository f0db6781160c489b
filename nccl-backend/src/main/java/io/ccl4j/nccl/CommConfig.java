package io.ccl4j.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl4j.bindings.generated.cuda.ncclConfig_t;
import io.ccl4j.bindings.generated.cuda.nccl_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.OptionalInt;

/**
 * The settings of one communicator that ccl4j chooses. All else is left to NCCL and its variables.
 *
 * @param maxCtas the most thread blocks that its kernels take
 * @param name what NCCL calls it in its log and profile, from 2.27 on
 */
record CommConfig(boolean blocking, OptionalInt maxCtas, String name) {
    /** The release whose layout the header has, whichever is loaded. */
    private static final int LAYOUT_VERSION = 23007;

    /** Writes an ncclConfig_t that every release reads correctly. The vendor's own initialiser is a macro. */
    MemorySegment write(Arena arena) {
        MemorySegment config = ncclConfig_t.allocate(arena);
        // Zero would be a real setting.
        for (long offset = 0; offset < config.byteSize(); offset += Integer.BYTES) {
            config.set(JAVA_INT, offset, nccl_h.NCCL_CONFIG_UNDEF_INT());
        }
        ncclConfig_t.netName(config, NULL);
        ncclConfig_t.commName(config, arena.allocateFrom(name));
        ncclConfig_t.size(config, ncclConfig_t.sizeof());
        ncclConfig_t.magic(config, nccl_h.NCCL_API_MAGIC());
        ncclConfig_t.version(config, LAYOUT_VERSION);
        ncclConfig_t.blocking(config, blocking ? 1 : 0);
        ncclConfig_t.maxCTAs(config, maxCtas.orElse(nccl_h.NCCL_CONFIG_UNDEF_INT()));
        return config;
    }
}
