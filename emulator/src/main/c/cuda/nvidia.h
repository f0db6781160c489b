/* What the stand-ins export, and the codes that they return, beyond the headers that ccl4j itself is built on. */
#ifndef EMU_NVIDIA_H
#define EMU_NVIDIA_H

#include <cuda.h>
#include <nccl.h>

enum {
    CU_NOT_INITIALIZED = 3,
    CU_INVALID_DEVICE = 101,
    CU_INVALID_CONTEXT = 201,
    CU_INVALID_HANDLE = 400,
    CU_NOT_FOUND = 500,
    CU_ILLEGAL_ADDRESS = 700,
    CU_PEER_ACCESS_NOT_ENABLED = 705,
    CU_CONTEXT_IS_DESTROYED = 709,
    CU_LAUNCH_FAILED = 719,
    CU_NOT_PERMITTED = 800,
    CU_UNKNOWN = 999
};

enum { ATTRIBUTE_UNIFIED_ADDRESSING = 41, ATTRIBUTE_CAPABILITY_MAJOR = 75, ATTRIBUTE_CAPABILITY_MINOR = 76 };
enum { EVENT_BLOCKING_SYNC = 1, EVENT_INTERPROCESS = 4 };
enum { MEMORYTYPE_UNIFIED = 4 };
enum { NCCL_FLOAT8_E4M3 = 10, NCCL_FLOAT8_E5M2 = 11 };

#define STREAM_LEGACY ((CUstream)1)
#define STREAM_PER_THREAD ((CUstream)2)

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
CUresult cuCtxGetDevice(CUdevice *device);
CUresult cuCtxSynchronize(void);
CUresult cuCtxDisablePeerAccess(CUcontext peer);

CUresult cuEventSynchronize(CUevent event);
CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument);

CUresult cuMemAllocHost_v2(void **address, size_t bytes);
CUresult cuMemFreeHost(void *address);
CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address);
CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t bytes);
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes);
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy);
CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy);

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank);
ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank);

#endif
