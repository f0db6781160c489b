/* Streams and events. */
#include <stdlib.h>

#include "state.h"

#define MAX_STREAMS 1984
#define MAX_EVENTS 65536
#define NO_LIMIT (-1)

typedef struct {
    ascend_context *context;
    uint32_t flags;
    emu_mark mark;
} event_t;

static aclError to_deadline(int32_t milliseconds, int64_t *deadline) {
    if (milliseconds <= 0 && milliseconds != NO_LIMIT)
        return emu_refuse(RT_PARAM_INVALID, "a timeout must be positive or -1, not %d", milliseconds);
    *deadline = emu_deadline(milliseconds == NO_LIMIT ? EMU_NEVER : milliseconds * EMU_MILLISECOND);
    return ACL_SUCCESS;
}

static aclError create_stream(aclrtStream *handle) {
    ascend_context *context;
    TRY(ascend_current(&context));
    TRY(ascend_not_null(handle, "the result pointer"));
    if (context->device->streams == MAX_STREAMS)
        return emu_fail(RT_NO_STREAM_RESOURCE, "all %d streams of the device are in use", MAX_STREAMS);
    *handle = emu_stream_open(context->device, ascend_current_handle)->handle;
    emu_note("stream=%p", *handle);
    return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream *stream) {
    emu_enter(__func__);
    return ASCEND_RUN(create_stream(stream));
}

static aclError destroy_stream(aclrtStream handle, bool drain) {
    emu_stream *stream;
    emu_note("stream=%p", handle);
    TRY(ascend_stream(handle, &stream));
    if (drain) {
        emu_stream_await(stream, EMU_NEVER);
        TRY(ascend_stream(handle, &stream)); /* another thread may have destroyed it meanwhile */
    }
    /* Dropped tasks let go of their memory before this returns, so that freeing it next is no violation. */
    emu_mark end = {0};
    emu_mark_set(&end, stream);
    emu_stream_close(stream);
    while (emu_mark_queued(end)) emu_wait(&stream->device->progress, EMU_NEVER);
    emu_mark_set(&end, NULL);
    return ACL_SUCCESS;
}

aclError aclrtDestroyStream(aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(destroy_stream(stream, true));
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(destroy_stream(stream, false));
}

static aclError set_failure_mode(aclrtStream handle, uint64_t mode) {
    emu_stream *stream;
    TRY(ascend_stream(handle, &stream));
    if (mode > ACL_STOP_ON_FAILURE) return emu_refuse(RT_PARAM_INVALID, "there is no failure mode %lu", mode);
    if (stream->failure_mode_set) return emu_refuse(RT_PARAM_INVALID, "a stream's failure mode can be set only once");
    stream->failure_mode_set = true;
    stream->device->stop_on_failure |= mode == ACL_STOP_ON_FAILURE;
    return ACL_SUCCESS;
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode) {
    emu_enter(__func__);
    emu_note("stream=%p mode=%lu", stream, mode);
    return ASCEND_RUN(set_failure_mode(stream, mode));
}

static aclError synchronize_stream(aclrtStream handle, int32_t milliseconds) {
    emu_stream *stream;
    int64_t deadline = EMU_NEVER;
    emu_note("stream=%p timeout=%d", handle, milliseconds);
    TRY(ascend_stream(handle, &stream));
    TRY(to_deadline(milliseconds, &deadline));
    return ascend_task_error(emu_stream_await(stream, deadline));
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(synchronize_stream(stream, NO_LIMIT));
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t milliseconds) {
    emu_enter(__func__);
    return ASCEND_RUN(synchronize_stream(stream, milliseconds));
}

static aclError synchronize_device(void) {
    ascend_context *context;
    TRY(ascend_current(&context));
    return ascend_task_error(emu_streams_await(ascend_current_handle));
}

aclError aclrtSynchronizeDevice(void) {
    emu_enter(__func__);
    return ASCEND_RUN(synchronize_device());
}

static aclError query_stream(aclrtStream handle, int32_t *status) {
    emu_stream *stream;
    TRY(ascend_stream(handle, &stream));
    TRY(ascend_not_null(status, "the result pointer"));
    *status = emu_stream_idle(stream) ? STREAM_COMPLETE : STREAM_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtStreamQuery(aclrtStream stream, int32_t *status) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN(query_stream(stream, status));
}

static int device_of_event(aclrtEvent handle) {
    const event_t *event = emu_handle_find(EMU_EVENT, handle);
    return event ? event->context->device->index : ASCEND_NO_DEVICE;
}

