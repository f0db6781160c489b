/* Streams. */
#include "state.h"

#define MAX_STREAMS 1984

static aclError create_stream(aclrtStream *handle) {
    ascend_context *context;
    TRY(ascend_current(&context));
    TRY(ascend_not_null(handle, "the result pointer"));
    if (context->device->streams >= MAX_STREAMS)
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
    if (stream->is_default) return emu_refuse(RT_PARAM_INVALID, "the default stream ends only with its context");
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
    TRY(ascend_deadline(milliseconds, &deadline));
    return ascend_task_error(emu_stream_await(stream, deadline));
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(synchronize_stream(stream, ASCEND_NO_LIMIT));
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

static aclError query_stream(aclrtStream handle, aclrtStreamStatus *status) {
    emu_stream *stream;
    TRY(ascend_stream(handle, &stream));
    TRY(ascend_not_null(status, "the result pointer"));
    const emu_fault *stopped_by = &stream->device->stopped_by;
    if (stopped_by->status) return emu_fail(ascend_task_error(stopped_by->status), "%s", stopped_by->text);
    *status = emu_stream_idle(stream) ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus *status) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN(query_stream(stream, status));
}

#if CANN_9
static aclError get_default_stream(aclrtStream *handle) {
    emu_stream *stream;
    TRY(ascend_stream(NULL, &stream));
    TRY(ascend_not_null(handle, "the result pointer"));
    *handle = stream->handle;
    return ACL_SUCCESS;
}

aclError aclrtCtxGetCurrentDefaultStream(aclrtStream *stream) {
    emu_enter(__func__);
    return ASCEND_RUN(get_default_stream(stream));
}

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
#endif
