#include "stream.h"

#include <stdlib.h>

#include "handle.h"

static emu_stream *streams;

static emu_stream *hold(emu_stream *stream) {
    if (stream) stream->holders++;
    return stream;
}

static void release(emu_stream *stream) {
    if (!stream || --stream->holders > 0) return;
    emu_stream **link = &streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    pthread_cond_destroy(&stream->work);
    free(stream);
}

static void cancel_queue(emu_stream *stream) {
    for (emu_task *task = stream->first; task; task = task->next) task->cancelled = true;
    pthread_cond_signal(&stream->work);
}

/* Tasks */

void *emu_task_new(size_t bytes, size_t span_count, emu_status (*run)(emu_task *)) {
    emu_task *task = emu_new(bytes);
    task->run = run;
    task->function = emu_function();
    task->fate = emu_injected_fate();
    task->spans = span_count ? emu_new(span_count * sizeof *task->spans) : NULL;
    task->span_count = span_count;
    return task;
}

void emu_task_discard(emu_task *task) {
    if (task->dispose) task->dispose(task);
    for (size_t i = 0; i < task->span_count; i++) emu_span_close(&task->spans[i]);
    emu_mark_set(&task->after, NULL);
    free(task->spans);
    free(task);
}

emu_status emu_task_check(const emu_task *task) {
    if (task->cancelled) return emu_fail(EMU_CANCELLED, "the stream was stopped or destroyed");
    for (size_t i = 0; i < task->span_count; i++)
        if (emu_span_freed(&task->spans[i])) return emu_fail(EMU_BAD_ADDRESS, "its memory was freed before it ended");
    return EMU_OK;
}

static emu_status run(emu_task *task) {
    TRY(emu_task_check(task));
    if (task->number && task->fate.fails) return emu_fail(EMU_INVALID, "injected fault");
    if (!task->run) return EMU_OK;
    for (size_t i = 0; i < task->span_count; i++) emu_span_set_busy(&task->spans[i], true);
    emu_unlock();
    emu_status status = task->run(task);
    emu_lock();
    for (size_t i = 0; i < task->span_count; i++) emu_span_set_busy(&task->spans[i], false);
    return status ? status : emu_task_check(task);
}

/* The stream's thread */

static void keep_failure(emu_stream *stream, emu_task *task, emu_status status) {
    emu_device *device = stream->device;
    emu_fault fault = {.status = status, .task = task->number};
    emu_take_error(fault.text);
    if (!stream->fault.status) stream->fault = fault;
    if (!device->stop_on_failure) return;
    device->stopped_by = fault;
    for (emu_stream *each = streams; each; each = each->next)
        if (each->device == device) cancel_queue(each);
}

static void run_first(emu_stream *stream) {
    emu_task *task = stream->first;
    emu_act_for(task->function, stream->device->index);
    while (!task->cancelled && emu_wait(&stream->work, task->due)) continue;
    while (!task->cancelled && task->awaited.source) emu_wait(&stream->work, EMU_NEVER);
    while (!task->cancelled && emu_mark_queued(task->after))
        emu_wait(&task->after.stream->device->progress, emu_next_look(EMU_NEVER));

    emu_status status =
        emu_mark_reached(task->after) ? run(task) : (emu_status)emu_fail(EMU_CANCELLED, "the awaited work was dropped");
    if (task->settle) status = task->settle(task, status);
    if (!task->cancelled) {
        stream->ran = task->number;
        if (status) keep_failure(stream, task, status);
    }
    stream->retired = task->number;
    stream->first = task->next;
    emu_task_discard(task);
    pthread_cond_broadcast(&stream->device->progress);
}

static void *serve(void *argument) {
    emu_stream *stream = argument;
    pthread_setname_np(pthread_self(), "emulated-stream");
    emu_lock();
    while (stream->first || !stream->closed) {
        if (stream->first) run_first(stream);
        else emu_wait(&stream->work, EMU_NEVER);
    }
    release(stream);
    emu_unlock();
    return NULL;
}

void emu_submit(emu_stream *stream, emu_task *task) {
    if (task->span_count) emu_report_race(stream, task);
    if (!stream) {
        run(task);
        emu_task_discard(task);
        return;
    }
    task->number = ++stream->submitted;
    task->due = emu_deadline(task->fate.stall ?: emu_settings.delay);
    task->cancelled = stream->device->stopped_by.status != EMU_OK;
    if (stream->first) stream->last->next = task;
    else stream->first = task;
    stream->last = task;
    if (!stream->has_thread) emu_spawn(serve, hold(stream));
    stream->has_thread = true;
    if (stream->first == task) pthread_cond_signal(&stream->work);
}

void emu_tasks_hasten(const void *owner) {
    for (emu_stream *stream = streams; stream; stream = stream->next) {
        for (emu_task *task = stream->first; task; task = task->next)
            if (task->owner == owner) task->due = 0;
        pthread_cond_signal(&stream->work);
    }
}

