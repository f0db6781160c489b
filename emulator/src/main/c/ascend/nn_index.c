/* The operators that move the slices of a tensor which an index on the device names. */
#include <stdlib.h>
#include <string.h>

#include "nn_executor.h"

enum { TABLE, PACKED, INDEX, WORKSPACE };

typedef struct {
    emu_task task;
    nn_indexing how;
} index_task;

static size_t packed_bytes(const nn_indexing *how) { return how->outer * how->count * how->slice_bytes; }

static size_t table_bytes(const nn_indexing *how) { return how->outer * how->slices * how->slice_bytes; }

static int64_t index_at(const emu_task *task, size_t i) {
    return emu_load(((const index_task *)task)->how.index_element.type, task->spans[INDEX].data, i).integer;
}

/* The vendor checks no index: one that is out of range reaches other memory, and of two equal ones either may win. */
static emu_status check_index(const emu_task *task, const nn_indexing *how) {
    emu_status status = EMU_OK;
    bool *written = emu_new(how->slices);
    for (size_t i = 0; i < how->count && !status; i++) {
        int64_t id = index_at(task, i);
        if (id < 0 || (size_t)id >= how->slices)
            status = emu_refuse(EMU_BAD_ADDRESS, "index %ld is outside a dimension of %zu", id, how->slices);
        else if (how->scatters && written[id])
            emu_violation(EMU_RULE_RACE, "index %ld is written twice, in no known order", id);
        else written[id] = true;
    }
    free(written);
    return status;
}

static emu_status run(emu_task *task) {
    const nn_indexing *how = &((index_task *)task)->how;
    TRY(check_index(task, how));
    memset(task->spans[WORKSPACE].data, 0xA5, task->spans[WORKSPACE].bytes);
    char *packed = task->spans[PACKED].data;
    for (size_t outer = 0; outer < how->outer; outer++) {
        for (size_t i = 0; i < how->count; i++, packed += how->slice_bytes) {
            char *slice = task->spans[TABLE].data + (outer * how->slices + index_at(task, i)) * how->slice_bytes;
            memmove(how->scatters ? slice : packed, how->scatters ? packed : slice, how->slice_bytes);
        }
    }
    return EMU_OK;
}

static emu_status open_spans(emu_span *spans, emu_device *device, const nn_executor *executor, void *workspace) {
    const nn_indexing *how = &executor->indexing;
    TRY(emu_span_open(&spans[TABLE], device, how->table, table_bytes(how), how->scatters));
    TRY(emu_span_open(&spans[PACKED], device, how->packed, packed_bytes(how), !how->scatters));
    TRY(emu_span_open(&spans[INDEX], device, how->index, how->count * how->index_element.bytes, false));
    TRY(emu_span_open(&spans[WORKSPACE], device, workspace, executor->workspace_bytes, true));
    for (int a = TABLE; a < WORKSPACE; a++)
        for (int b = a + 1; b <= WORKSPACE; b++)
            if (emu_spans_collide(&spans[a], &spans[b]))
                return emu_refuse(EMU_INVALID, "its tensors, or the workspace, overlap");
    spans[TABLE].indexed = !how->rewrites_table;
    return EMU_OK;
}

static emu_status submit(const nn_executor *executor, emu_stream *stream, void *workspace) {
    index_task *task = emu_task_new(sizeof *task, WORKSPACE + 1, run);
    task->how = executor->indexing;
    emu_status refusal = open_spans(task->task.spans, stream->device, executor, workspace);
    if (refusal) emu_task_discard(&task->task);
    else emu_submit(stream, &task->task);
    return refusal;
}

static aclnnStatus check_contiguous(const ascend_tensor *tensor) {
    for (size_t d = tensor->rank, run = 1; d-- > 0; run *= tensor->dimensions[d].size)
        if (!tensor->empty && tensor->dimensions[d].size != 1 && tensor->dimensions[d].stride != run)
            return emu_refuse(NN_INVALID_ARGUMENT, "indexing with a tensor that is not contiguous is not emulated");
    return ACLNN_SUCCESS;
}

static char *first_element(const ascend_tensor *tensor) {
    return tensor->storage + tensor->offset * tensor->element.bytes;
}

