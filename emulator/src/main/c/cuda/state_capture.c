/* Who is capturing a graph, and what that forbids to others. No work can be captured. */
#include "state.h"

cuda_capture *cuda_captures;
_Thread_local int cuda_capture_mode;

cuda_capture *cuda_capture_of(const emu_stream *stream) {
    cuda_capture *capture = cuda_captures;
    while (capture && capture->stream != stream->handle) capture = capture->next;
    return capture;
}

bool cuda_is_own_capture(const cuda_capture *capture) { return pthread_equal(capture->thread, pthread_self()); }

static bool forbids_unsafe_calls(const cuda_capture *capture) {
    if (cuda_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (cuda_is_own_capture(capture)) return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return cuda_capture_mode == CAPTURE_MODE_GLOBAL && capture->mode == CAPTURE_MODE_GLOBAL;
}

int cuda_check_no_capture(void) {
    bool forbidden = false;
    for (cuda_capture *capture = cuda_captures; capture; capture = capture->next)
        if (forbids_unsafe_calls(capture)) forbidden = capture->spoilt = true;
    if (!forbidden) return 0;
    return emu_refuse(CU_CAPTURE_UNSUPPORTED, "a graph is being captured, and this thread's mode is not relaxed");
}
