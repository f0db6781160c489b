/* Descriptions of tensors, scalars, and the executors that a program keeps, for the operators. */
#include <stdlib.h>
#include <string.h>

#include "nn_executor.h"

static const emu_element ELEMENTS[] = {
    [ACL_INT8] = {1, EMU_INT8},     [ACL_UINT8] = {1, EMU_UINT8},   [ACL_INT16] = {2, EMU_INT16},
    [NN_UINT16] = {2, EMU_OPAQUE},  [ACL_INT32] = {4, EMU_INT32},   [NN_UINT32] = {4, EMU_OPAQUE},
    [ACL_INT64] = {8, EMU_INT64},   [NN_UINT64] = {8, EMU_OPAQUE},  [ACL_FLOAT16] = {2, EMU_FLOAT16},
    [ACL_BF16] = {2, EMU_BFLOAT16}, [ACL_FLOAT] = {4, EMU_FLOAT32}, [ACL_DOUBLE] = {8, EMU_FLOAT64},
    [NN_BOOL] = {1, EMU_OPAQUE}};

static aclnnStatus read_storage(ascend_tensor *tensor, const int64_t *sizes, uint64_t rank) {
    tensor->storage_bytes = tensor->element.bytes;
    for (uint64_t d = 0; d < rank; d++)
        if (sizes[d] < 0 || __builtin_mul_overflow(tensor->storage_bytes, sizes[d], &tensor->storage_bytes))
            return emu_refuse(NN_INVALID_ARGUMENT, "storage size %ld is negative or too large", sizes[d]);
    return ACLNN_SUCCESS;
}

/* Null strides stand for a contiguous view. */
static aclnnStatus read_view(ascend_tensor *tensor, const int64_t *sizes, const int64_t *strides) {
    size_t bytes = tensor->element.bytes, last = tensor->offset;
    bool overflow = false;
    for (size_t d = tensor->rank; d-- > 0;) {
        if (sizes[d] < 0 || (strides && strides[d] < 0))
            return emu_refuse(NN_INVALID_ARGUMENT, "dimension %zu has a negative size or stride", d);
        size_t size = (size_t)sizes[d], stride = strides ? (size_t)strides[d] : bytes / tensor->element.bytes, reach;
        tensor->dimensions[d].size = size;
        tensor->dimensions[d].stride = stride;
        tensor->empty |= size == 0;
        overflow |= __builtin_mul_overflow(bytes, size, &bytes);
        overflow |= __builtin_mul_overflow(size - 1, stride, &reach) || __builtin_add_overflow(last, reach, &last);
    }
    size_t stored = tensor->storage_bytes / tensor->element.bytes;
    if (!tensor->empty && (overflow || last >= stored))
        return emu_refuse(NN_INVALID_ARGUMENT, "the view reaches beyond its storage of %zu elements", stored);
    return ACLNN_SUCCESS;
}

static aclnnStatus create(const int64_t *sizes, uint64_t rank, int type, const int64_t *strides, int64_t offset,
                          int format, const int64_t *storage_sizes, uint64_t storage_rank, void *storage,
                          aclTensor **handle) {
    if (ascend_running()) return NN_RUNTIME_ERROR;
    if ((rank && !sizes) || (storage_rank && !storage_sizes)) return emu_refuse(NN_NULL_ARGUMENT, "a shape is null");
    if (rank > EMU_MAX_DIMENSIONS)
        return emu_refuse(NN_INVALID_ARGUMENT, "the operators take up to %d dimensions, not %lu", EMU_MAX_DIMENSIONS,
                          rank);
    if ((unsigned)type >= EMU_LENGTH(ELEMENTS) || !ELEMENTS[type].bytes)
        return emu_refuse(NN_INVALID_ARGUMENT, "data type %d is not supported", type);
    if (offset < 0) return emu_refuse(NN_INVALID_ARGUMENT, "the offset %ld is negative", offset);

    ascend_tensor tensor = {.type = type,
                            .format = format,
                            .element = ELEMENTS[type],
                            .storage = storage,
                            .offset = (size_t)offset,
                            .rank = rank};
    TRY(read_storage(&tensor, storage_sizes, storage_rank));
    TRY(read_view(&tensor, sizes, strides));
    ascend_tensor *kept = emu_new(sizeof *kept);
    *kept = tensor;
    *handle = emu_handle_open(EMU_TENSOR, kept);
    emu_note("tensor=%p", (void *)*handle);
    return ACLNN_SUCCESS;
}

