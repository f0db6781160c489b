/*
 * The vendor calls that ccl4j makes for one all-reduce, from enqueue to completion, made from C on the hollow
 * libraries: vendor_calls WARM_UP_MILLIS MILLIS JOB. It is built once with -DHCCL and once without.
 */
#include "stopwatch.h"

static float values[2];
static char context, comm, stream, event; /* The libraries never look behind a handle. */

static void check(int status) {
    if (status != 0) abort();
}

#ifdef HCCL
#include "hccl.h"

static void all_reduce(void) {
    aclrtEventRecordedStatus status;
    check(aclrtSetCurrentContext(&context));
    check((int)HcclAllReduce(values, values, 2, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, &comm, &stream));
    check(aclrtRecordEvent(&event, &stream));
    do check(aclrtQueryEventStatus(&event, &status));
    while (status != ACL_EVENT_RECORDED_STATUS_COMPLETE);
    check(aclrtSynchronizeEvent(&event));
}
#else
#include "nccl.h"

static void all_reduce(void) {
    CUresult status;
    ncclResult_t state;
    check((int)cuCtxSetCurrent(&context));
    check((int)ncclAllReduce(values, values, 2, ncclFloat32, ncclSum, &comm, &stream));
    check((int)ncclCommGetAsyncError(&comm, &state));
    check((int)cuEventRecord(&event, &stream));
    do {
        check((int)cuCtxSetCurrent(&context));
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        check((int)cuThreadExchangeStreamCaptureMode(&mode));
        status = cuEventQuery(&event);
        check((int)cuThreadExchangeStreamCaptureMode(&mode));
    } while (status == CUDA_ERROR_NOT_READY);
    check((int)status);
}
#endif

static double pass(long calls) {
    double start = nanos();
    for (long i = 0; i < calls; i++) all_reduce();
    return nanos() - start;
}

static double alone(double took) {
    return took;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    time_passes((Work){pass, alone, 0}, argv);
    return 0;
}
