#include "support.h"

#include <limits.h>

_Thread_local CUstream stream;

int main(int count, char **arguments) { return run_tests("CUDA", count > 1 ? arguments[1] : ""); }

void start_rank(int rank) {
    use_device(rank);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
}

const char *last_error(void) { return ncclGetLastError(NULL); }

CUcontext use_device(int device) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}

CUstream new_stream(unsigned int flags) {
    CUstream created;
    OK(cuStreamCreate(&created, flags));
    return created;
}

CUevent record(CUstream on) {
    CUevent event;
    OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    OK(cuEventRecord(event, on));
    return event;
}

char *device_memory(size_t bytes) {
    CUdeviceptr address;
    OK(cuMemAlloc_v2(&address, bytes));
    return (char *)address;
}

void hold(CUstream held) { OK(cuLaunchHostFunc(held, await_flag, NULL)); }

char *upload(const void *values, size_t bytes) {
    char *device = device_memory(bytes);
    OK(cuMemcpyHtoD_v2(AT(device), values, bytes));
    OK(cuStreamSynchronize(NULL));
    return device;
}

void download(void *values, const void *device, size_t bytes) { OK(cuMemcpyDtoH_v2(values, AT(device), bytes)); }

void await_stream(void) { OK(cuStreamSynchronize(stream)); }

ncclConfig_t config_with(int blocking) {
    ncclConfig_t config;
    for (size_t at = 0; at < sizeof config; at += sizeof(int))
        memcpy((char *)&config + at, &(int){INT_MIN}, sizeof(int));
    config.size = 96;
    config.magic = 0xCAFEBEEF;
    config.version = 23007;
    config.netName = config.commName = NULL;
    config.blocking = blocking;
    return config;
}

ncclUniqueId share_id(int rank) {
    ncclUniqueId id;
    if (rank == 0) OK(ncclGetUniqueId(&id));
    share(rank, &id, sizeof id);
    return id;
}

ncclComm_t join(int size, int rank) {
    ncclComm_t comm;
    OK(ncclCommInitRank(&comm, size, share_id(rank), rank));
    return comm;
}

ncclComm_t join_without_blocking(int size, int rank) {
    ncclComm_t comm;
    ncclConfig_t config = config_with(0);
    EQUAL(ncclInProgress, ncclCommInitRankConfig(&comm, size, share_id(rank), rank, &config));
    OK(settled(comm));
    return comm;
}

int state_of(ncclComm_t comm) {
    ncclResult_t state;
    OK(ncclCommGetAsyncError(comm, &state));
    return state;
}

int settled(ncclComm_t comm) {
    int state;
    while ((state = state_of(comm)) == ncclInProgress) pause_ms(1);
    return state;
}

ncclResult_t send_bytes(const void *buffer, size_t bytes, int to, ncclComm_t comm) {
    return ncclSend(buffer, bytes, ncclUint8, to, comm, stream);
}

ncclResult_t receive_bytes(void *buffer, size_t bytes, int from, ncclComm_t comm) {
    return ncclRecv(buffer, bytes, ncclUint8, from, comm, stream);
}

ncclResult_t sum_ints(void *buffer, size_t count, ncclComm_t comm) {
    return ncclAllReduce(buffer, buffer, count, ncclInt32, ncclSum, comm, stream);
}
