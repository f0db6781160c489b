/* What a graph capture forbids. */
#include "support.h"

static CUcontext context;
static CUevent event;

static int status_of(CUstream asked) {
    CUstreamCaptureStatus status;
    OK(cuStreamIsCapturing(asked, &status));
    return status;
}

static void *poll_as_usual(void *expected) {
    OK(cuCtxSetCurrent(context));
    EQUAL(*(int *)expected, cuEventQuery(event));
    return NULL;
}

static void *poll_relaxed(void *ignored) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(CAPTURE_MODE_GLOBAL, mode);
    poll_as_usual(&(int){0});
    OK(cuMemFree_v2(AT(device_memory(1))));
    return ignored;
}

static void begin(int mode) {
    context = use_device(0);
    OK(cuEventSynchronize(event = record(stream)));
    OK(cuStreamBeginCapture_v2(stream, (CUstreamCaptureMode)mode));
}

TEST(a_poll_on_another_thread_spoils_a_global_capture_unless_that_thread_is_relaxed) {
    begin(CAPTURE_MODE_GLOBAL);
    on_other_thread(poll_relaxed, NULL);
    EQUAL(CAPTURE_ACTIVE, status_of(stream));
    on_other_thread(poll_as_usual, &(int){CU_CAPTURE_UNSUPPORTED});
    VIOLATION("a graph is being captured");
    EQUAL(CAPTURE_INVALIDATED, status_of(stream));
    EQUAL(CU_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &(CUgraph){0}));
    EQUAL(CU_STREAM_CAPTURE_STATUS_NONE, status_of(stream));
}

TEST(a_thread_local_capture_binds_only_its_own_thread) {
    begin(CAPTURE_MODE_THREAD_LOCAL);
    on_other_thread(poll_as_usual, &(int){0});
    DENIED(CU_ILLEGAL_STATE, cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "already capturing");
    DENIED(CU_CAPTURE_UNSUPPORTED, cuMemAlloc_v2(&(CUdeviceptr){0}, 1), "a graph is being captured");
}

TEST(a_capturing_stream_takes_no_work_and_makes_the_legacy_stream_unusable) {
    begin(CU_STREAM_CAPTURE_MODE_RELAXED);
    EQUAL(CU_STREAM_CAPTURE_STATUS_NONE, status_of(NULL));
    DENIED(CU_CAPTURE_UNSUPPORTED, cuEventRecord(event, stream), "graphs are not emulated");
    CUstream blocking = new_stream(0);
    OK(cuStreamBeginCapture_v2(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
    EQUAL(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, cuStreamIsCapturing(NULL, &(CUstreamCaptureStatus){0}));
    OK(cuStreamEndCapture(blocking, &(CUgraph){0}));
}
