#include "state.h"

#include <stdlib.h>
#include <string.h>

#include "core/inject.h"

#define STREAM_DEPTH 2048

ascend_phase_t ascend_phase;
uint64_t ascend_init_count;
ascend_context ascend_contexts[EMU_MAX_DEVICES];
_Thread_local aclrtContext ascend_current_handle;

static bool is_named(const char *prefix) { return strncmp(emu_function(), prefix, strlen(prefix)) == 0; }

static bool is_refused_during_abort(void) {
    static const char *const PREFIXES[] = {"aclrtMemcpy",      "aclrtMemset",      "aclrtCreateStream", "aclrtStream",
                                           "aclrtSynchronize", "aclrtRecordEvent", "aclrtQueryEvent",   "aclrtLaunch"};
    for (size_t i = 0; i < EMU_LENGTH(PREFIXES); i++)
        if (is_named(PREFIXES[i])) return true;
    return is_named("aclnn") && !strstr(emu_function(), "GetWorkspaceSize");
}

static int inject_into_hccl(ascend_context *context, int device) {
    emu_codes codes = {HCCL_E_INTERNAL, ascend_hccl_result(EMU_NO_MEMORY), HCCL_E_PARA, HCCL_E_RUNTIME};
    bool is_work = context && !is_named("HcclComm") && !is_named("HcclGet");
    if (is_work) context->stalled_work++;
    int result = emu_inject(device, codes);
    if (is_work) context->stalled_work--;
    return result;
}

int ascend_inject(int device) {
    ascend_context *context = device >= 0 && device < EMU_MAX_DEVICES ? &ascend_contexts[device] : NULL;
    if (is_named("Hccl")) return inject_into_hccl(context, device);
    int failure = is_named("aclnn") ? NN_RUNTIME_ERROR : RT_INTERNAL_ERROR;
    TRY(emu_inject(device, (emu_codes){failure, ACL_ERROR_RT_MEMORY_ALLOCATION, ACL_INVALID_PARAM, failure}));
    if (!context || !context->aborting || !is_refused_during_abort()) return 0;
    return emu_fail(is_named("aclnn") ? failure : RT_DEVICE_TASK_ABORT, "the device's tasks are being aborted");
}

int ascend_device_of(aclrtContext handle) {
    const ascend_context *context = emu_handle_find(EMU_CONTEXT, handle);
    return context ? context->device->index : ASCEND_NO_DEVICE;
}

aclError ascend_start(void) {
    static bool started;
    if (started) return ACL_SUCCESS;
    emu_vendor vendor = {getenv("ASCEND_RT_VISIBLE_DEVICES"), .ascending = true, .alignment = EMU_ALIGNMENT};
    if (emu_start(vendor)) return ACL_INVALID_PARAM;
    for (int i = 0; i < emu_settings.device_count; i++) ascend_contexts[i].device = &emu_devices[i];
    started = true;
    return ACL_SUCCESS;
}

/* The vendor's manual forbids work outside aclInit and aclFinalize, but its code does not check. */
aclError ascend_running(void) {
    static ascend_phase_t reported = ASCEND_RUNNING;
    if (ascend_phase != ASCEND_RUNNING && ascend_phase != reported)
        emu_violation(EMU_RULE_INIT_ORDER, "called %s",
                      ascend_phase == ASCEND_NEW ? "before aclInit" : "after aclFinalize");
    reported = ascend_phase;
    return ascend_start();
}

aclError ascend_check_device(int32_t device) {
    TRY(ascend_start());
    if (device >= 0 && device < emu_settings.device_count) return ACL_SUCCESS;
    return emu_refuse(RT_INVALID_DEVICE, "there is no device %d among %d", device, emu_settings.device_count);
}

aclError ascend_current(ascend_context **context) {
    TRY(ascend_running());
    *context = emu_handle_find(EMU_CONTEXT, ascend_current_handle);
    if (!*context) return emu_refuse(RT_CONTEXT_NULL, "this thread has no current context");
    emu_act_on((*context)->device->index);
    return ACL_SUCCESS;
}

/* Each context has one, which is made on first use. It is not ordered with the other streams. */
static emu_stream *default_stream(const ascend_context *context) {
    emu_stream *stream = NULL;
    while ((stream = emu_stream_after(stream)))
        if (stream->is_default && stream->owner == ascend_current_handle) return stream;
    stream = emu_stream_open(context->device, ascend_current_handle);
    stream->is_default = true;
    return stream;
}

