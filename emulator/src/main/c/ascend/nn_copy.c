/* The strided copy operator. */
#include <stdlib.h>

#include "state.h"

#define WORKSPACE_UNIT 512

enum { FORMAT_NCHW = 0, FORMAT_NHWC = 1, FORMAT_NCDHW = 30 };

typedef struct {
    emu_device *device;
    const aclTensor *to, *from;
    emu_strided_copy copy;
    uint64_t workspace_bytes; /* 0 only if there is nothing to copy */
} executor_t;

static aclnnStatus find_tensor(const aclTensor *handle, emu_device *device, const ascend_tensor **found) {
    const ascend_tensor *tensor = *found = emu_handle_find(EMU_TENSOR, handle);
    if (!tensor) return emu_refuse(NN_NULL_ARGUMENT, "%p is not a live tensor", (const void *)handle);
    if (tensor->format != ACL_FORMAT_ND && tensor->format != FORMAT_NCHW && tensor->format != FORMAT_NHWC &&
        tensor->format != FORMAT_NCDHW)
        return emu_refuse(NN_INVALID_ARGUMENT, "the operator would copy format %d as if it were ND", tensor->format);
    if (tensor->empty) return ACLNN_SUCCESS;
    if ((uintptr_t)tensor->storage % tensor->element_bytes != 0)
        return emu_refuse(NN_INVALID_ARGUMENT, "%p is not aligned to its element size", (void *)tensor->storage);
    return emu_check_range(device, tensor->storage, tensor->storage_bytes) ? NN_INVALID_ARGUMENT : ACLNN_SUCCESS;
}

/* The source is broadcast: its dimensions line up from the right, and those of size 1 repeat. */
static aclnnStatus line_up(emu_strided_copy *copy, const ascend_tensor *to, const ascend_tensor *from) {
    if (from->type != to->type)
        return emu_refuse(NN_INVALID_ARGUMENT, "converting type %d to %d is not emulated", from->type, to->type);
    if (from->rank > to->rank) return emu_refuse(NN_INVALID_ARGUMENT, "the source has more dimensions than the target");
    *copy = (emu_strided_copy){.element_bytes = to->element_bytes, .rank = to->rank};
    for (size_t d = 0, missing = to->rank - from->rank; d < to->rank; d++) {
        copy->sizes[d] = to->dimensions[d].size;
        copy->to.strides[d] = to->dimensions[d].stride;
        if (d < missing || from->dimensions[d - missing].size == 1) continue;
        if (from->dimensions[d - missing].size != copy->sizes[d])
            return emu_refuse(NN_INVALID_ARGUMENT, "size %zu does not fit size %zu in dimension %zu",
                              from->dimensions[d - missing].size, copy->sizes[d], d);
        copy->from.strides[d] = from->dimensions[d - missing].stride;
    }
    return ACLNN_SUCCESS;
}

static bool writes_twice(const emu_strided_copy *copy) {
    for (size_t d = 0; d < copy->rank; d++)
        if (copy->sizes[d] > 1 && copy->to.strides[d] == 0) return true;
    return emu_strided_bytes(copy) > emu_strided_extent(copy, &copy->to);
}

static aclnnStatus plan(executor_t *executor) {
    const ascend_tensor *to, *from;
    emu_strided_copy *copy = &executor->copy;
    TRY(find_tensor(executor->to, executor->device, &to));
    TRY(find_tensor(executor->from, executor->device, &from));
    TRY(line_up(copy, to, from));
    emu_note("dimensions=%zu bytes=%zu", copy->rank, emu_strided_bytes(copy));
    if (to->empty) return ACLNN_SUCCESS;
    if (writes_twice(copy)) return emu_refuse(NN_INVALID_ARGUMENT, "elements of the target share their memory");
    copy->to.address = to->storage + to->offset * to->element_bytes;
    copy->from.address = from->storage + from->offset * from->element_bytes;
    executor->workspace_bytes = (emu_strided_bytes(copy) + WORKSPACE_UNIT - 1) / WORKSPACE_UNIT * WORKSPACE_UNIT;
    return ACLNN_SUCCESS;
}

static aclnnStatus prepare(aclTensor *to, const aclTensor *from, uint64_t *workspace_bytes, aclOpExecutor **handle) {
    ascend_context *context;
    if (ascend_current(&context)) return NN_RUNTIME_ERROR;
    if (!workspace_bytes || !handle) return emu_refuse(NN_NULL_ARGUMENT, "a result pointer is null");
    executor_t executor = {.device = context->device, .to = to, .from = from};
    TRY(plan(&executor));
    executor_t *kept = emu_new(sizeof *kept);
    *kept = executor;
    *handle = emu_handle_open(EMU_EXECUTOR, kept);
    *workspace_bytes = executor.workspace_bytes;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor *to, const aclTensor *from, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor) {
    emu_enter(__func__);
    return emu_leave(prepare(to, from, workspaceBytes, executor));
}

static aclnnStatus launch(const executor_t *executor, void *workspace, uint64_t workspace_bytes, aclrtStream handle) {
    emu_stream *stream;
    emu_note("bytes=%zu workspace=%lu stream=%p", emu_strided_bytes(&executor->copy), workspace_bytes, handle);
    if (ascend_stream(handle, &stream)) return NN_RUNTIME_ERROR;
    if (stream->device != executor->device)
        return emu_refuse(NN_INVALID_ARGUMENT, "the executor belongs to device %d", executor->device->index);
    if (!emu_handle_find(EMU_TENSOR, executor->to) || !emu_handle_find(EMU_TENSOR, executor->from))
        return emu_refuse(NN_NULL_ARGUMENT, "a tensor was destroyed before the launch");
    if (executor->workspace_bytes == 0) return ACLNN_SUCCESS;
    if (!workspace || workspace_bytes < executor->workspace_bytes)
        return emu_refuse(workspace ? NN_INVALID_ARGUMENT : NN_NULL_ARGUMENT, "a workspace of %lu bytes is needed",
                          executor->workspace_bytes);
    if (emu_copy_strided(stream, &executor->copy, workspace, executor->workspace_bytes)) return NN_INVALID_ARGUMENT;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnInplaceCopy(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    emu_enter(__func__);
    executor_t *found = emu_handle_find(EMU_EXECUTOR, executor);
    if (!found) return emu_leave(emu_refuse(NN_NULL_ARGUMENT, "the executor is null, or has served its one launch"));
    emu_handle_close(executor);
    aclnnStatus status = launch(found, workspace, workspaceBytes, stream);
    free(found);
    return emu_leave(status);
}
