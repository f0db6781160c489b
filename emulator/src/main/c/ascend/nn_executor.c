#include "nn_executor.h"

#include <stdlib.h>
#include <string.h>

#define WORKSPACE_UNIT 512

enum { FORMAT_NCHW = 0, FORMAT_NHWC = 1, FORMAT_NCDHW = 30 };

aclnnStatus nn_find_tensor(const aclTensor *handle, emu_device *device, const ascend_tensor **found) {
    const ascend_tensor *tensor = *found = emu_handle_find(EMU_TENSOR, handle);
    if (!tensor) return emu_refuse(NN_NULL_ARGUMENT, "%p is not a live tensor", (const void *)handle);
    if (tensor->format != ACL_FORMAT_ND && tensor->format != FORMAT_NCHW && tensor->format != FORMAT_NHWC &&
        tensor->format != FORMAT_NCDHW)
        return emu_refuse(NN_INVALID_ARGUMENT, "the operator would treat format %d as if it were ND", tensor->format);
    if (tensor->type == ACL_BF16 && ascend_chip != ASCEND_910B)
        return emu_refuse(NN_INVALID_ARGUMENT, "the operators of this chip lack bfloat16");
    if (tensor->empty) return ACLNN_SUCCESS;
    if ((uintptr_t)tensor->storage % tensor->element.bytes != 0)
        return emu_refuse(NN_INVALID_ARGUMENT, "%p is not aligned to its element size", (void *)tensor->storage);
    return emu_check_range(device, tensor->storage, tensor->storage_bytes) ? NN_INVALID_ARGUMENT : ACLNN_SUCCESS;
}

