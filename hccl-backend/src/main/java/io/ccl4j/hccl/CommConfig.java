package io.ccl4j.hccl;

import io.ccl4j.bindings.generated.ascend.HcclCommConfig;
import io.ccl4j.bindings.generated.ascend.HcclCommConfigInfo;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Writes an HcclCommConfig that every release reads correctly. The vendor's own initialiser is inline C++. */
final class CommConfig {
    /** The newest chip's code reads fields beyond the declared size, and must find zeros there. */
    private static final int ROOM = 4096;

    private CommConfig() {}

    /** {@code capability} is the library's, or 0 if it is too old to say. */
    static MemorySegment create(Arena arena, int capability, int bufferSize) {
        MemorySegment config = arena.allocate(ROOM, Long.BYTES);
        boolean hasNames = capability > hccl_h.HCCL_COMM_CONFIG_COMM_NAME();
        HcclCommConfigInfo.size(
                config, hasNames ? HcclCommConfig.hcclWorldRankID$offset() : HcclCommConfig.hcclCommName$offset());
        HcclCommConfigInfo.magicWord(config, hccl_h.HCCL_COMM_CONFIG_MAGIC_WORD());
        HcclCommConfigInfo.version(config, hasNames ? 5 : 1);
        HcclCommConfig.hcclBufferSize(config, bufferSize);
        HcclCommConfig.hcclDeterministic(
                config,
                capability > hccl_h.HCCL_COMM_CONFIG_SUPPORT_INIT_BY_ENV()
                        ? hccl_h.HCCL_COMM_DETERMINISTIC_CONFIG_NOT_SET()
                        : hccl_h.HCCL_COMM_DEFAULT_DETERMINISTIC());
        // Zero would be a real setting.
        HcclCommConfig.hcclRdmaTrafficClass(config, hccl_h.HCCL_COMM_TRAFFIC_CLASS_CONFIG_NOT_SET());
        HcclCommConfig.hcclRdmaServiceLevel(config, hccl_h.HCCL_COMM_SERVICE_LEVEL_CONFIG_NOT_SET());
        return config;
    }
}
