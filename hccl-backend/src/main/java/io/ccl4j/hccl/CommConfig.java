package io.ccl4j.hccl;

import io.ccl4j.bindings.generated.ascend.HcclCommConfig;
import io.ccl4j.bindings.generated.ascend.HcclCommConfigInfo;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/**
 * Writes an HcclCommConfig. It declares the oldest version that holds the options, so that a release reads no field
 * that it has in another place. The vendor's own initialiser is inline C++.
 */
final class CommConfig {
    /** The newest chip's code reads fields beyond the declared size, and must find their defaults there. */
    private static final int ROOM = 4096;

    /** Leaves a field to the environment. Zero would be a real setting. */
    private static final int NOT_SET = -1;

    private CommConfig() {}

    /** The release supports the options. */
    static MemorySegment create(Arena arena, Release release, int bufferSize, Map<CommOption, String> options) {
        MemorySegment config = arena.allocate(ROOM, Long.BYTES);
        int version = release.hasField(hccl_h.HCCL_COMM_CONFIG_COMM_NAME()) ? 5 : 1;
        for (CommOption option : options.keySet()) version = Math.max(version, versionOf(option));
        HcclCommConfigInfo.size(config, sizeOf(version));
        HcclCommConfigInfo.magicWord(config, hccl_h.HCCL_COMM_CONFIG_MAGIC_WORD());
        HcclCommConfigInfo.version(config, version);
        HcclCommConfig.hcclBufferSize(config, bufferSize);
        HcclCommConfig.hcclDeterministic(
                config,
                release.hasField(hccl_h.HCCL_COMM_CONFIG_SUPPORT_INIT_BY_ENV())
                        ? NOT_SET
                        : hccl_h.HCCL_COMM_DEFAULT_DETERMINISTIC());
        HcclCommConfig.hcclRdmaTrafficClass(config, NOT_SET);
        HcclCommConfig.hcclRdmaServiceLevel(config, NOT_SET);
        HcclCommConfig.hcclExecTimeOut(config, NOT_SET);
        HcclCommConfig.hcclQos(config, NOT_SET);
        HcclCommConfig.hcclSymWinMaxMemSizePerRank(config, hccl_h.HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE());
        HcclCommConfig.hcclChannelSqDepth(config, NOT_SET);
        options.forEach((option, value) -> write(config, option, value));
        return config;
    }

    private static void write(MemorySegment config, CommOption option, String value) {
        switch (option) {
            case HCCL_COMM_NAME -> HcclCommConfig.hcclCommName(config).setString(0, value);
            case HCCL_DETERMINISTIC -> HcclCommConfig.hcclDeterministic(config, CommOption.DETERMINISM.indexOf(value));
            case HCCL_OP_EXPANSION_MODE ->
                HcclCommConfig.hcclOpExpansionMode(config, CommOption.EXPANSION_MODES.indexOf(value));
            case HCCL_RDMA_TC -> HcclCommConfig.hcclRdmaTrafficClass(config, Integer.parseInt(value));
            case HCCL_RDMA_SL -> HcclCommConfig.hcclRdmaServiceLevel(config, Integer.parseInt(value));
            case HCCL_EXEC_TIMEOUT -> HcclCommConfig.hcclExecTimeOut(config, Integer.parseInt(value));
            case HCCL_ALGO -> HcclCommConfig.hcclAlgo(config).setString(0, value);
            case HCCL_OP_RETRY_ENABLE -> HcclCommConfig.hcclRetryEnable(config).setString(0, value);
            case HCCL_OP_RETRY_PARAMS -> HcclCommConfig.hcclRetryParams(config).setString(0, value);
            case HCCL_SDMA_QOS -> HcclCommConfig.hcclQos(config, Integer.parseInt(value));
        }
    }

    private static int versionOf(CommOption option) {
        return switch (option) {
            case HCCL_DETERMINISTIC -> 1;
            case HCCL_COMM_NAME, HCCL_OP_EXPANSION_MODE, HCCL_RDMA_TC, HCCL_RDMA_SL -> 5;
            case HCCL_EXEC_TIMEOUT, HCCL_ALGO, HCCL_OP_RETRY_ENABLE, HCCL_OP_RETRY_PARAMS -> 8;
            case HCCL_SDMA_QOS -> 10;
        };
    }

    /** Each version ends where the next one's first field begins, or from version 6 on at the next multiple of 8. */
    private static long sizeOf(int version) {
        return switch (version) {
            case 1 -> HcclCommConfig.hcclCommName$offset();
            case 5 -> HcclCommConfig.hcclWorldRankID$offset();
            case 8 -> Math.ceilDiv(HcclCommConfig.hcclBufferName$offset(), Long.BYTES) * Long.BYTES;
            default -> HcclCommConfig.hcclChannelSqDepth$offset();
        };
    }
}
