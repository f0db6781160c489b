/* Allocations, and those of other processes. */
#include "core/ipc.h"
#include "state.h"

static int allocate(void **address, size_t bytes, bool on_device) {
    cuda_context *context;
    emu_note("bytes=%zu", bytes);
    TRY(cuda_current(&context));
    TRY(cuda_check_no_capture());
    TRY(cuda_error(emu_allocate(on_device ? context->device : NULL, bytes, address)));
    emu_note("address=%p", *address);
    return 0;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    emu_enter(__func__);
    return CUDA_RUN(allocate((void **)address, bytes, true));
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes) {
    emu_enter(__func__);
    return CUDA_RUN(allocate(address, bytes, false));
}

/* A free may wait for the device's work, or may not. So the memory goes at once, and then the call waits. */
static int deallocate(void *address, bool on_device) {
    cuda_context *context;
    emu_note("address=%p", address);
    TRY(cuda_current(&context));
    TRY(cuda_check_no_capture());
    emu_device *owner = emu_allocation_at(address).device ?: context->device;
    TRY(cuda_error(emu_free(on_device ? owner : NULL, address)));
    emu_streams_await(cuda_contexts[owner->index].handle);
    return 0;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    emu_enter(__func__);
    return CUDA_RUN(deallocate((void *)address, true));
}

CUresult cuMemFreeHost(void *address) {
    emu_enter(__func__);
    return CUDA_RUN(deallocate(address, false));
}

static int get_memory_info(size_t *free_bytes, size_t *total_bytes) {
    cuda_context *context;
    TRY(cuda_current(&context));
    if (free_bytes) *free_bytes = emu_settings.device_bytes - context->device->used_bytes;
    if (total_bytes) *total_bytes = emu_settings.device_bytes;
    return 0;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    emu_enter(__func__);
    return CUDA_RUN(get_memory_info(free_bytes, total_bytes));
}

static int get_range(CUdeviceptr *base, size_t *bytes, void *address) {
    TRY(cuda_current(&(cuda_context *){0}));
    emu_allocation around = emu_allocation_at(address);
    if (!around.device) return emu_fail(CU_NOT_FOUND, "%p is not in device memory", address);
    if (base) *base = (CUdeviceptr)around.start;
    if (bytes) *bytes = around.bytes;
    return 0;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    emu_enter(__func__);
    return CUDA_RUN(get_range(base, bytes, (void *)address));
}

static int export_memory(CUipcMemHandle *handle, void *base) {
    cuda_context *context;
    uint64_t id;
    emu_note("address=%p", base);
    TRY(cuda_current(&context));
    TRY(cuda_not_null(handle, "the result pointer"));
    TRY(cuda_error(emu_ipc_export(context->device, base, emu_allocation_at(base).bytes, (emu_ipc_terms){0}, &id)));
    emu_note("key=%016lx", id);
    emu_seal(handle, sizeof *handle, &id, sizeof id);
    return 0;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr base) {
    emu_enter(__func__);
    return CUDA_RUN(export_memory(handle, (void *)base));
}

static int import_memory(void **base, const CUipcMemHandle *handle, unsigned int flags) {
    cuda_context *context;
    uint64_t id;
    TRY(cuda_current(&context));
    TRY(cuda_not_null(base, "the result pointer"));
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS");
    if (!emu_unseal(handle, sizeof *handle, &id, sizeof id))
        return emu_refuse(CU_INVALID_HANDLE, "the handle is not what cuIpcGetMemHandle wrote");
    TRY(cuda_error(emu_ipc_import(id, (emu_importer){context->device, .enables_peer_access = true}, base)));
    emu_note("key=%016lx address=%p", id, *base);
    return 0;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *base, CUipcMemHandle handle, unsigned int flags) {
    emu_enter(__func__);
    return CUDA_RUN(import_memory((void **)base, &handle, flags));
}

CUresult cuIpcCloseMemHandle(CUdeviceptr base) {
    emu_enter(__func__);
    emu_note("address=%p", (void *)base);
    return CUDA_RUN(cuda_current(&(cuda_context *){0}) ?: cuda_error(emu_ipc_close((void *)base)));
}
