/* Events, of the three kinds that the runtime has. */
#include <stdlib.h>

#include "state.h"

#define MAX_EVENTS 65536
#define KNOWN_FLAGS (ACL_EVENT_SYNC | ACL_EVENT_CAPTURE_STREAM_PROGRESS | ACL_EVENT_TIME_LINE)

typedef enum {
    /* From aclrtCreateEventExWithFlag. A wait is for the latest record, if there is one. */
    EXTENDED,
    /* From aclrtCreateEvent. The same, but there must be a record that has not been reset. */
    PLAIN,
    /* From aclrtCreateEventWithFlag: one bit on the device, which a record sets, a wait awaits and a reset clears. */
    LATCH
} event_kind;

typedef struct {
    ascend_context *context;
    event_kind kind;
    uint32_t flags;
    emu_mark mark; /* the latest record */
    int64_t time;  /* when that ran, or 0 */
    /*
     * Resets divide the life of an old event into rounds, numbered from 0. A wait joins the current round, and may come
     * before its record. A record serves the oldest round that has none.
     */
    uint64_t round, rounds_recorded;
    bool round_is_awaited;
    emu_mark round_record;
} event_t;

static bool round_is_recorded(const event_t *event) { return event->rounds_recorded > event->round; }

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

static aclError check_can_sync(const event_t *event) {
    return event->flags & ACL_EVENT_SYNC ? ACL_SUCCESS : emu_refuse(RT_NOT_SUPPORTED, "the event lacks ACL_EVENT_SYNC");
}

static aclError create_event(aclrtEvent *handle, event_kind kind, uint32_t flags) {
    ascend_context *context;
    TRY(ascend_current(&context));
    TRY(ascend_not_null(handle, "the result pointer"));
    if (!flags || flags & ~(uint32_t)KNOWN_FLAGS)
        return emu_refuse(RT_PARAM_INVALID, "the event flags %#x are not supported", flags);
    if (context->events == MAX_EVENTS)
        return emu_fail(RT_NO_EVENT_RESOURCE, "all %d events of the device are in use", MAX_EVENTS);
    event_t *event = emu_new(sizeof *event);
    *event = (event_t){.context = context, .kind = kind, .flags = flags};
    context->events++;
    *handle = emu_handle_open(EMU_EVENT, event);
    emu_note("event=%p", *handle);
    return ACL_SUCCESS;
}

aclError aclrtCreateEvent(aclrtEvent *event) {
    emu_enter(__func__);
    return ASCEND_RUN(create_event(event, PLAIN, KNOWN_FLAGS));
}

aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags) {
    emu_enter(__func__);
    emu_note("flags=%u", flags);
    return ASCEND_RUN(create_event(event, LATCH, flags));
}

aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags) {
    emu_enter(__func__);
    emu_note("flags=%u", flags);
    return ASCEND_RUN(create_event(event, EXTENDED, flags));
}

static aclError destroy_event(aclrtEvent handle) {
    event_t *event;
    TRY(find_own_event(handle, &event));
    bool awaited = false;
    for (uint64_t round = event->rounds_recorded; event->kind == LATCH && round <= event->round; round++)
        awaited |= emu_signal_give((emu_signal){handle, round}, (emu_mark){0});
    if (awaited) emu_violation(EMU_RULE_DEADLOCK, "a stream still waits for the event to be recorded");
    emu_handle_close(handle);
    emu_mark_set(&event->mark, NULL);
    emu_mark_set(&event->round_record, NULL);
    event->context->events--;
    free(event);
    return ACL_SUCCESS;
}

aclError aclrtDestroyEvent(aclrtEvent event) {
    emu_enter(__func__);
    emu_note("event=%p", event);
    return ASCEND_RUN(destroy_event(event));
}

typedef struct {
    emu_task task;
    aclrtEvent event;
    const emu_stream *stream;
} record_task;

/* By now the event may have been destroyed, or recorded again. */
static emu_status note_time(emu_task *task, emu_status status) {
    const record_task *record = (record_task *)task;
    event_t *event = emu_handle_find(EMU_EVENT, record->event);
    if (event && !status && event->mark.stream == record->stream && event->mark.task == task->number)
        event->time = emu_now();
    return status;
}

