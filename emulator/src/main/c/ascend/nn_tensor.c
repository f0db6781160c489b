/* Descriptions of tensors, for the operators. */
#include <stdlib.h>

#include "state.h"

/* By aclDataType: floats 0, 1, 11 and 27; integers 2 to 4 and 6 to 10; bool 12. */
static const size_t ELEMENT_BYTES[] = {4, 2, 1, 4, 1, [6] = 2, 2, 4, 8, 8, 8, 1, [27] = 2};

static aclnnStatus read_storage(ascend_tensor *tensor, const int64_t *sizes, uint64_t rank) {
    tensor->storage_bytes = tensor->element_bytes;
    for (uint64_t d = 0; d < rank; d++)
        if (sizes[d] < 0 || __builtin_mul_overflow(tensor->storage_bytes, sizes[d], &tensor->storage_bytes))
            return emu_refuse(NN_INVALID_ARGUMENT, "storage size %ld is negative or too large", sizes[d]);
    return ACLNN_SUCCESS;
}

/* Null strides stand for a contiguous view. */
static aclnnStatus read_view(ascend_tensor *tensor, const int64_t *sizes, const int64_t *strides) {
    size_t bytes = tensor->element_bytes, last = tensor->offset;
    bool overflow = false;
    for (size_t d = tensor->rank; d-- > 0;) {
        if (sizes[d] < 0 || (strides && strides[d] < 0))
            return emu_refuse(NN_INVALID_ARGUMENT, "dimension %zu has a negative size or stride", d);
        size_t size = (size_t)sizes[d], stride = strides ? (size_t)strides[d] : bytes / tensor->element_bytes, reach;
        tensor->dimensions[d].size = size;
        tensor->dimensions[d].stride = stride;
        tensor->empty |= size == 0;
        overflow |= __builtin_mul_overflow(bytes, size, &bytes);
        overflow |= __builtin_mul_overflow(size - 1, stride, &reach) || __builtin_add_overflow(last, reach, &last);
    }
    size_t stored = tensor->storage_bytes / tensor->element_bytes;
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
    if ((unsigned)type >= EMU_LENGTH(ELEMENT_BYTES) || !ELEMENT_BYTES[type])
        return emu_refuse(NN_INVALID_ARGUMENT, "data type %d is not supported", type);
    if (offset < 0) return emu_refuse(NN_INVALID_ARGUMENT, "the offset %ld is negative", offset);

    ascend_tensor tensor = {.type = type,
                            .format = format,
                            .element_bytes = ELEMENT_BYTES[type],
                            .storage = storage,
                            .offset = (size_t)offset,
                            .rank = rank};
    TRY(read_storage(&tensor, storage_sizes, storage_rank));
    TRY(read_view(&tensor, sizes, strides));
    ascend_tensor *kept = emu_new(sizeof *kept);
    *kept = tensor;
    *handle = emu_handle_open(EMU_TENSOR, kept);
    return ACLNN_SUCCESS;
}

aclTensor *aclCreateTensor(const int64_t *sizes, uint64_t rank, aclDataType type, const int64_t *strides,
                           int64_t offset, aclFormat format, const int64_t *storageSizes, uint64_t storageRank,
                           void *storage) {
    aclTensor *tensor = NULL;
    emu_enter(__func__);
    emu_note("dimensions=%lu dataType=%d format=%d offset=%ld", rank, type, format, offset);
    emu_leave(
        create(sizes, rank, (int)type, strides, offset, (int)format, storageSizes, storageRank, storage, &tensor));
    return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor) {
    emu_enter(__func__);
    ascend_tensor *found = emu_handle_find(EMU_TENSOR, tensor);
    if (!found) return emu_leave(emu_refuse(NN_NULL_ARGUMENT, "%p is not a live tensor", (const void *)tensor));
    emu_handle_close(tensor);
    free(found);
    return emu_leave(ACLNN_SUCCESS);
}
