/* The process, its devices and their contexts. */
#include <string.h>

#include "state.h"

static aclError init(void) {
    ascend_init_count = ascend_phase == ASCEND_RUNNING ? ascend_init_count + 1 : 1;
    if (ascend_phase == ASCEND_RUNNING) return emu_fail(ACL_ERROR_REPEAT_INITIALIZE, "ACL is already initialised");
    if (ascend_phase == ASCEND_FINALIZED && !CANN_9)
        return emu_refuse_by(EMU_RULE_INIT_ORDER, ACL_UNINITIALIZED, "called after aclFinalize");
    TRY(ascend_start());
    ascend_phase = ASCEND_RUNNING;
    ascend_take_over_sigsegv_late();
    return ACL_SUCCESS;
}

aclError aclInit(const char *configPath) {
    (void)configPath;
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, init());
}

static void close_context(ascend_context *context) {
    emu_device_reset(context->device);
    emu_handle_close(context->handle);
    context->handle = NULL;
}

/* It needs no aclInit before it, and leaves the devices as they are. */
static aclError finalize(void) {
    if (ascend_phase == ASCEND_FINALIZED) return emu_refuse(ACL_REPEAT_FINALIZE, "ACL is already finalised");
    for (emu_stream *stream = NULL; (stream = emu_stream_after(stream));)
        if (stream->first && !stream->first->cancelled)
            emu_violation(EMU_RULE_DROPPED_WORK, "leaves a queued %s behind", stream->first->function);
    ascend_phase = ASCEND_FINALIZED;
    return ACL_SUCCESS;
}

aclError aclFinalize(void) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, finalize());
}

#if CANN_9
static aclError finalize_once(uint64_t *left) {
    bool is_last = ascend_phase != ASCEND_RUNNING || --ascend_init_count == 0;
    if (left) *left = is_last ? 0 : ascend_init_count;
    emu_note("finalized=%d", is_last);
    return is_last ? finalize() : ACL_SUCCESS;
}

aclError aclFinalizeReference(uint64_t *left) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, finalize_once(left));
}

static aclError get_package_version(const char *package, char *version) {
    if (!package || !version) return ascend_not_null(NULL, "the package or the result pointer");
    if (strcmp(package, "runtime") != 0 && strcmp(package, "hccl") != 0 && strcmp(package, "hcomm") != 0)
        return emu_fail(ACL_INVALID_FILE, "no package %s is installed", package);
    strcpy(version, "9.2.0");
    return ACL_SUCCESS;
}

aclError aclsysGetVersionStr(char *package, char *version) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, get_package_version(package, version));
}
#endif

static aclError get_version(int32_t *major, int32_t *minor, int32_t *patch) {
    if (!major || !minor || !patch) return ascend_not_null(NULL, "a result pointer");
    *major = 1;
    *minor = CANN_9 ? 17 : 14;
    *patch = 0;
    return ACL_SUCCESS;
}

aclError aclrtGetVersion(int32_t *major, int32_t *minor, int32_t *patch) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, get_version(major, minor, patch));
}

/* Two buffers take turns, so that the text returned before is visibly gone. */
const char *aclGetRecentErrMsg(void) {
    static _Thread_local char texts[2][EMU_TEXT_BYTES];
    static _Thread_local int turn;
    strcpy(texts[turn], "(stale)");
    turn = !turn;
    emu_take_error(texts[turn]);
    return texts[turn][0] ? texts[turn] : NULL;
}

const char *aclrtGetSocName(void) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, ascend_start()) ? NULL : ascend_soc_name();
}

static aclError get_device_count(uint32_t *count) {
    TRY(ascend_start());
    TRY(ascend_not_null(count, "the result pointer"));
    *count = (uint32_t)emu_settings.device_count;
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t *count) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ASCEND_NO_DEVICE, get_device_count(count));
}

