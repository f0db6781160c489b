/* HCCL as the emulator exports it: what ccl4j's bindings declare, and more. */
#ifndef CCL4J_EMULATOR_HCCL_HCCL_H
#define CCL4J_EMULATOR_HCCL_HCCL_H

#include <acl/acl_rt.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/hccl.h>

/* The matrix holds a uint64_t count for each pair, as [sender][receiver]. The profile cann-8.2 lacks this. */
HcclResult HcclAlltoAllVC(const void *in, const void *matrix, HcclDataType inType, const void *out,
                          HcclDataType outType, HcclComm comm, aclrtStream stream);

/* Zero-copy and symmetric memory. These link, except in the profile cann-8.2, but are not supported. */
typedef void *HcclCommSymWindow;

HcclResult HcclCommSetMemoryRange(HcclComm comm, void *start, size_t bytes, size_t alignment, uint64_t flags);
HcclResult HcclCommUnsetMemoryRange(HcclComm comm, void *start);
HcclResult HcclCommActivateCommMemory(HcclComm comm, void *address, size_t bytes, size_t offset,
                                      aclrtDrvMemHandle memory, uint64_t flags);
HcclResult HcclCommDeactivateCommMemory(HcclComm comm, void *address);
HcclResult HcclCommSymWinRegister(HcclComm comm, void *address, uint64_t bytes, HcclCommSymWindow *window,
                                  uint32_t flags);
HcclResult HcclCommSymWinDeregister(HcclCommSymWindow window);

/* Gives every field the value that leaves it to the environment. As in CANN, no library exports this. */
static inline void HcclCommConfigInit(HcclCommConfig *config) {
    const HcclCommConfigInfo head = {sizeof *config, HCCL_COMM_CONFIG_MAGIC_WORD, 11, 0};
    if (!config) return;
    memset(config, 0, sizeof *config);
    memcpy(config->reserved, &head, sizeof head);
    config->hcclBufferSize = config->hcclDeterministic = UINT32_MAX;
    config->hcclRdmaTrafficClass = config->hcclRdmaServiceLevel = UINT32_MAX;
    config->hcclExecTimeOut = -1;
    config->hcclQos = config->hcclChannelSqDepth = UINT32_MAX;
    config->hcclSymWinMaxMemSizePerRank = HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE;
}

#ifdef __cplusplus
}
#endif

#endif
