/* The order of work: what is certain to run after what, the races where nothing is, and the tasks that add order. */
#include "stream.h"

static uint64_t searches;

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
    return !emu_mark_queued(mark) || leads_to(emu_stream_end(stream), mark, ++searches);
}

bool emu_tasks_collide(const emu_task *a, const emu_task *b) {
    for (size_t i = 0; i < a->span_count; i++)
        for (size_t j = 0; j < b->span_count; j++)
            if (emu_spans_collide(&a->spans[i], &b->spans[j])) return true;
    return false;
}

static bool awaits(const emu_task *task, emu_signal signal) {
    return !task->cancelled && task->awaited.source == signal.source && task->awaited.number == signal.number;
}

/* Whether the mark lies behind a wait for this signal or, if that is null, for any that is yet to be given. */
static bool is_behind_signal(emu_mark mark, const emu_signal *signal) {
    for (emu_stream *stream = NULL; (stream = emu_stream_after(stream));)
        for (emu_task *task = stream->first; task; task = task->next) {
            if (!task->awaited.source || !awaits(task, signal ? *signal : task->awaited)) continue;
            if (leads_to(mark, (emu_mark){stream, task->number}, ++searches)) return true;
        }
    return false;
}

/* Work behind a signal that is yet to be given may still be put in order by it, and so is not said to race. */
void emu_report_race(emu_stream *stream, const emu_task *task) {
    for (emu_stream *other = NULL; (other = emu_stream_after(other));) {
        if (other == stream) continue;
        for (emu_task *queued = other->first; queued; queued = queued->next) {
            if (queued->cancelled || !emu_tasks_collide(task, queued)) continue;
            emu_mark place = {other, queued->number};
            if (stream && (emu_stream_follows(stream, place) || is_behind_signal(emu_stream_end(stream), NULL)))
                continue;
            if (is_behind_signal(place, NULL)) continue;
            emu_violation(EMU_RULE_RACE, "races for its memory with a queued %s that nothing has waited for",
                          queued->function);
            return;
        }
    }
}

static void put_after(emu_task *task, emu_mark mark) {
    emu_mark_set(&task->after, mark.stream);
    task->after.task = mark.task;
}

static emu_task *new_wait(emu_mark mark) {
    emu_task *task = emu_task_new(sizeof *task, 0, NULL);
    put_after(task, mark);
    return task;
}

void emu_stream_wait_for(emu_stream *stream, emu_mark mark) { emu_submit(stream, new_wait(mark)); }

void emu_stream_wait_for_signal(emu_stream *stream, emu_signal signal) {
    emu_task *task = emu_task_new(sizeof *task, 0, NULL);
    task->awaited = signal;
    emu_submit(stream, task);
}

bool emu_stream_needs_signal(emu_stream *stream, emu_signal signal) {
    return is_behind_signal(emu_stream_end(stream), &signal);
}

bool emu_signal_give(emu_signal signal, emu_mark mark) {
    bool any = false;
    for (emu_stream *stream = NULL; (stream = emu_stream_after(stream));)
        for (emu_task *task = stream->first; task; task = task->next) {
            if (!awaits(task, signal)) continue;
            task->awaited = (emu_signal){0};
            put_after(task, mark);
            pthread_cond_signal(&stream->work);
            any = true;
        }
    return any;
}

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
