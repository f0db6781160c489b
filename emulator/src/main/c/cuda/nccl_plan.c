/* The work that a group gathers for a communicator, on its way into the streams. */
#include <stdlib.h>

#include "communicator.h"

#define IMPLICIT_ORDER_VERSION 22600

static size_t stream_count(const nccl_plan *plan) {
    size_t count = 0;
    while (count < NCCL_GROUP_STREAMS && plan->streams[count].stream) count++;
    return count;
}

int nccl_plan_add_stream(communicator *comm, CUstream handle) {
    emu_stream *stream;
    emu_note("stream=%p", handle);
    if (cuda_stream_of(comm->context, handle, &stream)) return ncclUnhandledCudaError;
    for (emu_mark *mark = comm->plan.streams; mark < comm->plan.streams + NCCL_GROUP_STREAMS; mark++) {
        if (!mark->stream) emu_mark_set(mark, stream);
        if (mark->stream == stream) return 0;
    }
    return emu_refuse(ncclInvalidUsage, "more than %d streams in a group are not emulated", NCCL_GROUP_STREAMS);
}

void nccl_plan_mark_launching(const nccl_plan *plan, int change) {
    for (size_t i = 0; i < stream_count(plan); i++) plan->streams[i].stream->launches += change;
}

void nccl_plan_drop_streams(nccl_plan *plan) {
    for (size_t i = stream_count(plan); i-- > 0;) emu_mark_set(&plan->streams[i], NULL);
}

static emu_task *take_task(emu_task **list) {
    emu_task *task = *list;
    if (!task) return NULL;
    *list = task->next;
    task->next = NULL;
    return task;
}

void nccl_plan_drop_work(nccl_plan *plan) {
    for (emu_task *task; (task = take_task(&plan->tasks));) emu_task_discard(task);
    for (nccl_message *each; (each = plan->messages); free(each)) {
        plan->messages = each->next;
        emu_span_close(&each->span);
    }
}

static emu_exchange *take_messages(communicator *comm) {
    size_t count = 0;
    for (const nccl_message *each = comm->plan.messages; each; each = each->next) count++;
    emu_exchange *exchange = emu_exchange_new(comm->group, EMU_CONCURRENT, count, EMU_NEVER);
    emu_task *task = &exchange->task;
    for (nccl_message *each; (each = comm->plan.messages); free(each)) {
        comm->plan.messages = each->next;
        task->spans[--count] = each->span;
        exchange->messages[count] = each->message;
        exchange->messages[count].span = &task->spans[count];
        task->function = each->function;
        task->fate = (emu_task_fate){task->fate.fails || each->fate.fails, task->fate.stall ?: each->fate.stall,
                                     task->fate.link_stall ?: each->fate.link_stall};
    }
    return exchange;
}

int nccl_plan_complete(communicator *comm) {
    for (const nccl_message *each = comm->plan.messages; each; each = each->next)
        TRY(nccl_reserve_for(comm, &each->message));
    emu_exchange *exchange = comm->plan.messages ? take_messages(comm) : NULL;
    emu_task *ordered = exchange ? &exchange->task : NULL;
    for (emu_task *task; (task = take_task(&comm->plan.tasks)); ordered = task) task->next = ordered;
    comm->plan.tasks = ordered;
    if (exchange) TRY(nccl_result(emu_exchange_check(exchange)));
    for (const emu_task *task = ordered; task; task = task->next)
        for (const emu_task *later = task->next; later; later = later->next)
            if (emu_tasks_collide(task, later))
                return emu_refuse(ncclInvalidUsage, "%s and %s run side by side, and one writes the other's memory",
                                  task->function, later->function);
    return 0;
}

bool nccl_plan_is_linked(const communicator *comm) {
    for (const emu_task *task = comm->plan.tasks; task; task = task->next)
        if (!task->is_linked(task)) return false;
    return true;
}

int nccl_plan_link(communicator *comm) {
    for (emu_task *task = comm->plan.tasks; task; task = task->next) TRY(nccl_result(task->link(task, EMU_NEVER)));
    return 0;
}

/* A kernel knows no failure: it spins until it is aborted, and then ends as if all were well. */
static emu_status settle(emu_task *task, emu_status status) {
    communicator *comm = task->owner;
    bool spins = status != EMU_OK && status != EMU_BAD_ADDRESS && !task->cancelled;
    if (spins && !comm->aborted) {
        comm->failure = ncclRemoteError;
        nccl_publish_error();
    }
    while (spins && !comm->aborted && !task->cancelled)
        emu_wait(&comm->context->device->progress, emu_next_look(EMU_NEVER));
    comm->queued--;
    return spins ? EMU_OK : status;
}

/* On request, a kernel starts only once the device's last one has started, whichever communicator that belongs to. */
static int keep_launch_order(cuda_context *context, emu_stream *stream) {
    int64_t implicit = 0;
    TRY(nccl_result(emu_read_number("NCCL_LAUNCH_ORDER_IMPLICIT", 0, 1, &implicit)));
    if (!implicit || nccl_release() < IMPLICIT_ORDER_VERSION) return 0;
    emu_note("inLaunchOrder=1");
    emu_stream_follow(stream, context->latest_launch);
    emu_mark_set(&context->latest_launch, stream);
    return 0;
}

/* The work follows that of the communicator and of all its streams, and holds up all of them. */
int nccl_plan_submit(communicator *comm) {
    nccl_plan *plan = &comm->plan;
    if (!plan->tasks) return 0;
    if (comm->aborted) return emu_fail(ncclInternalError, "the communicator was aborted");
    size_t count = stream_count(plan);
    for (size_t i = 0; i < count; i++)
        if (plan->streams[i].stream->closed) return emu_refuse(ncclUnhandledCudaError, "its stream was destroyed");
    emu_stream *stream = plan->streams[0].stream;
    for (size_t i = 0; i < count; i++) {
        cuda_take_turn(plan->streams[i].stream);
        emu_stream_follow(stream, emu_stream_end(plan->streams[i].stream));
    }
    emu_stream_follow(stream, comm->latest_work);
    TRY(keep_launch_order(comm->context, stream));
    for (emu_task *task; (task = take_task(&plan->tasks)); comm->queued++) {
        task->owner = comm;
        task->settle = settle;
        emu_submit(stream, task);
    }
    emu_mark_set(&comm->latest_work, stream);
    for (size_t i = 1; i < count; i++) emu_stream_follow(plan->streams[i].stream, comm->latest_work);
    return 0;
}
