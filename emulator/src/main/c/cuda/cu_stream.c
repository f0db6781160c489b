/* Streams and events. */
#include <stdlib.h>

#include "state.h"

/* A lower number goes first. It only shows in the log. */
#define LEAST_PRIORITY 0
#define GREATEST_PRIORITY (-5)

typedef struct {
    CUcontext context;
    emu_mark mark;
} event_t;

static int create_stream(CUstream *handle, unsigned int flags) {
    cuda_context *context;
    TRY(cuda_current(&context));
    TRY(cuda_not_null(handle, "the result pointer"));
    if (flags > CU_STREAM_NON_BLOCKING) return emu_refuse(CUDA_ERROR_INVALID_VALUE, "%#x are no stream flags", flags);
    emu_stream *stream = emu_stream_open(context->device, context->handle);
    stream->joins_default = flags != CU_STREAM_NON_BLOCKING;
    *handle = stream->handle;
    emu_note("flags=%u stream=%p", flags, *handle);
    return 0;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags) {
    emu_enter(__func__);
    return CUDA_RUN(create_stream(stream, flags));
}

/* A priority outside the range becomes the nearest within it. */
CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned int flags, int priority) {
    emu_enter(__func__);
    if (priority > LEAST_PRIORITY) priority = LEAST_PRIORITY;
    emu_note("priority=%d", priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority);
    return CUDA_RUN(create_stream(stream, flags));
}

static int get_priority_range(int *least, int *greatest) {
    TRY(cuda_current(&(cuda_context *){0}));
    if (least) *least = LEAST_PRIORITY;
    if (greatest) *greatest = GREATEST_PRIORITY;
    return 0;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    emu_enter(__func__);
    return CUDA_RUN(get_priority_range(least, greatest));
}

static int find_stream(CUstream handle, emu_stream **stream) {
    cuda_context *context;
    emu_note("stream=%p", handle);
    TRY(cuda_current(&context));
    TRY(cuda_find_stream(context, handle, stream));
    if (!(*stream)->joins_default) cuda_take_turn(*stream); /* the legacy stream is done only when those are */
    return 0;
}

/* It returns at once, and the queued work still runs. */
static int destroy_stream(CUstream handle) {
    emu_stream *stream;
    TRY(find_stream(handle, &stream));
    if (stream->handle != handle) return emu_refuse(CU_INVALID_HANDLE, "a default stream cannot be destroyed");
    emu_stream_abandon(stream);
    return 0;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(destroy_stream(stream));
}

static int await(emu_mark mark) { return cuda_check_no_capture() ?: cuda_task_error(emu_mark_await(mark, EMU_NEVER)); }

static int query(emu_mark mark) {
    if (!emu_mark_queued(mark)) return await(mark);
    return cuda_check_no_capture() ?: emu_not_yet(CUDA_ERROR_NOT_READY);
}

CUresult cuStreamQuery(CUstream handle) {
    emu_stream *stream;
    emu_enter_quietly(__func__);
    return CUDA_RUN(find_stream(handle, &stream) ?: query(emu_stream_end(stream)));
}

CUresult cuStreamSynchronize(CUstream handle) {
    emu_stream *stream;
    emu_enter(__func__);
    return CUDA_RUN(find_stream(handle, &stream) ?: await(emu_stream_end(stream)));
}

static int launch_host_function(CUstream handle, void (*function)(void *), void *argument) {
    emu_stream *stream;
    TRY(cuda_stream(handle, &stream));
    TRY(cuda_not_null(function, "the function"));
    emu_stream_call(stream, function, argument);
    return 0;
}

CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument) {
    emu_enter(__func__);
    return CUDA_RUN(launch_host_function(stream, function, argument));
}

static int create_event(CUevent *handle, unsigned int flags) {
    cuda_context *context;
    TRY(cuda_current(&context));
    TRY(cuda_not_null(handle, "the result pointer"));
    if (flags & ~(unsigned)(EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | EVENT_INTERPROCESS) ||
        (flags & EVENT_INTERPROCESS && !(flags & CU_EVENT_DISABLE_TIMING)))
        return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the event flags %#x are not valid", flags);
    event_t *event = emu_new(sizeof *event);
    event->context = context->handle;
    *handle = emu_handle_open(EMU_EVENT, event);
    emu_note("flags=%u event=%p", flags, *handle);
    return 0;
}

CUresult cuEventCreate(CUevent *event, unsigned int flags) {
    emu_enter(__func__);
    return CUDA_RUN(create_event(event, flags));
}

static int find_event(CUevent handle, event_t **event) {
    emu_note("event=%p", handle);
    TRY(cuda_current(&(cuda_context *){0}));
    *event = emu_handle_find(EMU_EVENT, handle);
    if (*event && emu_handle_find(EMU_CONTEXT, (*event)->context)) return 0;
    return emu_refuse(CU_INVALID_HANDLE, "%p is not a live event", handle);
}

static int destroy_event(CUevent handle) {
    event_t *event;
    TRY(find_event(handle, &event));
    emu_handle_close(handle);
    emu_mark_set(&event->mark, NULL);
    free(event);
    return 0;
}

CUresult cuEventDestroy_v2(CUevent event) {
    emu_enter(__func__);
    return CUDA_RUN(destroy_event(event));
}

static int record_event(CUevent event_handle, CUstream stream_handle) {
    event_t *event;
    emu_stream *stream;
    TRY(find_event(event_handle, &event));
    TRY(cuda_stream(stream_handle, &stream));
    if (event->context != stream->owner)
        return emu_refuse(CU_INVALID_HANDLE, "the event belongs to device %d", cuda_device_of(event->context));
    emu_stream_record(stream, &event->mark);
    return 0;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    emu_enter(__func__);
    return CUDA_RUN(record_event(event, stream));
}

/* The event may be another device's. The wait is for its latest record so far, and for nothing if there is none. */
static int wait_for_event(CUstream stream_handle, CUevent event_handle, unsigned int flags) {
    event_t *event;
    emu_stream *stream;
    TRY(find_event(event_handle, &event));
    TRY(cuda_stream(stream_handle, &stream));
    if (flags) return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0 outside a graph capture");
    emu_stream_wait_for(stream, event->mark);
    return 0;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags) {
    emu_enter(__func__);
    return CUDA_RUN(wait_for_event(stream, event, flags));
}

CUresult cuEventQuery(CUevent handle) {
    event_t *event;
    emu_enter_quietly(__func__);
    return CUDA_RUN(find_event(handle, &event) ?: query(event->mark));
}

CUresult cuEventSynchronize(CUevent handle) {
    event_t *event;
    emu_enter(__func__);
    return CUDA_RUN(find_event(handle, &event) ?: await(event->mark));
}