/* The source is broadcast: its dimensions line up from the right, and those of size 1 repeat. */
static aclnnStatus line_up(emu_strided_copy *copy, const ascend_tensor *to, const ascend_tensor *from) {
    if (from->rank > to->rank) return emu_refuse(NN_INVALID_ARGUMENT, "the source has more dimensions than the target");
    copy->rank = to->rank;
    copy->to.element = to->element;
    copy->from.element = from->element;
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

static size_t target_bytes(const emu_strided_copy *copy) { return emu_strided_count(copy) * copy->to.element.bytes; }

static bool writes_twice(const emu_strided_copy *copy) {
    for (size_t d = 0; d < copy->rank; d++)
        if (copy->sizes[d] > 1 && copy->to.strides[d] == 0) return true;
    return target_bytes(copy) > emu_strided_extent(copy, &copy->to);
}

static aclnnStatus plan(nn_executor *executor) {
    const ascend_tensor *to, *from;
    emu_strided_copy *copy = &executor->copy;
    TRY(nn_find_tensor(executor->to, executor->device, &to));
    TRY(nn_find_tensor(executor->from, executor->device, &from));
    TRY(executor->plan(executor, to, from));
    if (executor->submit) return ACLNN_SUCCESS;
    TRY(line_up(copy, to, from));
    emu_note("dimensions=%zu bytes=%zu", copy->rank, target_bytes(copy));
    if (to->empty) return ACLNN_SUCCESS;
    if (writes_twice(copy)) return emu_refuse(NN_INVALID_ARGUMENT, "elements of the target share their memory");
    copy->to.address = to->storage + to->offset * to->element.bytes;
    copy->from.address = from->storage + from->offset * from->element.bytes;
    executor->workspace_bytes = (emu_strided_workspace(copy) + WORKSPACE_UNIT - 1) / WORKSPACE_UNIT * WORKSPACE_UNIT;
    return ACLNN_SUCCESS;
}

static aclnnStatus prepare(nn_executor executor, uint64_t *workspace_bytes, aclOpExecutor **handle) {
    ascend_context *context;
    if (ascend_current(&context)) return NN_RUNTIME_ERROR;
    if (!workspace_bytes || !handle) return emu_refuse(NN_NULL_ARGUMENT, "a result pointer is null");
    executor.device = context->device;
    TRY(plan(&executor));
    nn_executor *kept = emu_new(sizeof *kept);
    *kept = executor;
    *handle = emu_handle_open(EMU_EXECUTOR, kept);
    emu_note("executor=%p", (void *)*handle);
    *workspace_bytes = executor.workspace_bytes;
    return ACLNN_SUCCESS;
}

aclnnStatus nn_prepare(const char *function, nn_executor executor, uint64_t *workspace_bytes, aclOpExecutor **handle) {
    emu_enter(function);
    return ASCEND_RUN(prepare(executor, workspace_bytes, handle));
}

/* The old chips write whole blocks of 32 bytes into a target that has no gaps and ends where its storage ends. */
static void spoil_last_block(const nn_executor *executor, emu_stream *stream) {
    const ascend_tensor *to = emu_handle_find(EMU_TENSOR, executor->to);
    const emu_strided_copy *copy = &executor->copy;
    size_t bytes = target_bytes(copy);
    char *end = to->storage + to->storage_bytes;
    if (ascend_chip == ASCEND_910B || bytes % 32 == 0 || (const char *)copy->to.address + bytes != end) return;
    emu_allocation around = emu_allocation_at(to->storage);
    size_t room = (size_t)((char *)around.start + around.bytes - end), spoilt = 32 - bytes % 32;
    if (room > 0) emu_fill(stream, stream->device, end, 0xA5, spoilt < room ? spoilt : room);
}

static aclnnStatus launch(const nn_executor *executor, void *workspace, uint64_t workspace_bytes, aclrtStream handle) {
    emu_stream *stream;
    const nn_indexing *how = &executor->indexing;
    size_t bytes = executor->submit ? how->outer * how->count * how->slice_bytes : target_bytes(&executor->copy);
    emu_note("bytes=%zu workspace=%lu stream=%p", bytes, workspace_bytes, handle);
    if (ascend_stream(handle, &stream)) return NN_RUNTIME_ERROR;
    if (strcmp(executor->launcher, emu_function()) != 0)
        return emu_refuse(NN_INVALID_ARGUMENT, "the executor was made for %s", executor->launcher);
    if (stream->device != executor->device)
        return emu_refuse(NN_INVALID_ARGUMENT, "the executor belongs to device %d", executor->device->index);
    if (!emu_handle_find(EMU_TENSOR, executor->to) || !emu_handle_find(EMU_TENSOR, executor->from) ||
        (executor->index && !emu_handle_find(EMU_TENSOR, executor->index)))
        return emu_refuse(NN_NULL_ARGUMENT, "a tensor was destroyed before the launch");
    if (executor->scalar && !emu_handle_find(EMU_SCALAR, executor->scalar))
        return emu_refuse(NN_NULL_ARGUMENT, "the scalar was destroyed before the launch");
    if (executor->workspace_bytes == 0) return ACLNN_SUCCESS;
    if (!workspace || workspace_bytes < executor->workspace_bytes)
        return emu_refuse(workspace ? NN_INVALID_ARGUMENT : NN_NULL_ARGUMENT, "a workspace of %lu bytes is needed",
                          executor->workspace_bytes);
    if (executor->submit) return executor->submit(executor, stream, workspace) ? NN_INVALID_ARGUMENT : ACLNN_SUCCESS;
    if (emu_copy_strided(stream, &executor->copy, workspace, executor->workspace_bytes)) return NN_INVALID_ARGUMENT;
    spoil_last_block(executor, stream);
    return ACLNN_SUCCESS;
}

aclnnStatus nn_launch(const char *function, void *workspace, uint64_t workspace_bytes, aclOpExecutor *handle,
                      aclrtStream stream) {
    emu_enter(function);
    nn_executor *found = emu_handle_find(EMU_EXECUTOR, handle);
    if (!found) return ASCEND_RUN(emu_refuse(NN_NULL_ARGUMENT, "the executor is null, or has served its one launch"));
    if (found->repeatable) return ASCEND_RUN(launch(found, workspace, workspace_bytes, stream));
    emu_note("executor=%p", (void *)handle);
    emu_handle_close(handle);
    aclnnStatus status = ASCEND_RUN(launch(found, workspace, workspace_bytes, stream));
    free(found);
    return status;
}
