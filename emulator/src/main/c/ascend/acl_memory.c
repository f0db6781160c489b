/* Allocations, copies and fills. Only the calls that take a stream are ordered with any stream. */
#include "state.h"

#define MAX_2D_WIDTH 5000000
#define MAX_2D_HEIGHT 5242880

static aclError allocate(void **address, size_t bytes, bool on_device) {
    ascend_context *context;
    emu_note("bytes=%zu", bytes);
    TRY(ascend_current(&context));
    TRY(ascend_error(emu_allocate(on_device ? context->device : NULL, bytes, address)));
    emu_note("address=%p", *address);
    return ACL_SUCCESS;
}

aclError aclrtMalloc(void **address, size_t bytes, aclrtMemMallocPolicy policy) {
    emu_enter(__func__);
    emu_note("policy=%d", policy);
    return ASCEND_RUN(allocate(address, bytes, true));
}

aclError aclrtMallocHost(void **address, size_t bytes) {
    emu_enter(__func__);
    return ASCEND_RUN(allocate(address, bytes, false));
}

static aclError deallocate(void *address, bool on_device) {
    ascend_context *context;
    emu_note("address=%p", address);
    TRY(ascend_current(&context));
    return ascend_error(emu_free(on_device ? context->device : NULL, address));
}

aclError aclrtFree(void *address) {
    emu_enter(__func__);
    return ASCEND_RUN(deallocate(address, true));
}

aclError aclrtFreeHost(void *address) {
    emu_enter(__func__);
    return ASCEND_RUN(deallocate(address, false));
}

static aclError get_memory_info(aclrtMemAttr attribute, size_t *free_bytes, size_t *total_bytes) {
    ascend_context *context;
    TRY(ascend_current(&context));
    if (!free_bytes || !total_bytes) return ascend_not_null(NULL, "a result pointer");
    if ((unsigned)attribute > ACL_HBM_MEM_NORMAL)
        return emu_refuse(RT_PARAM_INVALID, "memory attribute %d is not emulated", attribute);
    *total_bytes = emu_settings.device_bytes;
    *free_bytes = *total_bytes - context->device->used_bytes;
    return ACL_SUCCESS;
}

aclError aclrtGetMemInfo(aclrtMemAttr attribute, size_t *free_bytes, size_t *total_bytes) {
    emu_enter(__func__);
    return ASCEND_RUN(get_memory_info(attribute, free_bytes, total_bytes));
}

static aclError check_count(size_t bytes, size_t capacity) {
    if (bytes == 0) return emu_refuse(RT_PARAM_INVALID, "the count is 0");
    if (bytes > capacity) return emu_refuse(RT_PARAM_INVALID, "%zu bytes exceed the capacity of %zu", bytes, capacity);
    return ACL_SUCCESS;
}

static aclError fill(void *address, size_t capacity, int32_t value, size_t bytes, emu_stream *stream) {
    ascend_context *context;
    TRY(ascend_current(&context));
    TRY(check_count(bytes, capacity));
    return ascend_error(emu_fill(stream, emu_is_pinned(address) ? NULL : context->device, address, value, bytes));
}

aclError aclrtMemset(void *address, size_t capacity, int32_t value, size_t bytes) {
    emu_enter(__func__);
    emu_note("bytes=%zu value=%d", bytes, value);
    return ASCEND_RUN(fill(address, capacity, value, bytes, NULL));
}

aclError aclrtMemsetAsync(void *address, size_t capacity, int32_t value, size_t bytes, aclrtStream stream) {
    emu_stream *queue;
    emu_enter(__func__);
    emu_note("bytes=%zu value=%d stream=%p", bytes, value, stream);
    return ASCEND_RUN(ascend_stream(stream, &queue) ?: fill(address, capacity, value, bytes, queue));
}

/* Peer access serves only copies between devices, and those of imported memory only on a stream. */
static aclError check_reach(emu_rows rows, aclrtMemcpyKind kind, const emu_stream *stream) {
    emu_allocation around = emu_allocation_at(rows.address);
    if (!rows.device || !around.device) return ACL_SUCCESS;
    bool on_devices = kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    if (around.foreign && !(on_devices && stream))
        return emu_refuse(RT_PARAM_INVALID, "memory imported from another device takes no host or synchronous copy");
    if (around.device != rows.device && !on_devices)
        return emu_refuse(RT_PARAM_INVALID, "%p belongs to device %d, and only that can make a host copy of it",
                          rows.address, around.device->index);
    return ACL_SUCCESS;
}

