/* The beginning and the end of a capture, so that a program can be tested beside an engine that makes one. */
#include <stdlib.h>

#include "state.h"

static int check_mode(int mode) {
    if (mode >= CAPTURE_MODE_GLOBAL && mode <= CU_STREAM_CAPTURE_MODE_RELAXED) return 0;
    return emu_refuse(CUDA_ERROR_INVALID_VALUE, "there is no capture mode %d", mode);
}

static int find_stream(CUstream handle, emu_stream **stream) {
    cuda_context *context;
    emu_note("stream=%p", handle);
    return cuda_current(&context) ?: cuda_find_stream(context, handle, stream);
}

static bool is_legacy(const emu_stream *stream) { return stream == cuda_contexts[stream->device->index].legacy; }

static int begin(CUstream handle, int mode) {
    emu_stream *stream;
    TRY(find_stream(handle, &stream));
    TRY(check_mode(mode));
    if (is_legacy(stream)) return emu_refuse(CU_CAPTURE_UNSUPPORTED, "the legacy stream cannot capture");
    if (cuda_capture_of(stream)) return emu_refuse(CU_ILLEGAL_STATE, "the stream is already capturing");
    cuda_capture *capture = emu_new(sizeof *capture);
    *capture = (cuda_capture){stream->handle, pthread_self(), mode, .next = cuda_captures};
    cuda_captures = capture;
    return 0;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    emu_enter(__func__);
    return CUDA_RUN(begin(stream, mode));
}

static int end(CUstream handle, CUgraph *graph) {
    emu_stream *stream;
    TRY(find_stream(handle, &stream));
    TRY(cuda_not_null(graph, "the result pointer"));
    cuda_capture *capture = cuda_capture_of(stream), **link = &cuda_captures;
    if (!capture) return emu_refuse(CU_ILLEGAL_STATE, "the stream is not capturing");
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !cuda_is_own_capture(capture))
        return emu_refuse(CU_CAPTURE_WRONG_THREAD, "another thread has begun the capture");
    while (*link != capture) link = &(*link)->next;
    *link = capture->next;
    bool spoilt = capture->spoilt;
    free(capture);
    *graph = NULL;
    return spoilt ? emu_fail(CU_CAPTURE_INVALIDATED, "an earlier call has spoilt the capture") : 0;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    emu_enter(__func__);
    return CUDA_RUN(end(stream, graph));
}

static int get_status(CUstream handle, CUstreamCaptureStatus *status) {
    emu_stream *stream;
    TRY(find_stream(handle, &stream));
    TRY(cuda_not_null(status, "the result pointer"));
    for (const emu_stream *other = NULL; is_legacy(stream) && (other = emu_stream_after(other));)
        if (other->owner == stream->owner && other->joins_default && cuda_capture_of(other))
            return emu_fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a stream that it takes turns with is capturing");
    const cuda_capture *capture = cuda_capture_of(stream);
    *status = (CUstreamCaptureStatus)(!capture ? 0 : capture->spoilt ? CAPTURE_INVALIDATED : CAPTURE_ACTIVE);
    return 0;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    emu_enter_quietly(__func__);
    return CUDA_RUN(get_status(stream, status));
}

/* It only swaps a variable of the thread's, so it is not logged, and no fault strikes it. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    if (!mode || (unsigned)*mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
    int before = cuda_capture_mode;
    cuda_capture_mode = *mode;
    *mode = (CUstreamCaptureMode)before;
    return CUDA_SUCCESS;
}
