#include "hccl_config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NOT_SET UINT32_MAX
#define NEWEST_VERSION (CANN_9 ? 11u : 5u)
#define MAX_DETERMINISTIC (CANN_9 ? 2u : 1u)
#define MAX_EXPANSION_MODE 3
#define EXECUTION_TIMEOUT_OFFSET 316

/* The bytes that the library reads from a config of each version. */
static const uint64_t CONFIG_BYTES[] = {[1] = 32, 160, 288, 292, 300, 312, 313, 2104, 2232, 2232, 2248};

static int64_t execution_timeout(int64_t seconds) { return seconds == 0 ? EMU_NEVER : seconds * EMU_SECOND; }

static emu_status read_determinism(uint32_t *level) {
    static const char *const LEVELS[] = {"false", "true", "strict"};
    const char *text = getenv("HCCL_DETERMINISTIC");
    if (!text || !*text) return EMU_OK;
    for (*level = 0; *level <= MAX_DETERMINISTIC; ++*level)
        if (strcasecmp(text, LEVELS[*level]) == 0) return EMU_OK;
    return emu_refuse(EMU_INVALID, "HCCL_DETERMINISTIC=%s is not a value that this release knows", text);
}

static emu_status read_environment(hccl_settings *settings) {
    int64_t buffer_mib = HCCL_COMM_DEFAULT_BUFFSIZE, connect = 120, execute = 1836, no_whitelist = 1, port = 60000;
    TRY(emu_read_number("HCCL_BUFFSIZE", 1, INT32_MAX, &buffer_mib));
    TRY(emu_read_number("HCCL_CONNECT_TIMEOUT", 120, 7200, &connect));
    TRY(emu_read_number("HCCL_EXEC_TIMEOUT", 0, INT32_MAX, &execute));
    TRY(emu_read_number("HCCL_IF_BASE_PORT", 1024, 65520, &port));
    TRY(emu_read_number("HCCL_WHITELIST_DISABLE", 0, 1, &no_whitelist));
    if (!no_whitelist && !getenv("HCCL_WHITELIST_FILE"))
        return emu_refuse(EMU_INVALID, "HCCL_WHITELIST_DISABLE=0 needs HCCL_WHITELIST_FILE");
    *settings = (hccl_settings){.buffer_mib = (uint64_t)buffer_mib,
                                .connect_timeout = emu_settings.connect_timeout ? emu_settings.connect_timeout
                                                                                : (connect + 20) * EMU_SECOND,
                                .execution_timeout = execution_timeout(execute)};
    return read_determinism(&settings->deterministic);
}

static emu_status read_version(const char *config, uint32_t *version) {
    HcclCommConfigInfo info;
    memcpy(&info, config, sizeof info);
    emu_note("configSize=%lu configVersion=%u", info.size, info.version);
    if (info.magicWord != HCCL_COMM_CONFIG_MAGIC_WORD)
        return emu_refuse(EMU_INVALID, "the config's magic word is %#x", info.magicWord);
    *version = info.version < NEWEST_VERSION ? info.version : NEWEST_VERSION;
    if (*version == 0 || info.size < CONFIG_BYTES[*version])
        return emu_refuse(EMU_INVALID, "a config of %lu bytes cannot be of version %u", info.size, info.version);
    return EMU_OK;
}

static emu_status read_config(const char *bytes, hccl_settings *settings) {
    uint32_t version = 0;
    TRY(read_version(bytes, &version));
    HcclCommConfig config = {0};
    memcpy(&config, bytes, CONFIG_BYTES[version < 5 ? version : 5]);
    int32_t seconds = -1;
    if (version >= 8) memcpy(&seconds, bytes + EXECUTION_TIMEOUT_OFFSET, sizeof seconds);

    if (config.hcclBufferSize == 0) return emu_refuse(EMU_INVALID, "hcclBufferSize must be at least 1");
    if (config.hcclDeterministic != NOT_SET && config.hcclDeterministic > MAX_DETERMINISTIC)
        return emu_refuse(EMU_INVALID, "hcclDeterministic cannot be %u", config.hcclDeterministic);
    if (!memchr(config.hcclCommName, 0, sizeof config.hcclCommName) ||
        !memchr(config.hcclUdi, 0, sizeof config.hcclUdi))
        return emu_refuse(EMU_INVALID, "hcclCommName or hcclUdi is not terminated");
    if (config.hcclOpExpansionMode > MAX_EXPANSION_MODE)
        return emu_refuse(EMU_INVALID, "hcclOpExpansionMode cannot be %u", config.hcclOpExpansionMode);
    if (seconds < -1) return emu_refuse(EMU_INVALID, "hcclExecTimeOut cannot be %d", seconds);

    if (config.hcclBufferSize != NOT_SET) settings->buffer_mib = config.hcclBufferSize;
    if (config.hcclDeterministic != NOT_SET) settings->deterministic = config.hcclDeterministic;
    if (seconds != -1) settings->execution_timeout = execution_timeout(seconds);
    strcpy(settings->name, config.hcclCommName);
    return EMU_OK;
}

HcclResult hccl_read_settings(const HcclCommConfig *config, hccl_settings *settings) {
    static hccl_settings environment;
    static bool known;
    if (!known && read_environment(&environment)) return HCCL_E_PARA;
    known = true;
    *settings = environment;
    return config ? ascend_hccl_result(read_config((const char *)config, settings)) : HCCL_SUCCESS;
}

uint32_t HcclGetCommConfigCapability(void) {
    emu_enter(__func__);
    if (ASCEND_RUN_ON(ASCEND_NO_DEVICE, 0)) return 0;
    return CANN_9 ? 12 : 5;
}