static aclError find_event(aclrtEvent handle, event_t **event) {
    TRY(ascend_running());
    *event = emu_handle_find(EMU_EVENT, handle);
    if (!*event) return emu_refuse(RT_PARAM_INVALID, "%p is not a live event", handle);
    return ACL_SUCCESS;
}

static aclError find_own_event(aclrtEvent handle, event_t **event) {
    ascend_context *context;
    TRY(find_event(handle, event));
    TRY(ascend_current(&context));
    if ((*event)->context == context) return ACL_SUCCESS;
    return emu_refuse(RT_STREAM_CONTEXT, "the event belongs to device %d", (*event)->context->device->index);
}

static aclError create_event(aclrtEvent *handle, uint32_t flags) {
    ascend_context *context;
    TRY(ascend_current(&context));
    TRY(ascend_not_null(handle, "the result pointer"));
    if (!flags || flags & ~(uint32_t)(ACL_EVENT_SYNC | EVENT_STREAM_PROGRESS | EVENT_TIME_LINE))
        return emu_refuse(RT_PARAM_INVALID, "the event flags %#x are not supported", flags);
    if (context->events == MAX_EVENTS)
        return emu_fail(RT_NO_EVENT_RESOURCE, "all %d events of the device are in use", MAX_EVENTS);
    event_t *event = emu_new(sizeof *event);
    *event = (event_t){.context = context, .flags = flags};
    context->events++;
    *handle = emu_handle_open(EMU_EVENT, event);
    emu_note("event=%p", *handle);
    return ACL_SUCCESS;
}

aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags) {
    emu_enter(__func__);
    emu_note("flags=%u", flags);
    return ASCEND_RUN(create_event(event, flags));
}

static aclError destroy_event(aclrtEvent handle) {
    event_t *event;
    TRY(find_own_event(handle, &event));
    emu_handle_close(handle);
    emu_mark_set(&event->mark, NULL);
    event->context->events--;
    free(event);
    return ACL_SUCCESS;
}

aclError aclrtDestroyEvent(aclrtEvent event) {
    emu_enter(__func__);
    emu_note("event=%p", event);
    return ASCEND_RUN(destroy_event(event));
}

static aclError record_event(aclrtEvent event_handle, aclrtStream stream_handle) {
    emu_stream *stream;
    event_t *event;
    TRY(ascend_stream(stream_handle, &stream));
    TRY(find_own_event(event_handle, &event));
    emu_stream_record(stream, &event->mark);
    return ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    emu_enter(__func__);
    emu_note("event=%p stream=%p", event, stream);
    return ASCEND_RUN(record_event(event, stream));
}

static aclError wait_for_event(aclrtStream stream_handle, aclrtEvent event_handle) {
    emu_stream *stream;
    event_t *event;
    TRY(ascend_stream(stream_handle, &stream));
    TRY(find_own_event(event_handle, &event));
    if (!(event->flags & ACL_EVENT_SYNC)) return emu_refuse(RT_PARAM_INVALID, "the event lacks ACL_EVENT_SYNC");
    emu_stream_wait_for(stream, event->mark);
    return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    emu_enter(__func__);
    emu_note("event=%p stream=%p", event, stream);
    return ASCEND_RUN(wait_for_event(stream, event));
}

static aclError query_event(aclrtEvent handle, aclrtEventRecordedStatus *status) {
    event_t *event;
    TRY(find_event(handle, &event));
    TRY(ascend_not_null(status, "the result pointer"));
    *status = emu_mark_reached(event->mark) ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN_ON(device_of_event(event), query_event(event, status));
}

static aclError synchronize_event(aclrtEvent handle, int32_t milliseconds) {
    event_t *event;
    int64_t deadline = EMU_NEVER;
    emu_note("event=%p timeout=%d", handle, milliseconds);
    TRY(find_event(handle, &event));
    TRY(to_deadline(milliseconds, &deadline));
    emu_status status = emu_mark_await(event->mark, deadline);
    return status == EMU_PENDING ? RT_EVENT_SYNC_TIMEOUT : ascend_task_error(status);
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device_of_event(event), synchronize_event(event, NO_LIMIT));
}

#if CANN_9
static aclError launch_host_function(aclrtStream handle, void (*function)(void *), void *argument) {
    emu_stream *stream;
    TRY(ascend_stream(handle, &stream));
    TRY(ascend_not_null(function, "the function"));
    emu_stream_call(stream, function, argument);
    return ACL_SUCCESS;
}

aclError aclrtLaunchHostFunc(aclrtStream stream, void (*function)(void *), void *argument) {
    emu_enter(__func__);
    emu_note("stream=%p", stream);
    return ASCEND_RUN(launch_host_function(stream, function, argument));
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t milliseconds) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device_of_event(event), synchronize_event(event, milliseconds));
}
#endif
