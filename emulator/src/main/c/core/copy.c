#include "copy.h"

#include <stdlib.h>
#include <string.h>

enum { TO, FROM, WORKSPACE };

typedef struct {
    emu_task task;
    int value;
} fill_task;

typedef struct {
    emu_task task;
    size_t to_pitch, from_pitch, width, height;
    char *staging;
} rows_task;

typedef struct {
    emu_task task;
    emu_strided_copy copy;
} strided_task;

static emu_status submit_unless(emu_status refusal, emu_stream *stream, emu_task *task) {
    if (refusal) emu_task_discard(task);
    else emu_submit(stream, task);
    return refusal;
}

static emu_status run_fill(emu_task *task) {
    memset(task->spans[TO].data, ((fill_task *)task)->value, task->spans[TO].bytes);
    return EMU_OK;
}

emu_status emu_fill(emu_stream *stream, emu_device *device, void *address, int value, size_t bytes) {
    fill_task *fill = emu_task_new(sizeof *fill, 1, run_fill);
    fill->value = value;
    return submit_unless(emu_span_open(&fill->task.spans[TO], device, address, bytes, true), stream, &fill->task);
}

static emu_status run_rows(emu_task *task) {
    const rows_task *rows = (rows_task *)task;
    for (size_t row = 0; row < rows->height; row++)
        memcpy(task->spans[TO].data + row * rows->to_pitch, task->spans[FROM].data + row * rows->from_pitch,
               rows->width);
    return EMU_OK;
}

static emu_status open_rows(emu_span *span, emu_rows rows, const rows_task *shape, bool writes) {
    size_t extent;
    if (__builtin_mul_overflow(shape->height - 1, rows.pitch, &extent) ||
        __builtin_add_overflow(extent, shape->width, &extent))
        return emu_refuse(EMU_INVALID, "a pitch of %zu bytes overflows the address space", rows.pitch);
    TRY(emu_span_open(span, rows.device, rows.address, extent, writes));
    span->sparse = extent > shape->width * shape->height;
    return EMU_OK;
}

static void drop_staging(emu_task *task) { free(((rows_task *)task)->staging); }

static void stage(rows_task *rows) {
    emu_span *from = &rows->task.spans[FROM];
    rows->staging = emu_new(rows->width * rows->height);
    rows->task.dispose = drop_staging;
    for (size_t row = 0; row < rows->height; row++)
        memcpy(rows->staging + row * rows->width, from->data + row * rows->from_pitch, rows->width);
    rows->from_pitch = rows->width;
    emu_span_close(from);
    *from = (emu_span){.data = rows->staging, .bytes = rows->width * rows->height};
}

static emu_status prepare_rows(rows_task *rows, emu_rows to, emu_rows from) {
    emu_span *spans = rows->task.spans;
    TRY(open_rows(&spans[TO], to, rows, true));
    TRY(open_rows(&spans[FROM], from, rows, false));
    if (emu_spans_collide(&spans[TO], &spans[FROM])) return emu_refuse(EMU_INVALID, "source and destination overlap");
    if (from.staged) stage(rows);
    return EMU_OK;
}

emu_status emu_copy_rows(emu_stream *stream, emu_rows to, emu_rows from, size_t width, size_t height) {
    rows_task *rows = emu_task_new(sizeof *rows, 2, run_rows);
    rows->to_pitch = to.pitch;
    rows->from_pitch = from.pitch;
    rows->width = width;
    rows->height = height;
    return submit_unless(prepare_rows(rows, to, from), stream, &rows->task);
}

size_t emu_strided_count(const emu_strided_copy *copy) {
    size_t count = 1;
    for (size_t d = 0; d < copy->rank; d++) count *= copy->sizes[d];
    return count;
}

size_t emu_strided_workspace(const emu_strided_copy *copy) {
    size_t to = copy->to.element.bytes, from = copy->from.element.bytes;
    return emu_strided_count(copy) * (to > from ? to : from);
}

