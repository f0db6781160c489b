#include "stream.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "handle.h"
#include "inject.h"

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
    if (task->doomed) return emu_fail(EMU_INVALID, "injected fault");
    if (!task->run) return EMU_OK;
    emu_unlock();
    emu_status status = task->run(task);
    emu_lock();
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
    while (!task->cancelled && emu_mark_queued(task->after))
        emu_wait(&task->after.stream->device->progress, emu_next_look(EMU_NEVER));

    emu_status status =
        emu_mark_reached(task->after) ? run(task) : (emu_status)emu_fail(EMU_CANCELLED, "the awaited work was dropped");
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

/* The thread takes none of the signals that are meant for the program. */
static void start_thread(emu_stream *stream) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, hold(stream)) != 0) {
        fputs("ccl4j-emulator: the host cannot start a thread for a stream\n", stderr);
        abort();
    }
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    stream->has_thread = true;
}

/* Ordering */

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
    return !emu_mark_queued(mark) || leads_to((emu_mark){stream, stream->submitted}, mark, ++searches);
}

static bool tasks_collide(const emu_task *a, const emu_task *b) {
    for (size_t i = 0; i < a->span_count; i++)
        for (size_t j = 0; j < b->span_count; j++)
            if (emu_spans_collide(&a->spans[i], &b->spans[j])) return true;
    return false;
}

static void report_race(emu_stream *stream, const emu_task *task) {
    for (emu_stream *other = streams; other; other = other->next) {
        if (other == stream) continue;
        for (emu_task *queued = other->first; queued; queued = queued->next) {
            if (queued->cancelled || !tasks_collide(task, queued)) continue;
            if (stream && emu_stream_follows(stream, (emu_mark){other, queued->number})) continue;
            emu_violation("races for its memory with a queued %s that nothing has waited for", queued->function);
            return;
        }
    }
}

void emu_submit(emu_stream *stream, emu_task *task) {
    if (task->span_count) report_race(stream, task);
    if (!stream) {
        run(task);
        emu_task_discard(task);
        return;
    }
    task->number = ++stream->submitted;
    emu_task_fate fate = emu_injected_fate();
    task->doomed = fate.fails;
    task->due = emu_deadline(fate.stall ?: emu_settings.delay);
    task->cancelled = stream->device->stopped_by.status != EMU_OK;
    if (stream->first) stream->last->next = task;
    else stream->first = task;
    stream->last = task;
    if (!stream->has_thread) start_thread(stream);
    if (stream->first == task) pthread_cond_signal(&stream->work);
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

void emu_stream_close(emu_stream *stream) {
    emu_handle_close(stream->handle);
    stream->closed = true;
    stream->device->streams--;
    cancel_queue(stream);
    release(stream);
}

void emu_streams_close(emu_device *device, const void *owner) {
    for (emu_stream *stream = streams, *next; stream; stream = next) {
        next = stream->next;
        if (stream->device != device || stream->closed || (owner && stream->owner != owner)) continue;
        if (stream->first && !stream->first->cancelled) emu_violation("drops a queued %s", stream->first->function);
        emu_stream_close(stream);
    }
}

void emu_device_reset(emu_device *device) {
    emu_streams_close(device, NULL);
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
        emu_status status = stream->owner == owner && !stream->closed ? emu_stream_await(stream, EMU_NEVER) : EMU_OK;
        if (status) failure = status;
        next = stream->next;
        release(stream);
    }
    return failure;
}

void emu_stream_wait_for(emu_stream *stream, emu_mark mark) {
    emu_task *task = emu_task_new(sizeof *task, 0, NULL);
    task->after = (emu_mark){hold(mark.stream), mark.task};
    emu_submit(stream, task);
}

void emu_stream_record(emu_stream *stream, emu_mark *mark) {
    emu_submit(stream, emu_task_new(sizeof(emu_task), 0, NULL));
    emu_mark_set(mark, stream);
}
