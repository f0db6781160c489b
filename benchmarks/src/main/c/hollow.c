/*
 * The vendors' libraries with nothing inside: every call succeeds at once, and no data moves. Here are the calls that
 * must give an answer. The Makefile defines all the others that our headers declare.
 */
#include "hccl.h"
#include "nccl.h"

#include <stdio.h>

enum { DEVICES = 2 };

/* Handles and device addresses are never followed, but they must differ and be aligned. */
static uint64_t fresh(size_t bytes) {
    static _Atomic uint64_t next = 1ULL << 44;
    uint64_t span = (bytes | 511) + 1;
    return (next += span) - span;
}

static int handle(void **out) {
    *out = (void *)fresh(1);
    return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

aclError aclrtGetVersion(int32_t *major, int32_t *minor, int32_t *patch) { return *major = *minor = *patch = 0; }
const char *aclGetRecentErrMsg(void) { return ""; }
const char *aclrtGetSocName(void) { return "Ascend910B1"; }
aclError aclrtGetCurrentContext(aclrtContext *context) { return handle(context); }
aclError aclrtCreateStream(aclrtStream *stream) { return handle(stream); }
aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags) { return handle(event); }

aclError aclrtGetDeviceCount(uint32_t *count) {
    *count = DEVICES;
    return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status) {
    *status = ACL_EVENT_RECORDED_STATUS_COMPLETE;
    return ACL_SUCCESS;
}

aclError aclrtMalloc(void **address, size_t bytes, aclrtMemMallocPolicy policy) {
    *address = (void *)fresh(bytes);
    return ACL_SUCCESS;
}

HcclResult HcclCommInitRootInfo(uint32_t size, const HcclRootInfo *info, uint32_t rank, HcclComm *comm) {
    return handle(comm);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return handle(context); }
CUresult cuStreamCreate(CUstream *stream, unsigned int flags) { return handle(stream); }
CUresult cuEventCreate(CUevent *event, unsigned int flags) { return handle(event); }

CUresult cuDriverGetVersion(int *version) {
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
    snprintf(name, (size_t)capacity, "hollow");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    *uuid = (CUuuid){{(char)device}};
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    *free = *total = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = INT32_MAX;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    *address = fresh(bytes);
    return CUDA_SUCCESS;
}

const char *ncclGetErrorString(ncclResult_t code) { return ""; }
const char *ncclGetLastError(ncclComm_t ignored) { return ""; }

ncclResult_t ncclGetVersion(int *version) {
    *version = 23007;
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    return handle(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    *state = ncclSuccess;
    return ncclSuccess;
}
