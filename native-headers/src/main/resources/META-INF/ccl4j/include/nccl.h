/* The part of the NVIDIA Collective Communications Library (NCCL) that ccl4j calls. Release 2.19 has all but one call. */
#ifndef CCL4J_NCCL_H
#define CCL4J_NCCL_H

#include "cuda.h"

typedef void *ncclComm_t;

typedef enum {
    ncclSuccess = 0,
    ncclUnhandledCudaError = 1,
    ncclSystemError = 2,
    ncclInternalError = 3,
    ncclInvalidArgument = 4,
    ncclInvalidUsage = 5,
    ncclRemoteError = 6,
    ncclInProgress = 7
} ncclResult_t;

typedef enum {
    ncclInt8 = 0,
    ncclUint8 = 1,
    ncclInt32 = 2,
    ncclUint32 = 3,
    ncclInt64 = 4,
    ncclUint64 = 5,
    ncclFloat16 = 6,
    ncclFloat32 = 7,
    ncclFloat64 = 8,
    ncclBfloat16 = 9
} ncclDataType_t;

/* ncclRedOpCreatePreMulSum makes further values, up to ncclMaxRedOp. */
typedef enum {
    ncclSum = 0,
    ncclProd = 1,
    ncclMax = 2,
    ncclMin = 3,
    ncclAvg = 4,
    ncclMaxRedOp = 0x7FFFFFFF
} ncclRedOp_t;

typedef enum { ncclScalarHostImmediate = 1 } ncclScalarResidence_t;

typedef enum { ncclStatGpuMemTotal = 3 } ncclCommMemStat_t;

#define NCCL_UNIQUE_ID_BYTES 128
#define NCCL_API_MAGIC 0xCAFEBEEFu
#define NCCL_CONFIG_UNDEF_INT (-0x7FFFFFFF - 1)

typedef struct {
    char internal[NCCL_UNIQUE_ID_BYTES];
} ncclUniqueId;

/* As release 2.30.7 has it. Older ones read only the fields that they know. */
typedef struct {
    size_t size;
    unsigned int magic;
    unsigned int version;
    int blocking;
    int cgaClusterSize;
    int minCTAs;
    int maxCTAs;
    const char *netName;
    int splitShare;
    int trafficClass;
    const char *commName;
    int collnetEnable;
    int CTAPolicy;
    int shrinkShare;
    int nvlsCTAs;
    int nChannelsPerNetPeer;
    int nvlinkCentricSched;
    int graphUsageMode;
    int numRmaCtx;
    int maxP2pPeers;
    int graphStreamOrdering;
} ncclConfig_t;

/* Process */
ncclResult_t ncclGetVersion(int *version);
const char *ncclGetErrorString(ncclResult_t code);
const char *ncclGetLastError(ncclComm_t ignored);

/* Communicators */
ncclResult_t ncclGetUniqueId(ncclUniqueId *id);
ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config);
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state);
ncclResult_t ncclCommCount(ncclComm_t comm, int *size);
ncclResult_t ncclCommFinalize(ncclComm_t comm);
ncclResult_t ncclCommDestroy(ncclComm_t comm);
ncclResult_t ncclCommAbort(ncclComm_t comm);

/* From release 2.29.7 on. */
ncclResult_t ncclCommMemStats(ncclComm_t comm, ncclCommMemStat_t which, uint64_t *value);

/* A reduction for one communicator and one type, which is also the factor's. */
ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *factor, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm);
ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm);

/* Calls between these two are queued together, at the end. A group belongs to its thread. */
ncclResult_t ncclGroupStart(void);
ncclResult_t ncclGroupEnd(void);

/* Point to point. Counts are in elements. */
ncclResult_t ncclSend(const void *buffer, size_t count, ncclDataType_t type, int to, ncclComm_t comm, CUstream stream);
ncclResult_t ncclRecv(void *buffer, size_t count, ncclDataType_t type, int from, ncclComm_t comm, CUstream stream);

/* Collectives. Where the two sides differ in size, the count is that of one rank's part. */
ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           CUstream stream);
ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, CUstream stream);
ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op, int root,
                        ncclComm_t comm, CUstream stream);
ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type, ncclComm_t comm,
                           CUstream stream);
ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                               ncclComm_t comm, CUstream stream);

#endif
