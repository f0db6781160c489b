/* Sends, receives and batches of them. */
#include <stdlib.h>

#include "core/exchange.h"
#include "state_group.h"
#include "work.h"

static HcclResult read_item(const ascend_communicator *communicator, const HcclSendRecvItem *item, emu_span *span,
                            emu_message *message) {
    if (!item->buf) return emu_refuse(HCCL_E_PTR, "a buffer is null");
    if ((unsigned)item->sendRecvType > HCCL_RECV)
        return emu_refuse(HCCL_E_PARA, "%d is neither a send nor a receive", item->sendRecvType);
    emu_element element;
    TRY(ascend_check_count(item->count));
    TRY(ascend_element(item->dataType, &element));
    TRY(ascend_check_rank(communicator->group, item->remoteRank));
    *message = (emu_message){item->sendRecvType == HCCL_SEND, item->remoteRank, (int)item->dataType, item->count, span};
    if (item->count == 0) return HCCL_SUCCESS;
    size_t bytes = item->count * element.bytes;
    return ascend_hccl_result(emu_span_open(span, communicator->context->device, item->buf, bytes, !message->sends));
}

/* Sends go downward from the own rank and receives upward, so at each distance the two ends meet. */
static uint32_t distance(const emu_message *message, const emu_group *group) {
    return (group->size + (message->sends ? group->rank - message->peer : message->peer - group->rank)) % group->size;
}

/* The spans are in list order, which breaks ties. */
static int by_turn(const void *left, const void *right, void *group) {
    const emu_message *a = left, *b = right;
    int order = (int)distance(a, group) - (int)distance(b, group);
    return order ? order : (a->span > b->span) - (a->span < b->span);
}

/* The manual forbids it until 9.1, though the code does not check. */
static void check_repeated_peers(const emu_exchange *task) {
    uint64_t named[2] = {0};
    for (size_t i = 0; i < task->count && !CANN_9; i++) {
        const emu_message *message = &task->messages[i];
        if (named[message->sends] & emu_bit((int)message->peer)) {
            emu_violation(EMU_RULE_INVALID_CALL, "the batch names rank %u twice in one direction", message->peer);
            return;
        }
        named[message->sends] |= emu_bit((int)message->peer);
    }
}

static HcclResult submit(ascend_communicator *communicator, emu_exchange *task, const HcclSendRecvItem *items,
                         aclrtStream handle) {
    size_t bytes = 0, chunks = 0, chunk_bytes = communicator->buffer_mib * EMU_MIB;
    for (size_t i = 0; i < task->count; i++) {
        TRY(read_item(communicator, &items[i], &task->task.spans[i], &task->messages[i]));
        bytes += task->task.spans[i].bytes;
        chunks += (task->task.spans[i].bytes + chunk_bytes - 1) / chunk_bytes;
    }
    emu_note("bytes=%zu chunks=%zu", bytes, chunks);
    TRY(ascend_hccl_result(emu_exchange_check(task)));
    check_repeated_peers(task);
    qsort_r(task->messages, task->count, sizeof *task->messages, by_turn, task->group);
    return ascend_enqueue(communicator, &task->task, handle);
}

static HcclResult start(const HcclSendRecvItem *items, uint32_t count, bool batched, HcclComm comm,
                        aclrtStream stream) {
    ascend_communicator *communicator;
    TRY(ascend_communicator_of(comm, &communicator));
    TRY(ascend_chip_check_call(communicator->group));
    if (!items) return emu_refuse(HCCL_E_PTR, "the list of items is null");
    emu_exchange_kind kind = batched ? EMU_BATCHED : EMU_PLAIN;
    emu_exchange *task = emu_exchange_new(communicator->group, kind, count, communicator->execution_timeout);
    HcclResult result = submit(communicator, task, items, stream);
    if (result) emu_task_discard(&task->task);
    return result;
}

static HcclResult exchange(const HcclSendRecvItem *items, uint32_t count, bool batched, HcclComm comm,
                           aclrtStream stream) {
    ascend_context *context;
    emu_note("stream=%p", stream);
    TRY(ascend_hccl_begin(&context));
    return ascend_hccl_end(context, start(items, count, batched, comm, stream));
}

/* The messages of this thread's open group. HCCL makes one batch of them, on the stream of the first. */
static _Thread_local struct held_messages {
    HcclSendRecvItem *items;
    uint32_t count;
    HcclComm comm;
    aclrtStream stream;
} held;

static HcclResult launch_held(void) {
    struct held_messages all = held;
    held = (struct held_messages){0};
    emu_note("items=%u", all.count);
    HcclResult result = exchange(all.items, all.count, true, all.comm, all.stream);
    free(all.items);
    return result;
}

static HcclResult hold(HcclSendRecvItem item, HcclComm comm, aclrtStream stream) {
    if (held.count == 0) held = (struct held_messages){.comm = comm, .stream = stream};
    if (comm != held.comm) return emu_refuse(HCCL_E_NOT_SUPPORT, "the emulator takes one communicator in a group");
    HcclSendRecvItem *items = reallocarray(held.items, held.count + 1, sizeof item);
    if (!items) return HCCL_E_MEMORY;
    items[held.count++] = item;
    held.items = items;
    ascend_launch_at_group_end(launch_held);
    return HCCL_SUCCESS;
}

/* An empty call succeeds before any check, and meets no peer. */
static HcclResult exchange_one(HcclSendRecvItem item, HcclComm comm, aclrtStream stream) {
    emu_note("count=%lu dataType=%d peer=%u", item.count, item.dataType, item.remoteRank);
    if (item.count == 0) return HCCL_SUCCESS;
    return ascend_is_in_group() ? hold(item, comm, stream) : exchange(&item, 1, false, comm, stream);
}

HcclResult HcclSend(void *buffer, uint64_t count, HcclDataType type, uint32_t to, HcclComm comm, aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(exchange_one((HcclSendRecvItem){HCCL_SEND, buffer, count, type, to}, comm, stream));
}

HcclResult HcclRecv(void *buffer, uint64_t count, HcclDataType type, uint32_t from, HcclComm comm, aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(exchange_one((HcclSendRecvItem){HCCL_RECV, buffer, count, type, from}, comm, stream));
}

static HcclResult exchange_batch(const HcclSendRecvItem *items, uint32_t count, HcclComm comm, aclrtStream stream) {
    if (ascend_is_in_group()) return emu_refuse(HCCL_E_NOT_SUPPORT, "a group cannot hold a batch");
    return count == 0 ? HCCL_SUCCESS : exchange(items, count, true, comm, stream);
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem *items, uint32_t itemCount, HcclComm comm, aclrtStream stream) {
    emu_enter(__func__);
    emu_note("items=%u", itemCount);
    return ASCEND_RUN(exchange_batch(items, itemCount, comm, stream));
}