aclError ascend_stream(aclrtStream handle, emu_stream **stream) {
    ascend_context *context;
    TRY(ascend_current(&context));
    *stream = handle ? emu_handle_find(EMU_STREAM, handle) : default_stream(context);
    if (!*stream) return emu_refuse(RT_PARAM_INVALID, "%p is not a live stream", handle);
    if ((*stream)->owner != ascend_current_handle)
        return emu_refuse(RT_STREAM_CONTEXT, "the stream belongs to another context, of device %d",
                          (*stream)->device->index);
    return ACL_SUCCESS;
}

aclError ascend_deadline(int32_t milliseconds, int64_t *deadline) {
    if (milliseconds <= 0 && milliseconds != ASCEND_NO_LIMIT)
        return emu_refuse(RT_PARAM_INVALID, "a timeout must be positive or -1, not %d", milliseconds);
    *deadline = emu_deadline(milliseconds == ASCEND_NO_LIMIT ? EMU_NEVER : milliseconds * EMU_MILLISECOND);
    return ACL_SUCCESS;
}

aclError ascend_await_room(aclrtStream handle) {
    for (;;) {
        emu_stream *stream;
        TRY(ascend_stream(handle, &stream));
        if (stream->capturing) return emu_refuse(RT_NOT_SUPPORTED, "work on a stream in capture is not emulated");
        if (stream->submitted - stream->retired < STREAM_DEPTH || stream->device->stopped_by.status) return ACL_SUCCESS;
        emu_wait(&stream->device->progress, emu_next_look(EMU_NEVER));
    }
}

aclError ascend_not_null(const void *pointer, const char *what) {
    return pointer ? ACL_SUCCESS : emu_refuse(ACL_INVALID_PARAM, "%s is null", what);
}

aclError ascend_error(emu_status status) {
    if (status == EMU_OK) return ACL_SUCCESS;
    return status == EMU_NO_MEMORY ? ACL_ERROR_RT_MEMORY_ALLOCATION : RT_PARAM_INVALID;
}

aclError ascend_task_error(emu_status status) {
    switch (status) {
    case EMU_OK: return ACL_SUCCESS;
    case EMU_PENDING: return ACL_ERROR_RT_STREAM_SYNC_TIMEOUT;
    case EMU_TIMEOUT: return RT_TASK_TIMEOUT;
    case EMU_BAD_ADDRESS: return RT_DEVICE_MEMORY_ERROR;
    case EMU_CANCELLED: return RT_STREAM_ABORT;
    default: return RT_TASK_EXCEPTION;
    }
}

HcclResult ascend_hccl_result(emu_status status) {
    switch (status) {
    case EMU_OK: return HCCL_SUCCESS;
    case EMU_INVALID: return HCCL_E_PARA;
    case EMU_BAD_ADDRESS: return HCCL_E_PTR;
    case EMU_NO_MEMORY: return CANN_9 ? HCCL_E_OOM : HCCL_E_MEMORY;
    case EMU_TIMEOUT: return HCCL_E_TIMEOUT;
    case EMU_UNREACHABLE: return HCCL_E_TCP_CONNECT;
    default: return HCCL_E_INTERNAL;
    }
}

HcclResult ascend_communicator_of(HcclComm handle, ascend_communicator **communicator) {
    ascend_context *context;
    if (ascend_current(&context)) return HCCL_E_RUNTIME;
    *communicator = emu_handle_find(EMU_COMMUNICATOR, handle);
    if (!*communicator) return emu_refuse(HCCL_E_PTR, "%p is not a live communicator", handle);
    emu_note("comm=%016lx rank=%u", (*communicator)->id, (*communicator)->group->rank);
    if ((*communicator)->context != context)
        return emu_refuse(HCCL_E_PARA, "the communicator belongs to device %d",
                          (*communicator)->context->device->index);
    return HCCL_SUCCESS;
}

HcclResult ascend_hccl_begin(ascend_context **context) {
    if (ascend_current(context)) return HCCL_E_RUNTIME;
    if ((*context)->hccl_call)
        return emu_refuse_by(EMU_RULE_THREAD_SAFETY, HCCL_E_UNAVAIL, "another thread is inside %s on this device",
                             (*context)->hccl_call);
    (*context)->hccl_call = emu_function();
    /* Without this the process-wide lock would put racing calls in order, and hide the race. */
    emu_pause(emu_settings.delay / 10);
    return HCCL_SUCCESS;
}

HcclResult ascend_hccl_end(ascend_context *context, HcclResult result) {
    context->hccl_call = NULL;
    pthread_cond_broadcast(&context->device->progress);
    return result;
}