static aclError set_device(int32_t device) {
    TRY(ascend_running());
    TRY(ascend_check_device(device));
    ascend_context *context = &ascend_contexts[device];
    if (context->uses++ == 0) context->handle = emu_handle_open(EMU_CONTEXT, context);
    if (context->uses == 1) ascend_take_over_sigsegv_late();
    ascend_current_handle = context->handle;
    return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device, set_device(device));
}

/* A forced reset stands for as many resets as the device was set. */
static aclError reset_device(int32_t device, bool forced) {
    TRY(ascend_check_device(device));
    ascend_context *context = &ascend_contexts[device];
    if (context->uses == 0) return emu_refuse(RT_CONTEXT_NULL, "the device is reset more often than it was set");
    int uses_left = forced ? 0 : context->uses - 1;
    if (uses_left == 0 && context->created > 0)
        return emu_refuse(RT_PARAM_INVALID, "the contexts created on the device must be destroyed first");
    context->uses = uses_left;
    if (uses_left == 0) close_context(context);
    return ACL_SUCCESS;
}

aclError aclrtResetDevice(int32_t device) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device, reset_device(device, false));
}

#if CANN_9
aclError aclrtResetDeviceForce(int32_t device) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device, reset_device(device, true));
}
#endif

/* The emulated arithmetic overflows to infinity, and cannot saturate. */
static aclError set_overflow_mode(aclrtFloatOverflowMode mode) {
    if (mode == ACL_RT_OVERFLOW_MODE_INFNAN) return ACL_SUCCESS;
    if (mode == ACL_RT_OVERFLOW_MODE_SATURATION) return emu_unsupported(RT_NOT_SUPPORTED);
    return emu_refuse(RT_PARAM_INVALID, "there is no overflow mode %d", mode);
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
    emu_enter(__func__);
    emu_note("mode=%d", mode);
    return ASCEND_RUN(set_overflow_mode(mode));
}

static aclError create_context(aclrtContext *handle, int32_t device) {
    TRY(ascend_running());
    TRY(ascend_check_device(device));
    TRY(ascend_not_null(handle, "the result pointer"));
    ascend_contexts[device].created++;
    *handle = ascend_current_handle = emu_handle_open(EMU_CONTEXT, &ascend_contexts[device]);
    return ACL_SUCCESS;
}

aclError aclrtCreateContext(aclrtContext *context, int32_t device) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device, create_context(context, device));
}

static aclError destroy_context(aclrtContext handle) {
    TRY(ascend_running());
    ascend_context *context = emu_handle_find(EMU_CONTEXT, handle);
    if (!context) return emu_refuse(RT_CONTEXT_NULL, "%p is not a live context", handle);
    if (handle == context->handle) return emu_refuse(RT_PARAM_INVALID, "only a reset destroys the default context");
    emu_streams_close(context->device, handle);
    emu_handle_close(handle);
    if (--context->created == 0 && context->uses == 0) emu_device_reset(context->device);
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(ascend_device_of(context), destroy_context(context));
}

/* Asking is the only way to learn that a thread has no context, so that answer is no violation. */
static aclError get_current_context(aclrtContext *handle) {
    TRY(ascend_running());
    TRY(ascend_not_null(handle, "the result pointer"));
    if (!emu_handle_find(EMU_CONTEXT, ascend_current_handle))
        return emu_fail(RT_CONTEXT_NULL, "this thread has no current context");
    *handle = ascend_current_handle;
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext *context) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN(get_current_context(context));
}

static aclError get_device(int32_t *device) {
    aclrtContext handle;
    TRY(ascend_not_null(device, "the result pointer"));
    TRY(get_current_context(&handle));
    *device = ((ascend_context *)emu_handle_find(EMU_CONTEXT, ascend_current_handle))->device->index;
    return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t *device) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN(get_device(device));
}

static aclError set_current_context(aclrtContext handle) {
    TRY(ascend_running());
    if (!emu_handle_find(EMU_CONTEXT, handle)) return emu_refuse(RT_CONTEXT_NULL, "%p is not a live context", handle);
    ascend_current_handle = handle;
    return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN_ON(ascend_device_of(context), set_current_context(context));
}
