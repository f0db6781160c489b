/* Graph capture, as far as telling that a stream is in it. */
#include "state.h"

static aclError set_capturing(aclrtStream handle, bool capturing) {
    emu_stream *stream;
    emu_note("stream=%p", handle);
    TRY(ascend_not_null(handle, "the stream"));
    TRY(ascend_stream(handle, &stream));
    if (stream->capturing == capturing)
        return emu_refuse(RT_PARAM_INVALID, "the stream is %s in capture", capturing ? "already" : "not");
    stream->capturing = capturing;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) {
    emu_enter(__func__);
    emu_note("mode=%d", mode);
    return ASCEND_RUN(set_capturing(stream, true));
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *graph) {
    emu_enter(__func__);
    if (graph) *graph = NULL;
    return ASCEND_RUN(ascend_not_null(graph, "the result pointer") ?: set_capturing(stream, false));
}

static aclError get_info(aclrtStream handle, aclmdlRICaptureStatus *status, aclmdlRI *graph) {
    emu_stream *stream;
    if (ascend_chip == ASCEND_910A) return emu_fail(RT_NOT_SUPPORTED, "this chip has no graph capture");
    TRY(ascend_not_null(handle, "the stream"));
    TRY(ascend_stream(handle, &stream));
    TRY(ascend_not_null(status, "the result pointer"));
    *status = stream->capturing ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (graph) *graph = NULL;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus *status, aclmdlRI *graph) {
    emu_enter_quietly(__func__);
    return ASCEND_RUN(get_info(stream, status, graph));
}
