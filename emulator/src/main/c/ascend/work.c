#include "work.h"

#define MAX_COUNT UINT64_C(0x7FFFFFFFF)

/* An A2 cannot reduce the types that are opaque here. */
static const emu_element ELEMENTS[] = {
    [HCCL_DATA_TYPE_INT8] = {1, EMU_INT8},    [HCCL_DATA_TYPE_UINT8] = {1, EMU_OPAQUE},
    [HCCL_DATA_TYPE_INT16] = {2, EMU_INT16},  [HCCL_DATA_TYPE_UINT16] = {2, EMU_OPAQUE},
    [HCCL_DATA_TYPE_INT32] = {4, EMU_INT32},  [HCCL_DATA_TYPE_UINT32] = {4, EMU_OPAQUE},
    [HCCL_DATA_TYPE_INT64] = {8, EMU_INT64},  [HCCL_DATA_TYPE_UINT64] = {8, EMU_OPAQUE},
    [HCCL_DATA_TYPE_FP16] = {2, EMU_FLOAT16}, [HCCL_DATA_TYPE_BFP16] = {2, EMU_BFLOAT16},
    [HCCL_DATA_TYPE_FP32] = {4, EMU_FLOAT32}, [HCCL_DATA_TYPE_FP64] = {8, EMU_OPAQUE}};

HcclResult ascend_check_count(uint64_t count) {
    return count <= MAX_COUNT ? HCCL_SUCCESS : emu_refuse(HCCL_E_PARA, "the count %lu is too large", count);
}

HcclResult ascend_check_rank(const emu_group *group, uint32_t rank) {
    if (rank < group->size) return HCCL_SUCCESS;
    return emu_refuse(HCCL_E_PARA, "there is no rank %u among %u ranks", rank, group->size);
}

HcclResult ascend_element(HcclDataType type, emu_element *element) {
    if ((unsigned)type >= EMU_LENGTH(ELEMENTS))
        return emu_refuse(HCCL_E_NOT_SUPPORT, "data type %d is not supported", type);
    *element = ELEMENTS[type];
    return ascend_chip_check_type(type);
}

static HcclResult find_stream(const ascend_communicator *communicator, aclrtStream handle, emu_stream **stream) {
    if (!handle) return emu_refuse(HCCL_E_PTR, "the stream is null, and HCCL has no default one");
    if (ascend_stream(handle, stream)) return HCCL_E_RUNTIME;
    if (communicator->suspended) return emu_fail(HCCL_E_SUSPENDING, "an abort has suspended the communicator");
    const emu_stream *earlier = communicator->latest_work.stream;
    if (earlier && earlier->owner != (*stream)->owner)
        return emu_refuse(HCCL_E_PARA, "the communicator's earlier work was in another context");
    if (emu_stream_follows(*stream, communicator->latest_work)) return HCCL_SUCCESS;
    return emu_refuse(HCCL_E_PARA, "nothing orders this after the communicator's work on another stream");
}

static void check_vector_cores(const ascend_communicator *communicator, emu_stream *stream) {
    if (!communicator->on_vector_cores) return;
    for (const ascend_communicator *other = communicator->context->communicators; other; other = other->next)
        if (other->on_vector_cores && !emu_stream_follows(stream, other->latest_work))
            emu_violation(EMU_RULE_RACE, "two communicators in the mode AIV may run at the same time");
}

/* HCCL keeps the first device of each thread for good, and would set up links with it. */
static void check_thread(const emu_device *device) {
    static _Thread_local const emu_device *first;
    if (!first) first = device;
    if (first != device)
        emu_violation(EMU_RULE_THREAD_SAFETY, "HCCL takes this thread for one of device %d", first->index);
}

HcclResult ascend_enqueue(ascend_communicator *communicator, emu_task *task, aclrtStream handle) {
    emu_stream *stream = NULL;
    TRY(find_stream(communicator, handle, &stream));
    check_thread(stream->device);
    communicator->context->linking = communicator;
    emu_status status = task->link(task, communicator->connect_timeout);
    communicator->context->linking = NULL;
    TRY(ascend_hccl_result(status));
    if (ascend_await_room(handle)) return HCCL_E_RUNTIME;
    TRY(find_stream(communicator, handle, &stream)); /* it may have been destroyed meanwhile */
    check_vector_cores(communicator, stream);

    emu_submit(stream, task);
    emu_mark_set(&communicator->latest_work, stream);
    return HCCL_SUCCESS;
}
