/* What the stand-ins export, and the codes that they return, beyond the headers that ccl4j itself is built on. */
#ifndef EMU_CANN_H
#define EMU_CANN_H

#include <acl.h>
#include <aclnn.h>
#include <hccl.h>

/* The build sets CANN_RELEASE to 82 or 90. */
#define CANN_9 (CANN_RELEASE >= 90)

enum {
    ACL_INVALID_PARAM = 100000,
    ACL_UNINITIALIZED = 100001,
    ACL_REPEAT_FINALIZE = 100037,
    RT_PARAM_INVALID = 107000,
    RT_INVALID_DEVICE = 107001,
    RT_CONTEXT_NULL = 107002,
    RT_STREAM_CONTEXT = 107003,
    RT_ADDRESS_UNALIGNED = 107008,
    RT_STREAM_ABORT = 107023,
    RT_NOT_SUPPORTED = 207000,
    RT_NO_EVENT_RESOURCE = 207007,
    RT_NO_STREAM_RESOURCE = 207008,
    RT_INTERNAL_ERROR = 507000,
    RT_IPC_ERROR = 507022,
    RT_EVENT_SYNC_TIMEOUT = 507047,
    RT_TASK_TIMEOUT = 507048,
    RT_TASK_EXCEPTION = 507049,
    RT_DEVICE_MEMORY_ERROR = 507053,
    NN_NULL_ARGUMENT = 161001,
    NN_INVALID_ARGUMENT = 161002,
    NN_RUNTIME_ERROR = 361001
};

enum { MEMCPY_HOST_TO_HOST = 0 };
enum { EVENT_STREAM_PROGRESS = 2, EVENT_TIME_LINE = 8 };
enum { STREAM_COMPLETE = 0, STREAM_NOT_READY = 1 };
enum { MEMORY_DDR = 0, MEMORY_HBM = 1 };

aclError aclFinalize(void);
aclError aclrtGetDevice(int32_t *device);
aclError aclrtResetDevice(int32_t device);
aclError aclrtSynchronizeDevice(void);
aclError aclrtDeviceDisablePeerAccess(int32_t peer);
aclError aclrtCreateContext(aclrtContext *context, int32_t device);
aclError aclrtDestroyContext(aclrtContext context);

aclError aclrtDestroyStreamForce(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtStreamQuery(aclrtStream stream, int32_t *status);

aclError aclrtMallocHost(void **address, size_t bytes);
aclError aclrtFreeHost(void *address);
aclError aclrtMemcpyAsync(void *to, size_t capacity, const void *from, size_t bytes, aclrtMemcpyKind kind,
                          aclrtStream stream);
aclError aclrtMemsetAsync(void *address, size_t capacity, int32_t value, size_t bytes, aclrtStream stream);
aclError aclrtGetMemInfo(int32_t attribute, size_t *free_bytes, size_t *total_bytes);

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *error);
HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t *size);

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);
HcclResult HcclScatter(void *in, void *out, uint64_t count, HcclDataType type, uint32_t root, HcclComm comm,
                       aclrtStream stream);
HcclResult HcclAllGatherV(void *in, uint64_t count, void *out, const void *counts, const void *offsets,
                          HcclDataType type, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatterV(void *in, const void *counts, const void *offsets, void *out, uint64_t count,
                              HcclDataType type, HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclAlltoAll(const void *in, uint64_t inCount, HcclDataType inType, const void *out, uint64_t outCount,
                        HcclDataType outType, HcclComm comm, aclrtStream stream);

#if CANN_9
aclError aclrtLaunchHostFunc(aclrtStream stream, void (*function)(void *), void *argument);
aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t milliseconds);

/* The matrix holds a uint64_t count for each pair, as [sender][receiver]. */
HcclResult HcclAlltoAllVC(const void *in, const void *matrix, HcclDataType inType, const void *out,
                          HcclDataType outType, HcclComm comm, aclrtStream stream);
#endif

/* Mode 0 divides exactly, 1 rounds towards zero and 2 rounds down. */
aclnnStatus aclnnInplaceDivModsGetWorkspaceSize(aclTensor *tensor, const aclScalar *divisor, int32_t mode,
                                                uint64_t *workspaceBytes, aclOpExecutor **executor);
aclnnStatus aclnnInplaceDivMods(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

#endif
