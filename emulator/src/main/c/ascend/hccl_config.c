#include "hccl_config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NOT_SET UINT32_MAX
#define NEWEST_VERSION (CANN_9 ? 11u : 5u)
#define MAX_DETERMINISTIC (CANN_9 && ascend_chip == ASCEND_910B ? 2u : 1u)
#define VECTOR_CORES 3
#define MAX_EXPANSION_MODE (CANN_9 ? 4u : 3u)
#define MAX_EXECUTION_SECONDS (ascend_chip == ASCEND_910B ? INT32_MAX : 17340)

/* The bytes that the library reads from a config of each version. */
static const uint64_t CONFIG_BYTES[] = {[1] = 32, 160, 288, 292, 300, 312, 313, 2104, 2232, 2240, 2248};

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
    TRY(emu_read_number("HCCL_EXEC_TIMEOUT", 0, MAX_EXECUTION_SECONDS, &execute));
    TRY(emu_read_number("HCCL_IF_BASE_PORT", 1024, 65520, &port));
    TRY(emu_read_number("HCCL_WHITELIST_DISABLE", 0, 1, &no_whitelist));
    if (!no_whitelist && !getenv("HCCL_WHITELIST_FILE"))
        return emu_refuse(EMU_INVALID, "HCCL_WHITELIST_DISABLE=0 needs HCCL_WHITELIST_FILE");
    *settings = (hccl_settings){.buffer_mib = (uint64_t)buffer_mib,
                                .connect_timeout = emu_settings.connect_timeout ? emu_settings.connect_timeout
                                                                                : (connect + 20) * EMU_SECOND,
                                .execution_timeout = execution_timeout(execute)};
    settings->on_vector_cores = strcmp(getenv("HCCL_OP_EXPANSION_MODE") ?: "", "AIV") == 0;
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

static bool exceeds(uint32_t value, uint32_t most) { return value != NOT_SET && value > most; }

static emu_status check_text(const char *name, const char *text, size_t capacity) {
    if (!memchr(text, 0, capacity)) return emu_refuse(EMU_INVALID, "%s is not terminated", name);
    if (!*text) return EMU_OK;
    char word[128] = "";
    for (size_t length = 0; *text && length < sizeof word - 1; text++)
        if (*text > ' ') word[length++] = *text;
    emu_note("%s=%s", name, word);
    return EMU_OK;
}

static void note_number(const char *name, uint32_t value, uint32_t unset) {
    if (value != unset) emu_note("%s=%u", name, value);
}

/* The emulator has no network, so these are only checked and logged. */
static emu_status check_tuning(const HcclCommConfig *config) {
    uint32_t class = config->hcclRdmaTrafficClass, count, hold, interval;
    if (exceeds(class, 255) || (class != NOT_SET && class % 4 != 0))
        return emu_refuse(EMU_INVALID, "hcclRdmaTrafficClass cannot be %u", class);
    if (exceeds(config->hcclRdmaServiceLevel, 7) || exceeds(config->hcclQos, 7))
        return emu_refuse(EMU_INVALID, "hcclRdmaServiceLevel and hcclQos must be from 0 to 7");
    if (config->hcclSymWinMaxMemSizePerRank == 0)
        return emu_refuse(EMU_INVALID, "hcclSymWinMaxMemSizePerRank must be at least 1");
    TRY(check_text("algo", config->hcclAlgo, sizeof config->hcclAlgo));
    TRY(check_text("retryEnable", config->hcclRetryEnable, sizeof config->hcclRetryEnable));
    TRY(check_text("retryParams", config->hcclRetryParams, sizeof config->hcclRetryParams));
    if (config->hcclRetryParams[0] &&
        sscanf(config->hcclRetryParams, "MaxCnt:%u, HoldTime:%u, IntervalTime:%u", &count, &hold, &interval) != 3)
        return emu_refuse(EMU_INVALID, "hcclRetryParams cannot be %s", config->hcclRetryParams);
    note_number("deterministic", config->hcclDeterministic, NOT_SET);
    note_number("expansionMode", config->hcclOpExpansionMode, 0);
    note_number("trafficClass", class, NOT_SET);
    note_number("serviceLevel", config->hcclRdmaServiceLevel, NOT_SET);
    note_number("execTimeOut", (uint32_t)config->hcclExecTimeOut, NOT_SET);
    note_number("qos", config->hcclQos, NOT_SET);
    return check_text("name", config->hcclCommName, sizeof config->hcclCommName);
}

static emu_status read_config(const char *bytes, hccl_settings *settings) {
    uint32_t version = 0;
    TRY(read_version(bytes, &version));
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    memcpy(&config, bytes, CONFIG_BYTES[version]);
    int32_t seconds = config.hcclExecTimeOut;

    if (config.hcclBufferSize == 0) return emu_refuse(EMU_INVALID, "hcclBufferSize must be at least 1");
    if (config.hcclDeterministic != NOT_SET && config.hcclDeterministic > MAX_DETERMINISTIC)
        return emu_refuse(EMU_INVALID, "hcclDeterministic cannot be %u", config.hcclDeterministic);
    if (!memchr(config.hcclCommName, 0, sizeof config.hcclCommName) ||
        !memchr(config.hcclUdi, 0, sizeof config.hcclUdi))
        return emu_refuse(EMU_INVALID, "hcclCommName or hcclUdi is not terminated");
    if (config.hcclOpExpansionMode > MAX_EXPANSION_MODE)
        return emu_refuse(EMU_INVALID, "hcclOpExpansionMode cannot be %u", config.hcclOpExpansionMode);
    if (seconds < -1 || seconds > MAX_EXECUTION_SECONDS)
        return emu_refuse(EMU_INVALID, "hcclExecTimeOut cannot be %d", seconds);
    TRY(check_tuning(&config));

    if (config.hcclBufferSize != NOT_SET) settings->buffer_mib = config.hcclBufferSize;
    if (config.hcclDeterministic != NOT_SET) settings->deterministic = config.hcclDeterministic;
    if (seconds != -1) settings->execution_timeout = execution_timeout(seconds);
    if (config.hcclOpExpansionMode) settings->on_vector_cores = config.hcclOpExpansionMode >= VECTOR_CORES;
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
