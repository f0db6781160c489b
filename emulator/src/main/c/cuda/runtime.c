/*
 * The CUDA runtime, for programs without kernels. Like the real one it is built on the driver, whose calls the log
 * shows. The two give the same number to each error that both have.
 */
#include <string.h>

#include "state.h"

static _Thread_local cudaError_t last_error;

/* Ends a call: with the driver's result, once the thread has a context. */
#define IN_CONTEXT(call) finish(ensure_context() ?: (int)(call))

static cudaError_t finish(int result) {
    if (result != cudaSuccess && result != cudaErrorNotReady) last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

static int refuse(const char *function, int result, const char *why) {
    emu_enter(function);
    return emu_leave(emu_refuse(result, "%s", why));
}

/* Devices */

/* The runtime retains each primary context once, and never releases it. */
static int select_device(int device) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CUcontext contexts[EMU_MAX_DEVICES];
    CUcontext context = NULL;
    pthread_mutex_lock(&lock);
    if ((unsigned)device < EMU_MAX_DEVICES) context = contexts[device];
    int result = context ? 0 : (int)(cuInit(0) ?: cuDevicePrimaryCtxRetain(&context, device));
    if (!result) contexts[device] = context;
    pthread_mutex_unlock(&lock);
    return result ?: (int)cuCtxSetCurrent(context);
}

/* A thread that has not chosen a device works on the first. */
static int ensure_context(void) { return cuda_current_handle ? 0 : select_device(0); }

cudaError_t cudaSetDevice(int device) { return finish(select_device(device)); }

cudaError_t cudaGetDevice(int *device) { return IN_CONTEXT(cuCtxGetDevice(device)); }

cudaError_t cudaGetDeviceCount(int *count) {
    if (count) *count = 0;
    return finish(cuInit(0) ?: cuDeviceGetCount(count));
}

static int describe(struct cudaDeviceProp *properties, int device) {
    if (!properties) return refuse("cudaGetDeviceProperties", cudaErrorInvalidValue, "the result pointer is null");
    memset(properties, 0, sizeof *properties);
    TRY(cuInit(0));
    TRY(cuDeviceGetName(properties->name, sizeof properties->name, device));
    TRY(cuDeviceGetUuid_v2(&properties->uuid, device));
    TRY(cuDeviceGetAttribute(&properties->major, (CUdevice_attribute)ATTRIBUTE_CAPABILITY_MAJOR, device));
    TRY(cuDeviceGetAttribute(&properties->minor, (CUdevice_attribute)ATTRIBUTE_CAPABILITY_MINOR, device));
    properties->totalGlobalMem = emu_settings.device_bytes;
    return 0;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    return finish(describe(properties, device));
}

cudaError_t cudaDeviceSynchronize(void) { return IN_CONTEXT(cuCtxSynchronize()); }

/* Errors */

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *text;
    if (error == cudaErrorInvalidMemcpyDirection) return "invalid direction of a copy";
    return cuGetErrorString((CUresult)error, &text) ? "unrecognized error code" : text;
}

/* Streams and events */

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags) {
    return IN_CONTEXT(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return IN_CONTEXT(cuStreamDestroy_v2(stream)); }

cudaError_t cudaStreamQuery(cudaStream_t stream) { return IN_CONTEXT(cuStreamQuery(stream)); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return IN_CONTEXT(cuStreamSynchronize(stream)); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
    return IN_CONTEXT(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags) {
    return IN_CONTEXT(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return IN_CONTEXT(cuEventDestroy_v2(event)); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return IN_CONTEXT(cuEventRecord(event, stream)); }

cudaError_t cudaEventQuery(cudaEvent_t event) { return IN_CONTEXT(cuEventQuery(event)); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return IN_CONTEXT(cuEventSynchronize(event)); }

/* Memory. Unlike the driver, the runtime takes an empty allocation and a null pointer to free. */

cudaError_t cudaMalloc(void **address, size_t bytes) {
    if (address) *address = NULL;
    return IN_CONTEXT(address && bytes == 0 ? 0 : cuMemAlloc_v2((CUdeviceptr *)address, bytes));
}

cudaError_t cudaFree(void *address) { return IN_CONTEXT(address ? cuMemFree_v2((CUdeviceptr)address) : 0); }

cudaError_t cudaMallocHost(void **address, size_t bytes) {
    if (address) *address = NULL;
    return IN_CONTEXT(address && bytes == 0 ? 0 : cuMemAllocHost_v2(address, bytes));
}

cudaError_t cudaFreeHost(void *address) { return IN_CONTEXT(address ? cuMemFreeHost(address) : 0); }

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    return IN_CONTEXT(cuMemGetInfo_v2(free_bytes, total_bytes));
}

cudaError_t cudaMemset(void *address, int value, size_t bytes) {
    return IN_CONTEXT(cuMemsetD8_v2((CUdeviceptr)address, (unsigned char)value, bytes));
}

cudaError_t cudaMemsetAsync(void *address, int value, size_t bytes, cudaStream_t stream) {
    return IN_CONTEXT(cuMemsetD8Async((CUdeviceptr)address, (unsigned char)value, bytes, stream));
}

static enum cudaMemcpyKind direction_of(const void *to, const void *from) {
    emu_lock();
    bool to_device = emu_allocation_at(to).device, from_device = emu_allocation_at(from).device;
    emu_unlock();
    if (from_device) return to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
    return to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

static int copy_on_host(const char *function, void *to, const void *from, size_t bytes, cudaStream_t stream) {
    if (direction_of(to, from) != cudaMemcpyHostToHost || !to || !from)
        return refuse(function, cudaErrorInvalidValue, "an address is not the host's");
    TRY(cuStreamSynchronize(stream));
    memmove(to, from, bytes);
    return 0;
}

static int copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, bool waits, cudaStream_t stream) {
    const char *function = waits ? "cudaMemcpy" : "cudaMemcpyAsync";
    CUdeviceptr target = (CUdeviceptr)to, source = (CUdeviceptr)from;
    switch (kind == cudaMemcpyDefault ? direction_of(to, from) : kind) {
    case cudaMemcpyHostToHost: return bytes ? copy_on_host(function, to, from, bytes, stream) : 0;
    case cudaMemcpyHostToDevice:
        return waits ? cuMemcpyHtoD_v2(target, from, bytes) : cuMemcpyHtoDAsync_v2(target, from, bytes, stream);
    case cudaMemcpyDeviceToHost:
        return waits ? cuMemcpyDtoH_v2(to, source, bytes) : cuMemcpyDtoHAsync_v2(to, source, bytes, stream);
    case cudaMemcpyDeviceToDevice:
        return waits ? cuMemcpyDtoD_v2(target, source, bytes) : cuMemcpyDtoDAsync_v2(target, source, bytes, stream);
    default: return refuse(function, cudaErrorInvalidMemcpyDirection, "there is no such direction");
    }
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return IN_CONTEXT(copy(to, from, bytes, kind, true, NULL));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return IN_CONTEXT(copy(to, from, bytes, kind, false, stream));
}
