/* Copies and fills. All of them run on a stream: those that name none use the legacy one. */
#include "state.h"

#define PITCH_ALIGNMENT 512 /* of what cuMemAllocPitch gives */

typedef struct {
    emu_rows to, from;
    size_t width, height;
    bool synchronous;
} copy_t;

static int fill(CUdeviceptr address, unsigned char value, size_t bytes, CUstream handle) {
    emu_stream *stream;
    emu_note("bytes=%zu value=%d", bytes, value);
    TRY(cuda_stream(handle, &stream));
    return bytes ? cuda_error(emu_fill(stream, stream->device, (void *)address, value, bytes)) : 0;
}

CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t bytes) {
    emu_enter(__func__);
    return CUDA_RUN(fill(address, value, bytes, STREAM_LEGACY));
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(fill(address, value, bytes, stream));
}

static emu_rows on_host(const void *address) { return (emu_rows){.address = address}; }

/* A copy reaches the memory of any device, even without peer access. If no device has the address, any will refuse. */
static emu_rows on_device(CUdeviceptr address) {
    return (emu_rows){emu_allocation_at((void *)address).device ?: emu_devices, .address = (void *)address};
}

static bool is_pageable(emu_rows rows) { return !rows.device && !emu_is_pinned(rows.address); }

static int await(emu_stream *stream) { return cuda_task_error(emu_stream_await(stream, EMU_NEVER)); }

/*
 * A pageable source holds the caller until the stream is idle, but may reach the device only after the call. A
 * pageable destination holds the caller to the end, and so does pinned memory in a synchronous call.
 */
static int copy(copy_t what, CUstream handle) {
    emu_stream *stream;
    emu_note("bytes=%zu", what.width * what.height);
    TRY(cuda_stream(handle, &stream));
    if (what.width == 0 || what.height == 0) return 0;
    what.from.staged = is_pageable(what.from);
    if (what.from.staged) {
        TRY(await(stream));
        TRY(cuda_stream(handle, &stream)); /* another thread may have destroyed it meanwhile */
    }
    TRY(cuda_error(emu_copy_rows(stream, what.to, what.from, what.width, what.height)));
    bool host_waits = what.synchronous && (!what.to.device || emu_is_pinned(what.from.address));
    return host_waits || is_pageable(what.to) ? await(stream) : 0;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    emu_enter(__func__);
    return CUDA_RUN(copy((copy_t){on_device(to), on_host(from), bytes, 1, true}, STREAM_LEGACY));
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    emu_enter(__func__);
    return CUDA_RUN(copy((copy_t){on_host(to), on_device(from), bytes, 1, true}, STREAM_LEGACY));
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    emu_enter(__func__);
    return CUDA_RUN(copy((copy_t){on_device(to), on_device(from), bytes, 1, true}, STREAM_LEGACY));
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(copy((copy_t){on_device(to), on_host(from), bytes, 1, false}, stream));
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(copy((copy_t){on_host(to), on_device(from), bytes, 1, false}, stream));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(copy((copy_t){on_device(to), on_device(from), bytes, 1, false}, stream));
}

/* One side of a CUDA_MEMCPY2D. */
typedef struct {
    int type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, pitch;
} side_t;

static int read_side(side_t side, size_t width, emu_rows *rows) {
    if (side.type == CU_MEMORYTYPE_HOST) *rows = on_host(side.host);
    else if (side.type == CU_MEMORYTYPE_DEVICE) *rows = on_device(side.device);
    else if (side.type != MEMORYTYPE_UNIFIED)
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "memory type %d is not emulated", side.type);
    else *rows = (emu_rows){emu_allocation_at((void *)side.device).device, .address = (void *)side.device};
    if (side.pitch > CUDA_MAX_PITCH)
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the pitch %zu exceeds the limit of %d", side.pitch,
                          CUDA_MAX_PITCH);
    if (side.x > side.pitch || width > side.pitch - side.x)
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "width %zu at %zu exceeds the pitch %zu", width, side.x,
                          side.pitch);
    rows->address = (void *)((uintptr_t)rows->address + side.y * side.pitch + side.x);
    rows->pitch = side.pitch;
    return 0;
}

typedef enum { SYNCHRONOUS, UNALIGNED, ASYNCHRONOUS } form_t;

static int copy_2d(const CUDA_MEMCPY2D *p, form_t form, CUstream stream) {
    TRY(cuda_not_null(p, "the description"));
    emu_note("width=%zu height=%zu", p->WidthInBytes, p->Height);
    copy_t what = {.width = p->WidthInBytes, .height = p->Height, .synchronous = form != ASYNCHRONOUS};
    side_t to = {p->dstMemoryType, p->dstHost, p->dstDevice, p->dstXInBytes, p->dstY, p->dstPitch};
    side_t from = {p->srcMemoryType, p->srcHost, p->srcDevice, p->srcXInBytes, p->srcY, p->srcPitch};
    TRY(read_side(to, what.width, &what.to));
    TRY(read_side(from, what.width, &what.from));
    /* The vendor says only that this may fail, so trying it breaks no rule. */
    int64_t any_pitch = form == UNALIGNED;
    if (!any_pitch) TRY(cuda_error(emu_read_number("CCL4J_EMULATOR_ANY_PITCH", 0, 1, &any_pitch)));
    if (!any_pitch && what.to.device && what.from.device && (to.pitch | from.pitch) % PITCH_ALIGNMENT != 0)
        return emu_fail(CUDA_ERROR_INVALID_VALUE, "within a device it needs pitches like those of cuMemAllocPitch");
    return copy(what, stream);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *description) {
    emu_enter(__func__);
    return CUDA_RUN(copy_2d(description, SYNCHRONOUS, STREAM_LEGACY));
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *description) {
    emu_enter(__func__);
    return CUDA_RUN(copy_2d(description, UNALIGNED, STREAM_LEGACY));
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *description, CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(copy_2d(description, ASYNCHRONOUS, stream));
}
