/* NCCL as the emulator exports it. */
#ifndef CCL4J_EMULATOR_NCCL_H
#define CCL4J_EMULATOR_NCCL_H

#include "cuda_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/nccl.h>

#define NCCL_MAJOR 2
#define NCCL_MINOR 30
#define NCCL_PATCH 7
#define NCCL_VERSION(major, minor, patch) ((major) * 10000 + (minor) * 100 + (patch))
#define NCCL_VERSION_CODE NCCL_VERSION(NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH)

#define ncclChar ncclInt8
#define ncclInt ncclInt32
#define ncclHalf ncclFloat16
#define ncclFloat ncclFloat32
#define ncclDouble ncclFloat64

/* A config that leaves everything to the library. */
#define CCL4J_UNSET_2 NCCL_CONFIG_UNDEF_INT, NCCL_CONFIG_UNDEF_INT
#define CCL4J_UNSET_4 CCL4J_UNSET_2, CCL4J_UNSET_2
#define NCCL_CONFIG_INITIALIZER                                                                        \
    {sizeof(ncclConfig_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, CCL4J_UNSET_4, NULL, CCL4J_UNSET_2, NULL, \
     CCL4J_UNSET_4,        CCL4J_UNSET_4,  CCL4J_UNSET_2}

#define NCCL_WIN_DEFAULT 0
#define NCCL_WIN_COLL_SYMMETRIC 1

typedef void *ncclWindow_t;

/* Communicators */
ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank);
ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *devices);
ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank);
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device);

/* Memory */
ncclResult_t ncclMemAlloc(void **address, size_t bytes);
ncclResult_t ncclMemFree(void *address);
ncclResult_t ncclCommRegister(ncclComm_t comm, void *buffer, size_t bytes, void **registration);
ncclResult_t ncclCommDeregister(ncclComm_t comm, void *registration);
ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t bytes, ncclWindow_t *window, int flags);
ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window);

#ifdef __cplusplus
}
#endif

#endif
