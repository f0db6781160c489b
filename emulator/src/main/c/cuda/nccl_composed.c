/* The calls that NCCL builds from its other calls and the runtime's. The log shows those in their place. */
#include "communicator.h"

static ncclResult_t result_of(cudaError_t error) { return error ? ncclUnhandledCudaError : ncclSuccess; }

ncclResult_t ncclMemAlloc(void **address, size_t bytes) { return result_of(cudaMalloc(address, bytes)); }

ncclResult_t ncclMemFree(void *address) { return result_of(cudaFree(address)); }

static int check_devices(const ncclComm_t *comms, int count, const int *devices, int installed) {
    emu_note("nDevices=%d", count);
    TRY(nccl_not_null(comms, "the result pointer"));
    if (count < 0) return emu_refuse(ncclInvalidArgument, "there cannot be %d devices", count);
    for (int i = 0; i < count; i++) {
        int device = devices ? devices[i] : i;
        if (device < 0 || device >= installed)
            return emu_refuse(ncclInvalidArgument, "there is no device %d among %d", device, installed);
    }
    return 0;
}

static ncclResult_t join_all(ncclComm_t *comms, int count, const int *devices) {
    ncclUniqueId id;
    TRY(ncclGetUniqueId(&id));
    TRY(ncclGroupStart());
    ncclResult_t result = ncclSuccess;
    for (int rank = 0; rank < count && !result; rank++)
        result = result_of(cudaSetDevice(devices ? devices[rank] : rank))
                     ?: ncclCommInitRank(&comms[rank], count, id, rank);
    ncclResult_t ending = ncclGroupEnd();
    return result ?: ending;
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *devices) {
    int current, installed;
    TRY(result_of(cudaGetDevice(&current) ?: cudaGetDeviceCount(&installed)));
    emu_enter(__func__);
    TRY(NCCL_RUN(NULL, check_devices(comms, count, devices, installed)));
    ncclResult_t result = join_all(comms, count, devices);
    cudaSetDevice(current);
    return result;
}
