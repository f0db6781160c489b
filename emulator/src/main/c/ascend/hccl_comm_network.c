#include "hccl_comm_network.h"

#include <stdio.h>
#include <stdlib.h>

#define BASE_PORT 60000
#define DEVICE_PORT 16666

static const char *variable(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* Reads the next port or range of a list such as "60000,60010-60020". */
static bool next_range(const char **list, long *first, long *last) {
    char *end;
    if (!*list || (*last = *first = strtol(*list, &end, 10)) == 0) return false;
    if (*end == '-') *last = strtol(end + 1, &end, 10);
    *list = *end == ',' ? end + 1 : NULL;
    return true;
}

static bool is_busy(long port) {
    long first, last;
    for (const char *list = variable("CCL4J_EMULATOR_BUSY_PORTS"); next_range(&list, &first, &last);)
        if (port >= first && port <= last) return true;
    return false;
}

/* The older chips ignore the variable that gives a range. */
static HcclResult take(const char *range_variable, long first, long last) {
    char fixed[48];
    snprintf(fixed, sizeof fixed, "%ld-%ld", first, last);
    const char *ports = (ascend_chip == ASCEND_910B ? variable(range_variable) : NULL) ?: fixed;
    if (strcmp(ports, "auto") == 0) return HCCL_SUCCESS;
    for (const char *list = ports; next_range(&list, &first, &last);)
        for (long port = first; port <= last && port <= UINT16_MAX; port++)
            if (!is_busy(port)) return HCCL_SUCCESS;
    return emu_fail(HCCL_E_UNAVAIL, "no port of %s is free", ports);
}

HcclResult hccl_take_root_port(const emu_device *device) {
    int64_t base = BASE_PORT;
    if (emu_read_number("HCCL_IF_BASE_PORT", 1024, 65520, &base)) return HCCL_E_PARA;
    if (CANN_9) return take("HCCL_HOST_SOCKET_PORT_RANGE", base, base + 31);
    return take("HCCL_HOST_SOCKET_PORT_RANGE", base + device->physical, base + device->physical);
}

HcclResult hccl_take_device_port(void) { return take("HCCL_NPU_SOCKET_PORT_RANGE", DEVICE_PORT, DEVICE_PORT); }

HcclResult hccl_reach_root(const emu_group *group) {
    if (group->hosts == 1 || variable("HCCL_IF_IP") || variable("HCCL_SOCKET_IFNAME")) return HCCL_SUCCESS;
    return emu_fail(HCCL_E_TIMEOUT, "the first interface by name does not lead to the other hosts");
}