size_t emu_strided_extent(const emu_strided_copy *copy, const emu_view *view) {
    size_t elements = 1;
    for (size_t d = 0; d < copy->rank; d++) elements += (copy->sizes[d] - 1) * view->strides[d];
    return elements * view->element.bytes;
}

/* Visits the view in row-major order, moving each contiguous run to or from the packed bytes. */
static void walk(const emu_strided_copy *copy, const emu_view *view, char *data, char *packed, bool packing) {
    size_t rank = copy->rank, run = 1;
    while (rank > 0 && (view->strides[rank - 1] == run || copy->sizes[rank - 1] == 1)) run *= copy->sizes[--rank];
    run *= view->element.bytes;

    size_t index[EMU_MAX_DIMENSIONS] = {0}, offset = 0;
    for (char *end = packed + emu_strided_count(copy) * view->element.bytes; packed < end; packed += run) {
        char *element = data + offset * view->element.bytes;
        memmove(packing ? packed : element, packing ? element : packed, run);
        for (size_t d = rank; d-- > 0;) {
            offset += view->strides[d];
            if (++index[d] < copy->sizes[d]) break;
            offset -= index[d] * view->strides[d];
            index[d] = 0;
        }
    }
}

/* Elements that grow are done from the end, so that none is overwritten before it is read. */
static void transform(const emu_strided_copy *copy, char *packed) {
    emu_element to = copy->to.element, from = copy->from.element;
    for (size_t done = 0, count = emu_strided_count(copy); done < count; done++) {
        size_t i = to.bytes > from.bytes ? count - 1 - done : done;
        emu_store(to.type, packed, i, copy->transform.apply(&copy->transform, emu_load(from.type, packed, i)));
    }
}

static emu_status run_strided(emu_task *task) {
    const emu_strided_copy *copy = &((strided_task *)task)->copy;
    walk(copy, &copy->from, task->spans[FROM].data, task->spans[WORKSPACE].data, true);
    if (copy->transform.apply) transform(copy, task->spans[WORKSPACE].data);
    walk(copy, &copy->to, task->spans[TO].data, task->spans[WORKSPACE].data, false);
    return EMU_OK;
}

static emu_status open_view(emu_span *span, emu_device *device, const emu_strided_copy *copy, const emu_view *view) {
    TRY(emu_span_open(span, device, view->address, emu_strided_extent(copy, view), view == &copy->to));
    size_t distinct_bytes = view->element.bytes;
    for (size_t d = 0; d < copy->rank; d++)
        if (view->strides[d] != 0) distinct_bytes *= copy->sizes[d];
    span->sparse = span->bytes != distinct_bytes;
    return EMU_OK;
}

static emu_status prepare_strided(strided_task *strided, emu_device *device, void *workspace, size_t workspace_bytes) {
    emu_span *spans = strided->task.spans;
    TRY(open_view(&spans[TO], device, &strided->copy, &strided->copy.to));
    TRY(open_view(&spans[FROM], device, &strided->copy, &strided->copy.from));
    TRY(emu_span_open(&spans[WORKSPACE], device, workspace, workspace_bytes, true));
    if (emu_spans_collide(&spans[WORKSPACE], &spans[TO]) || emu_spans_collide(&spans[WORKSPACE], &spans[FROM]))
        return emu_refuse(EMU_INVALID, "the workspace overlaps a tensor");
    const emu_strided_copy *copy = &strided->copy;
    if (copy->transform.apply && (uintptr_t)workspace % sizeof(int64_t) != 0)
        return emu_refuse(EMU_INVALID, "the workspace is not aligned");
    if (copy->to.element.type != copy->from.element.type && emu_spans_collide(&spans[TO], &spans[FROM]))
        return emu_refuse(EMU_INVALID, "source and destination overlap");
    return EMU_OK;
}

emu_status emu_copy_strided(emu_stream *stream, const emu_strided_copy *copy, void *workspace, size_t workspace_bytes) {
    strided_task *strided = emu_task_new(sizeof *strided, 3, run_strided);
    strided->copy = *copy;
    return submit_unless(prepare_strided(strided, stream->device, workspace, workspace_bytes), stream, &strided->task);
}
