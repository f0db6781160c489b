/*
 * The functions that programs link but can do without. Each fails with the vendor's code for "not supported", and is
 * logged. The Makefile compiles this table once for each library, with IN_ and that library's name defined.
 */
#include <stdint.h>

#include "core/call.h"

/* No argument is read, and the result has room for a pointer, so one signature serves for all. */
#define UNSUPPORTED(name, result)                  \
    intptr_t name(void) {                          \
        emu_enter(#name);                          \
        return emu_leave(emu_unsupported(result)); \
    }

enum { NULL_POINTER = 0, HCCL_NOT_SUPPORTED = 5, CUDA_NOT_SUPPORTED = 801, ACL_NOT_SUPPORTED = 207000 };

#ifdef IN_libacl_rt
/* Virtual memory */
UNSUPPORTED(aclrtFreePhysical, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtMallocPhysical, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtMapMem, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtMemGetAllocationGranularity, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtReleaseMemAddress, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtReserveMemAddress, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtUnmapMem, ACL_NOT_SUPPORTED)

/* Kernels */
UNSUPPORTED(aclrtBinaryGetFunction, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtBinaryLoadFromFile, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtBinaryUnLoad, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtKernelArgsAppend, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtKernelArgsFinalize, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtKernelArgsInit, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclrtLaunchKernelWithConfig, ACL_NOT_SUPPORTED)
#endif

#ifdef IN_libhcomm
/* Zero-copy and symmetric memory */
UNSUPPORTED(HcclCommActivateCommMemory, HCCL_NOT_SUPPORTED)
UNSUPPORTED(HcclCommDeactivateCommMemory, HCCL_NOT_SUPPORTED)
UNSUPPORTED(HcclCommSetMemoryRange, HCCL_NOT_SUPPORTED)
UNSUPPORTED(HcclCommSymWinDeregister, HCCL_NOT_SUPPORTED)
UNSUPPORTED(HcclCommSymWinRegister, HCCL_NOT_SUPPORTED)
UNSUPPORTED(HcclCommUnsetMemoryRange, HCCL_NOT_SUPPORTED)
#endif

#ifdef IN_libmsprofiler
UNSUPPORTED(aclprofCreateConfig, NULL_POINTER)
UNSUPPORTED(aclprofDestroyConfig, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclprofFinalize, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclprofInit, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclprofStart, ACL_NOT_SUPPORTED)
UNSUPPORTED(aclprofStop, ACL_NOT_SUPPORTED)
#endif

#ifdef IN_libcudart
UNSUPPORTED(cudaEventElapsedTime, CUDA_NOT_SUPPORTED)
#endif