static aclnnStatus plan(nn_executor *executor, const ascend_tensor *table, const ascend_tensor *packed, bool scatters) {
    const ascend_tensor *index;
    TRY(nn_find_tensor(executor->index, executor->device, &index));
    TRY(check_contiguous(table) ?: check_contiguous(packed) ?: check_contiguous(index));
    if (index->type != ACL_INT32 && index->type != ACL_INT64)
        return emu_refuse(NN_INVALID_ARGUMENT, "an index cannot have data type %d", index->type);
    if (index->rank > 1) return emu_refuse(NN_INVALID_ARGUMENT, "the index has %zu dimensions", index->rank);
    if (table->type != packed->type)
        return emu_refuse(NN_INVALID_ARGUMENT, "the tensors have types %d and %d", table->type, packed->type);
    int64_t rank = (int64_t)table->rank, dim = executor->argument;
    if (dim < -rank || dim >= rank) return emu_refuse(NN_INVALID_ARGUMENT, "there is no dimension %ld", dim);
    if (packed->rank != table->rank) return emu_refuse(NN_INVALID_ARGUMENT, "the tensors differ in rank");
    if (dim < 0) dim += rank;

    nn_indexing *how = &executor->indexing;
    *how = (nn_indexing){.table = first_element(table),
                         .packed = first_element(packed),
                         .index = first_element(index),
                         .index_element = index->element,
                         .outer = 1,
                         .slices = table->dimensions[dim].size,
                         .count = index->rank ? index->dimensions[0].size : 1,
                         .slice_bytes = table->element.bytes,
                         .scatters = scatters,
                         .rewrites_table = scatters && dim != 0};
    for (int64_t d = 0; d < rank; d++) {
        size_t size = d == dim ? how->count : table->dimensions[d].size;
        if (packed->dimensions[d].size != size)
            return emu_refuse(NN_INVALID_ARGUMENT, "dimension %ld has size %zu, but needs %zu", d,
                              packed->dimensions[d].size, size);
        if (d < dim) how->outer *= size;
        if (d > dim) how->slice_bytes *= size;
    }
    emu_note("indices=%zu bytes=%zu", how->count, packed_bytes(how));
    executor->submit = submit;
    /* To write along another dimension than the first, the vendor transposes all of the tensor, and then back. */
    size_t workspace = packed_bytes(how) + (how->rewrites_table ? table_bytes(how) : 0);
    executor->workspace_bytes = table->empty || packed->empty ? 0 : workspace;
    return ACLNN_SUCCESS;
}

static aclnnStatus plan_select(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from) {
    return plan(executor, from, to, false);
}

aclnnStatus aclnnIndexSelectGetWorkspaceSize(const aclTensor *from, int64_t dimension, const aclTensor *index,
                                             aclTensor *to, uint64_t *workspaceBytes, aclOpExecutor **executor) {
    nn_executor select = {"aclnnIndexSelect", to, from, .argument = dimension, .plan = plan_select, .index = index};
    return nn_prepare(__func__, select, workspaceBytes, executor);
}

aclnnStatus aclnnIndexSelect(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}

static aclnnStatus plan_copy(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from) {
    if (ascend_chip == ASCEND_310P) return emu_refuse(NN_INVALID_ARGUMENT, "this chip lacks this operator");
    if (to->type == NN_UINT16 || to->type == NN_UINT32 || to->type == NN_UINT64)
        return emu_refuse(NN_INVALID_ARGUMENT, "an A2 cannot write data type %d by an index", to->type);
    return plan(executor, to, from, true);
}

aclnnStatus aclnnInplaceIndexCopyGetWorkspaceSize(aclTensor *to, int64_t dimension, const aclTensor *index,
                                                  const aclTensor *from, uint64_t *workspaceBytes,
                                                  aclOpExecutor **executor) {
    nn_executor copy = {"aclnnInplaceIndexCopy", to, from, .argument = dimension, .plan = plan_copy, .index = index};
    return nn_prepare(__func__, copy, workspaceBytes, executor);
}

aclnnStatus aclnnInplaceIndexCopy(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor,
                                  aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}
