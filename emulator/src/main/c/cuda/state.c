#include "state.h"

bool cuda_started;
cuda_context cuda_contexts[EMU_MAX_DEVICES];
_Thread_local CUcontext cuda_current_handle;

int cuda_inject(int device) {
    emu_codes codes = {CU_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_INVALID_VALUE, CU_NOT_PERMITTED};
    return emu_inject(device, codes);
}

int cuda_device_of(CUcontext handle) {
    const cuda_context *context = emu_handle_find(EMU_CONTEXT, handle);
    return context ? context->device->index : CUDA_NO_DEVICE;
}

int cuda_running(void) { return cuda_started ? 0 : emu_refuse(CU_NOT_INITIALIZED, "called before cuInit"); }

int cuda_not_null(const void *pointer, const char *what) {
    return pointer ? 0 : emu_refuse(CUDA_ERROR_INVALID_VALUE, "%s is null", what);
}

int cuda_find_context(CUcontext handle, cuda_context **context) {
    TRY(cuda_running());
    *context = emu_handle_find(EMU_CONTEXT, handle);
    return *context ? 0 : emu_refuse(CU_INVALID_CONTEXT, "%p is not a live context", handle);
}

int cuda_current(cuda_context **context) {
    TRY(cuda_running());
    *context = emu_handle_find(EMU_CONTEXT, cuda_current_handle);
    if (!cuda_current_handle) return emu_refuse(CU_INVALID_CONTEXT, "this thread has no current context");
    if (!*context) return emu_refuse(CU_CONTEXT_IS_DESTROYED, "this thread's context has been released");
    const emu_fault *fault = &(*context)->device->stopped_by;
    return fault->status ? emu_fail(cuda_task_error(fault->status), "a task failed: %s", fault->text) : 0;
}

static emu_stream *own_stream(const cuda_context *context) {
    static _Thread_local CUstream handles[EMU_MAX_DEVICES];
    CUstream *handle = &handles[context->device->index];
    emu_stream *stream = emu_handle_find(EMU_STREAM, *handle) ?: emu_stream_open(context->device, context->handle);
    stream->joins_default = true;
    *handle = stream->handle;
    return stream;
}

int cuda_find_stream(cuda_context *context, CUstream handle, emu_stream **stream) {
    if (!handle || handle == STREAM_LEGACY) *stream = context->legacy;
    else *stream = handle == STREAM_PER_THREAD ? own_stream(context) : emu_handle_find(EMU_STREAM, handle);
    return *stream ? 0 : emu_refuse(CU_INVALID_HANDLE, "%p is not a live stream", handle);
}

void cuda_take_turn(emu_stream *stream) {
    emu_stream *legacy = cuda_contexts[stream->device->index].legacy;
    if (stream->joins_default) emu_stream_follow(stream, emu_stream_end(legacy));
    if (stream != legacy) return;
    for (emu_stream *other = NULL; (other = emu_stream_after(other));)
        if (other->owner == legacy->owner && other->joins_default) emu_stream_follow(legacy, emu_stream_end(other));
}

int cuda_stream_of(cuda_context *context, CUstream handle, emu_stream **stream) {
    TRY(cuda_find_stream(context, handle, stream));
    if ((*stream)->owner != context->handle)
        return emu_refuse(CU_INVALID_HANDLE, "the stream belongs to device %d", (*stream)->device->index);
    cuda_capture *capture = cuda_capture_of(*stream);
    if (capture) {
        capture->spoilt = true;
        return emu_refuse(CU_CAPTURE_UNSUPPORTED, "the stream is capturing, and graphs are not emulated");
    }
    if ((*stream)->launches > 0)
        emu_violation(EMU_RULE_RACE,
                      "it may overtake an NCCL call on this stream, which ncclCommGetAsyncError has not reported done");
    cuda_take_turn(*stream);
    return 0;
}

int cuda_stream(CUstream handle, emu_stream **stream) {
    cuda_context *context;
    emu_note("stream=%p", handle);
    return cuda_current(&context) ?: cuda_stream_of(context, handle, stream);
}

int cuda_error(emu_status status) {
    if (status == EMU_OK) return CUDA_SUCCESS;
    if (status == EMU_UNREACHABLE) return CU_INVALID_HANDLE;
    return status == EMU_NO_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
}

int cuda_task_error(emu_status status) {
    if (status == EMU_OK) return CUDA_SUCCESS;
    return status == EMU_BAD_ADDRESS ? CU_ILLEGAL_ADDRESS : CU_LAUNCH_FAILED;
}