void emu_streams_revive(void) {
    for (int i = 0; i < emu_settings.device_count; i++) emu_devices[i].stopped_by.status = EMU_OK;
    for (emu_stream *stream = streams; stream; stream = stream->next) {
        for (emu_task *task = stream->first; task; task = task->next)
            if (task->fate.stall) task->due = 0;
        pthread_cond_signal(&stream->work);
    }
}

/* Marks */

void emu_mark_set(emu_mark *mark, emu_stream *stream) {
    emu_stream *before = mark->stream;
    *mark = (emu_mark){hold(stream), stream ? stream->submitted : 0};
    release(before);
}

bool emu_mark_reached(emu_mark mark) { return !mark.stream || mark.stream->ran >= mark.task; }

bool emu_mark_queued(emu_mark mark) { return mark.stream && mark.stream->retired < mark.task; }

static emu_status report(const emu_fault *fault) { return emu_fail(fault->status, "a task failed: %s", fault->text); }

static emu_status await(emu_mark mark, int64_t deadline) {
    emu_stream *stream = mark.stream;
    emu_device *device = stream->device;
    while (emu_mark_queued(mark))
        if (!emu_wait(&device->progress, deadline)) return emu_fail(EMU_PENDING, "the work did not end in time");
    if (stream->fault.status && stream->fault.task <= mark.task) return report(&stream->fault);
    if (emu_mark_reached(mark)) return EMU_OK;
    if (device->stopped_by.status) return report(&device->stopped_by);
    return emu_fail(EMU_CANCELLED, "the stream was destroyed with the work still queued");
}

emu_status emu_mark_await(emu_mark mark, int64_t deadline) {
    if (!hold(mark.stream)) return EMU_OK;
    emu_status status = await(mark, deadline);
    release(mark.stream);
    return status;
}

/* Streams */

emu_stream *emu_stream_open(emu_device *device, const void *owner) {
    emu_stream *stream = hold(emu_new(sizeof *stream));
    stream->device = device;
    stream->owner = owner;
    stream->handle = emu_handle_open(EMU_STREAM, stream);
    emu_condition_init(&stream->work);
    stream->next = streams;
    streams = stream;
    device->streams++;
    return stream;
}

void emu_stream_abandon(emu_stream *stream) {
    emu_handle_close(stream->handle);
    stream->closed = true;
    stream->device->streams--;
    pthread_cond_signal(&stream->work);
    release(stream);
}

void emu_stream_close(emu_stream *stream) {
    cancel_queue(stream);
    emu_stream_abandon(stream);
}

emu_stream *emu_stream_after(const emu_stream *stream) { return stream ? stream->next : streams; }

void emu_streams_close(emu_device *device, const void *owner) {
    for (emu_stream *stream = streams, *next; stream; stream = next) {
        next = stream->next;
        if (stream->device != device || stream->closed || (owner && stream->owner != owner)) continue;
        if (stream->first && !stream->first->cancelled)
            emu_violation(EMU_RULE_DROPPED_WORK, "drops a queued %s", stream->first->function);
        emu_stream_close(stream);
    }
}

static void await_empty_queues(emu_device *device) {
    for (emu_stream *stream = streams; stream;) {
        bool is_busy = stream->device == device && stream->first;
        if (is_busy) emu_wait(&device->progress, EMU_NEVER);
        stream = is_busy ? streams : stream->next;
    }
}

void emu_device_stop(emu_device *device) {
    device->stopped_by = (emu_fault){.status = EMU_CANCELLED, .text = "the device's tasks were aborted"};
    for (emu_stream *stream = streams; stream; stream = stream->next)
        if (stream->device == device) cancel_queue(stream);
    await_empty_queues(device);
}

void emu_device_restart(emu_device *device) {
    await_empty_queues(device);
    for (emu_stream *stream = streams; stream; stream = stream->next) {
        if (stream->device != device) continue;
        stream->ran = stream->submitted;
        stream->fault.status = EMU_OK;
    }
    device->stopped_by.status = EMU_OK;
    pthread_cond_broadcast(&device->progress);
}

void emu_device_reset(emu_device *device) {
    emu_streams_close(device, NULL);
    device->peers = 0;
    device->stop_on_failure = false;
    device->stopped_by.status = EMU_OK;
}

bool emu_stream_idle(const emu_stream *stream) { return stream->ran == stream->submitted; }

emu_status emu_stream_await(emu_stream *stream, int64_t deadline) {
    emu_mark end = {hold(stream), stream->submitted};
    const emu_fault *stopped_by = &stream->device->stopped_by;
    emu_status status = await(end, deadline);
    if (!status && stopped_by->status) status = report(stopped_by);
    if (status != EMU_PENDING && !stopped_by->status && stream->fault.task <= end.task) stream->fault.status = EMU_OK;
    release(stream);
    return status;
}

emu_status emu_streams_await(const void *owner) {
    emu_status failure = EMU_OK;
    for (emu_stream *stream = streams, *next; stream; stream = next) {
        hold(stream);
        bool live = !stream->closed || (stream->first && !stream->first->cancelled);
        emu_status status = stream->owner == owner && live ? emu_stream_await(stream, EMU_NEVER) : EMU_OK;
        if (status) failure = status;
        next = stream->next;
        release(stream);
    }
    return failure;
}