aclTensor *aclCreateTensor(const int64_t *sizes, uint64_t rank, aclDataType type, const int64_t *strides,
                           int64_t offset, aclFormat format, const int64_t *storageSizes, uint64_t storageRank,
                           void *storage) {
    aclTensor *tensor = NULL;
    emu_enter(__func__);
    emu_note("dimensions=%lu dataType=%d format=%d offset=%ld", rank, type, format, offset);
    ASCEND_RUN(
        create(sizes, rank, (int)type, strides, offset, (int)format, storageSizes, storageRank, storage, &tensor));
    return tensor;
}

static aclnnStatus destroy(emu_kind kind, const char *what, const void *handle) {
    void *found = emu_handle_find(kind, handle);
    if (!found) return emu_refuse(NN_NULL_ARGUMENT, "%p is not a live %s", handle, what);
    emu_handle_close(handle);
    free(found);
    return ACLNN_SUCCESS;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor) {
    emu_enter(__func__);
    emu_note("tensor=%p", (const void *)tensor);
    return ASCEND_RUN(destroy(EMU_TENSOR, "tensor", tensor));
}

static aclnnStatus create_scalar(const void *value, aclDataType type, aclScalar **handle) {
    if (ascend_running()) return NN_RUNTIME_ERROR;
    if (emu_check_range(NULL, value, sizeof(int64_t))) return NN_NULL_ARGUMENT;
    if (type != ACL_DOUBLE && type != ACL_INT64)
        return emu_refuse(NN_INVALID_ARGUMENT, "a scalar of data type %d is not emulated", type);
    emu_number *number = emu_new(sizeof *number);
    number->whole = type == ACL_INT64;
    memcpy(&number->integer, value, sizeof number->integer);
    *handle = emu_handle_open(EMU_SCALAR, number);
    emu_note("scalar=%p", (void *)*handle);
    return ACLNN_SUCCESS;
}

aclScalar *aclCreateScalar(void *value, aclDataType type) {
    aclScalar *scalar = NULL;
    emu_enter(__func__);
    emu_note("dataType=%d", type);
    ASCEND_RUN(create_scalar(value, type, &scalar));
    return scalar;
}

aclnnStatus aclDestroyScalar(const aclScalar *scalar) {
    emu_enter(__func__);
    emu_note("scalar=%p", (const void *)scalar);
    return ASCEND_RUN(destroy(EMU_SCALAR, "scalar", scalar));
}

static aclnnStatus make_repeatable(aclOpExecutor *handle) {
    nn_executor *executor = emu_handle_find(EMU_EXECUTOR, handle);
    if (!executor) return emu_refuse(NN_NULL_ARGUMENT, "%p is not a live executor", (void *)handle);
    executor->repeatable = true;
    return ACLNN_SUCCESS;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor) {
    emu_enter(__func__);
    return ASCEND_RUN(make_repeatable(executor));
}

static aclnnStatus destroy_executor(aclOpExecutor *handle) {
    const nn_executor *executor = emu_handle_find(EMU_EXECUTOR, handle);
    if (executor && !executor->repeatable) return emu_refuse(NN_INVALID_ARGUMENT, "the executor is not repeatable");
    return destroy(EMU_EXECUTOR, "executor", handle);
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor) {
    emu_enter(__func__);
    emu_note("executor=%p", (void *)executor);
    return ASCEND_RUN(destroy_executor(executor));
}
