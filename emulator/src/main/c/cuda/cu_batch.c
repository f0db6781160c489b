/* Many copies in one call, which a driver for CUDA 12.8 or later has. Only those within device memory are emulated. */
#include <stdlib.h>
#include <string.h>

#include "state.h"

enum { LAST_ACCESS_ORDER = 3, PREFER_OVERLAP_WITH_COMPUTE = 1 };

/* The spans are each copy's target and then its source. They run backwards, since the vendor promises no order. */
static emu_status run(emu_task *task) {
    for (size_t i = task->span_count; i > 0; i -= 2)
        memcpy(task->spans[i - 2].data, task->spans[i - 1].data, task->spans[i - 1].bytes);
    return EMU_OK;
}

static int by_address(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const emu_span *)a)->data, second = (uintptr_t)((const emu_span *)b)->data;
    return (first > second) - (first < second);
}

static bool has_dependent_copies(const emu_task *task) {
    emu_span *spans = memcpy(emu_new(task->span_count * sizeof *spans), task->spans, task->span_count * sizeof *spans);
    qsort(spans, task->span_count, sizeof *spans, by_address);
    uintptr_t touched_to = 0, written_to = 0;
    bool found = false;
    for (size_t i = 0; i < task->span_count; i++) {
        uintptr_t start = (uintptr_t)spans[i].data, end = start + spans[i].bytes;
        found |= start < (spans[i].writes ? touched_to : written_to);
        if (end > touched_to) touched_to = end;
        if (spans[i].writes && end > written_to) written_to = end;
    }
    free(spans);
    return found;
}

static emu_status open_span(emu_span *span, CUdeviceptr address, size_t bytes, bool writes) {
    emu_device *device = emu_allocation_at((void *)address).device ?: emu_devices;
    return emu_span_open(span, device, (void *)address, bytes, writes);
}

static emu_status open_copies(emu_task *task, const CUdeviceptr *to, const CUdeviceptr *from, const size_t *bytes,
                              size_t *failed) {
    for (size_t i = 0; 2 * i < task->span_count; i++) {
        *failed = i;
        if (bytes[i] == 0) return emu_refuse(EMU_INVALID, "copy %zu is empty", i);
        TRY(open_span(&task->spans[2 * i], to[i], bytes[i], true));
        TRY(open_span(&task->spans[2 * i + 1], from[i], bytes[i], false));
    }
    *failed = SIZE_MAX;
    if (!has_dependent_copies(task)) return EMU_OK;
    return emu_refuse(EMU_INVALID, "a copy of the batch writes memory that another one touches");
}

static int check_attributes(const CUmemcpyAttributes *attributes, const size_t *firsts, size_t sets, size_t count) {
    if (!attributes || !firsts || sets == 0 || sets > count || firsts[0] != 0)
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "every copy needs one set of attributes");
    for (size_t i = 0; i < sets; i++) {
        int order = (int)attributes[i].srcAccessOrder;
        if (firsts[i] >= count || (i > 0 && firsts[i] <= firsts[i - 1]))
            return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the indices of the attributes must rise within the batch");
        if (order < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM || order > LAST_ACCESS_ORDER)
            return emu_refuse(CUDA_ERROR_INVALID_VALUE, "%d is no access order", order);
        if (order != CU_MEMCPY_SRC_ACCESS_ORDER_STREAM)
            return emu_refuse(CUDA_ERROR_INVALID_VALUE, "reading a source out of the stream's order is not emulated");
        if (attributes[i].flags & ~PREFER_OVERLAP_WITH_COMPUTE)
            return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the flags %u are unknown", attributes[i].flags);
    }
    return 0;
}

static int copy_batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *bytes, size_t count, size_t *failed,
                      CUstream handle) {
    emu_stream *stream;
    if (!to || !from || !bytes) return emu_refuse(CUDA_ERROR_INVALID_VALUE, "an array is null");
    if (!handle || handle == STREAM_LEGACY)
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "a batch cannot use the legacy stream");
    TRY(cuda_stream(handle, &stream));
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += bytes[i];
    emu_note("copies=%zu bytes=%zu", count, total);
    emu_task *task = emu_task_new(sizeof *task, 2 * count, run);
    emu_status refusal = open_copies(task, to, from, bytes, failed);
    if (refusal) emu_task_discard(task);
    else emu_submit(stream, task);
    return cuda_error(refusal);
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *firstCopies, size_t attributeCount,
                            size_t *failedCopy, CUstream stream) {
    size_t failed = SIZE_MAX;
    emu_enter(__func__);
    CUresult result = CUDA_RUN(check_attributes(attributes, firstCopies, attributeCount, count)
                                   ?: copy_batch(to, from, bytes, count, &failed, stream));
    if (failedCopy) *failedCopy = failed;
    return result;
}
