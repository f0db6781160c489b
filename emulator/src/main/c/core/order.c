/* The order of work: what is certain to run after what, the races where nothing is, and the tasks that add order. */
#include "stream.h"

/* Follows the waits that are still queued: those that have ended lead only to work that has ended too. */
static bool leads_to(emu_mark from, emu_mark target, uint64_t search) {
    emu_stream *stream = from.stream;
    if (stream == target.stream) return from.task >= target.task;
    if (stream->search == search && stream->searched_up_to >= from.task) return false;
    stream->search = search;
    stream->searched_up_to = from.task;
    for (emu_task *task = stream->first; task && task->number <= from.task; task = task->next)
        if (task->after.stream && leads_to(task->after, target, search)) return true;
    return false;
}

bool emu_stream_follows(emu_stream *stream, emu_mark mark) {
    static uint64_t searches;
    return !emu_mark_queued(mark) || leads_to(emu_stream_end(stream), mark, ++searches);
}

bool emu_tasks_collide(const emu_task *a, const emu_task *b) {
    for (size_t i = 0; i < a->span_count; i++)
        for (size_t j = 0; j < b->span_count; j++)
            if (emu_spans_collide(&a->spans[i], &b->spans[j])) return true;
    return false;
}

void emu_report_race(emu_stream *stream, const emu_task *task) {
    for (emu_stream *other = NULL; (other = emu_stream_after(other));) {
        if (other == stream) continue;
        for (emu_task *queued = other->first; queued; queued = queued->next) {
            if (queued->cancelled || !emu_tasks_collide(task, queued)) continue;
            if (stream && emu_stream_follows(stream, (emu_mark){other, queued->number})) continue;
            emu_violation("races for its memory with a queued %s that nothing has waited for", queued->function);
            return;
        }
    }
}

static emu_task *new_wait(emu_mark mark) {
    emu_task *task = emu_task_new(sizeof *task, 0, NULL);
    emu_mark_set(&task->after, mark.stream);
    task->after.task = mark.task;
    return task;
}

void emu_stream_wait_for(emu_stream *stream, emu_mark mark) { emu_submit(stream, new_wait(mark)); }

void emu_stream_follow(emu_stream *stream, emu_mark mark) {
    if (emu_stream_follows(stream, mark)) return;
    emu_task *task = new_wait(mark);
    task->fate = (emu_task_fate){.stall = 1};
    emu_submit(stream, task);
}

void emu_stream_record(emu_stream *stream, emu_mark *mark) {
    emu_submit(stream, emu_task_new(sizeof(emu_task), 0, NULL));
    emu_mark_set(mark, stream);
}

typedef struct {
    emu_task task;
    void (*function)(void *);
    void *argument;
} call_task;

static emu_status run_call(emu_task *task) {
    const call_task *call = (call_task *)task;
    emu_in_host_function = true;
    call->function(call->argument);
    emu_in_host_function = false;
    return EMU_OK;
}

void emu_stream_call(emu_stream *stream, void (*function)(void *), void *argument) {
    call_task *call = emu_task_new(sizeof *call, 0, run_call);
    call->function = function;
    call->argument = argument;
    emu_submit(stream, &call->task);
}