static aclError copy_rows(emu_rows to, emu_rows from, size_t width, size_t height, aclrtMemcpyKind kind,
                          emu_stream *stream) {
    ascend_context *context;
    TRY(ascend_current(&context));
    if ((unsigned)kind > ACL_MEMCPY_DEVICE_TO_DEVICE)
        return emu_refuse(RT_PARAM_INVALID, "%d is no kind of copy", kind);
    if (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE) to.device = context->device;
    if (kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE) from.device = context->device;
    TRY(check_reach(to, kind, stream));
    TRY(check_reach(from, kind, stream));
    return ascend_error(emu_copy_rows(stream, to, from, width, height));
}

static aclError copy(void *to, size_t capacity, const void *from, size_t bytes, aclrtMemcpyKind kind,
                     emu_stream *stream) {
    TRY(check_count(bytes, capacity));
    return copy_rows((emu_rows){.address = to}, (emu_rows){.address = from}, bytes, 1, kind, stream);
}

aclError aclrtMemcpy(void *to, size_t capacity, const void *from, size_t bytes, aclrtMemcpyKind kind) {
    emu_enter(__func__);
    emu_note("bytes=%zu kind=%d", bytes, kind);
    return ASCEND_RUN(copy(to, capacity, from, bytes, kind, NULL));
}

static aclError copy_later(void *to, size_t capacity, const void *from, size_t bytes, aclrtMemcpyKind kind,
                           aclrtStream handle) {
    emu_stream *stream;
    TRY(ascend_stream(handle, &stream));
    if (kind == ACL_MEMCPY_HOST_TO_HOST) return emu_refuse(RT_NOT_SUPPORTED, "a stream cannot copy from host to host");
    if (emu_settings.aligned_copies && ((uintptr_t)to | (uintptr_t)from) % EMU_ALIGNMENT != 0)
        return emu_refuse(RT_ADDRESS_UNALIGNED, "%p and %p must both be aligned to 64 bytes", to, from);
    TRY(copy(to, capacity, from, bytes, kind, stream));
    if (kind == ACL_MEMCPY_DEVICE_TO_DEVICE || emu_is_pinned(kind == ACL_MEMCPY_HOST_TO_DEVICE ? from : to))
        return ACL_SUCCESS;
    /* Pageable memory holds the caller until the copy, and so all that is ahead of it, is done. */
    return ascend_task_error(emu_stream_await(stream, EMU_NEVER));
}

aclError aclrtMemcpyAsync(void *to, size_t capacity, const void *from, size_t bytes, aclrtMemcpyKind kind,
                          aclrtStream stream) {
    emu_enter(__func__);
    emu_note("bytes=%zu kind=%d stream=%p", bytes, kind, stream);
    return ASCEND_RUN(copy_later(to, capacity, from, bytes, kind, stream));
}

static aclError copy_2d(emu_rows to, emu_rows from, size_t width, size_t height, aclrtMemcpyKind kind) {
    if (kind != ACL_MEMCPY_HOST_TO_DEVICE && kind != ACL_MEMCPY_DEVICE_TO_HOST)
        return emu_refuse(RT_NOT_SUPPORTED, "a 2D copy must be between host and device");
    if (width == 0 || width > MAX_2D_WIDTH || height == 0 || height > MAX_2D_HEIGHT)
        return emu_refuse(RT_PARAM_INVALID, "width %zu and height %zu must be from 1 to %d and from 1 to %d", width,
                          height, MAX_2D_WIDTH, MAX_2D_HEIGHT);
    if (width > to.pitch || width > from.pitch) return emu_refuse(RT_PARAM_INVALID, "width %zu exceeds a pitch", width);
    return copy_rows(to, from, width, height, kind, NULL);
}

aclError aclrtMemcpy2d(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
                       aclrtMemcpyKind kind) {
    emu_enter(__func__);
    emu_note("bytes=%zu width=%zu height=%zu kind=%d", width * height, width, height, kind);
    return ASCEND_RUN(copy_2d((emu_rows){.address = to, .pitch = toPitch},
                              (emu_rows){.address = from, .pitch = fromPitch}, width, height, kind));
}