static aclError record_event(aclrtEvent event_handle, aclrtStream stream_handle) {
    emu_stream *stream;
    event_t *event;
    TRY(ascend_await_room(stream_handle));
    TRY(ascend_stream(stream_handle, &stream));
    TRY(find_own_event(event_handle, &event));
    emu_signal signal = {event_handle, event->rounds_recorded};
    if (event->kind == LATCH && emu_stream_needs_signal(stream, signal))
        return emu_refuse_by(EMU_RULE_DEADLOCK, RT_PARAM_INVALID, "the stream itself waits for this record");

    record_task *record = emu_task_new(sizeof *record, 0, NULL);
    record->task.settle = note_time;
    record->event = event_handle;
    record->stream = stream;
    emu_submit(stream, &record->task);
    emu_mark_set(&event->mark, stream);
    event->time = 0;
    if (round_is_recorded(event)) return ACL_SUCCESS;
    event->rounds_recorded++;
    emu_mark_set(&event->round_record, stream);
    if (event->kind == LATCH) emu_signal_give(signal, event->mark);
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
    TRY(ascend_await_room(stream_handle));
    TRY(ascend_stream(stream_handle, &stream));
    TRY(find_own_event(event_handle, &event));
    TRY(check_can_sync(event));
    if (event->kind == PLAIN && !event->mark.stream)
        return emu_refuse(RT_PARAM_INVALID, "an event from aclrtCreateEvent must be recorded before a wait for it");
    if (event->kind == PLAIN && !round_is_recorded(event))
        return emu_refuse_by(EMU_RULE_DEADLOCK, RT_PARAM_INVALID, "the event was reset, so this wait would never end");

    event->round_is_awaited = true;
    if (event->kind != LATCH) emu_stream_wait_for(stream, event->mark);
    else if (round_is_recorded(event)) emu_stream_wait_for(stream, event->round_record);
    else emu_stream_wait_for_signal(stream, (emu_signal){event_handle, event->round});
    return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    emu_enter(__func__);
    emu_note("event=%p stream=%p", event, stream);
    return ASCEND_RUN(wait_for_event(stream, event));
}

static aclError reset_event(aclrtEvent event_handle, aclrtStream stream_handle) {
    emu_stream *stream;
    event_t *event;
    TRY(ascend_stream(stream_handle, &stream));
    TRY(find_own_event(event_handle, &event));
    TRY(check_can_sync(event));
    if (event->kind == EXTENDED)
        return emu_refuse(RT_NOT_SUPPORTED, "an event from aclrtCreateEventExWithFlag cannot be reset");
    if (round_is_recorded(event) || event->round_is_awaited) event->round++;
    event->round_is_awaited = false;
    emu_submit(stream, emu_task_new(sizeof(emu_task), 0, NULL));
    return ACL_SUCCESS;
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
    emu_enter(__func__);
    emu_note("event=%p stream=%p", event, stream);
    return ASCEND_RUN(reset_event(event, stream));
}

static aclError query_event(aclrtEvent handle, aclrtEventRecordedStatus *status) {
    event_t *event;
    TRY(find_event(handle, &event));
    TRY(ascend_not_null(status, "the result pointer"));
    bool complete = event->mark.stream ? emu_mark_reached(event->mark) : event->kind == EXTENDED;
    *status = complete ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN_ON(device_of_event(event), query_event(event, status));
}

static aclError read_time(aclrtEvent handle, int64_t *time) {
    event_t *event;
    TRY(find_event(handle, &event));
    if (!event->mark.stream) return emu_refuse(RT_INTERNAL_ERROR, "the event has not been recorded");
    if (!(event->flags & ACL_EVENT_TIME_LINE))
        return emu_refuse(RT_TIMESTAMP_INVALID, "the event lacks ACL_EVENT_TIME_LINE");
    if (!event->time) return emu_refuse(RT_TIMESTAMP_INVALID, "the event's record has not run");
    *time = event->time;
    return ACL_SUCCESS;
}

static aclError get_elapsed_time(float *milliseconds, aclrtEvent start, aclrtEvent end) {
    int64_t from = 0, to = 0;
    TRY(ascend_not_null(milliseconds, "the result pointer"));
    TRY(read_time(start, &from));
    TRY(read_time(end, &to));
    *milliseconds = (float)((double)(to - from) / EMU_MILLISECOND);
    return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device_of_event(end), get_elapsed_time(milliseconds, start, end));
}

static aclError synchronize_event(aclrtEvent handle, int32_t milliseconds) {
    event_t *event;
    int64_t deadline = EMU_NEVER;
    emu_note("event=%p timeout=%d", handle, milliseconds);
    TRY(find_event(handle, &event));
    TRY(ascend_deadline(milliseconds, &deadline));
    emu_status status = emu_mark_await(event->mark, deadline);
    return status == EMU_PENDING ? RT_EVENT_SYNC_TIMEOUT : ascend_task_error(status);
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device_of_event(event), synchronize_event(event, ASCEND_NO_LIMIT));
}

#if CANN_9
aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t milliseconds) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device_of_event(event), synchronize_event(event, milliseconds));
}
#endif
