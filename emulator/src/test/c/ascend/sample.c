/* A program as a user of CANN writes one: a thread for each device, and nothing from the tests' harness. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "ascend/cann.h"

#define MAX_DEVICES 64

#define MUST(call) must((int)(call), #call)

static void must(int status, const char *call) {
    if (status == 0) return;
    fprintf(stderr, "%s gives %d\n", call, status);
    exit(1);
}

static uint32_t devices;
static HcclRootInfo *root_info;

static void exchange(void *in, void *out, HcclComm comm, aclrtStream stream) {
#if CANN_9
    uint64_t matrix[MAX_DEVICES * MAX_DEVICES];
    for (uint32_t pair = 0; pair < devices * devices; pair++) matrix[pair] = 1;
    MUST(HcclAlltoAllVC(in, matrix, HCCL_DATA_TYPE_FP32, out, HCCL_DATA_TYPE_FP32, comm, stream));
#else
    MUST(HcclAlltoAll(in, 1, HCCL_DATA_TYPE_FP32, out, 1, HCCL_DATA_TYPE_FP32, comm, stream));
#endif
    MUST(aclrtSynchronizeStream(stream));
}

/* Rank r starts with row r of the matrix 100 r + c. After the exchange it has column r, and then the row sums. */
static void sum_rows(HcclComm comm, aclrtStream stream) {
    uint32_t rank, size;
    MUST(HcclGetRankId(comm, &rank));
    MUST(HcclGetRankSize(comm, &size));
    size_t bytes = size * sizeof(float);
    void *pinned, *row, *column;
    MUST(aclrtMallocHost(&pinned, bytes));
    MUST(aclrtMalloc(&row, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    MUST(aclrtMalloc(&column, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    float *values = pinned;
    for (uint32_t c = 0; c < size; c++) values[c] = (float)(100 * rank + c);
    MUST(aclrtMemcpy(row, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));

    exchange(row, column, comm, stream);
    MUST(HcclAllReduce(column, column, size, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream));
    MUST(aclrtMemcpyAsync(values, bytes, column, bytes, ACL_MEMCPY_DEVICE_TO_HOST, stream));
    MUST(HcclBarrier(comm, stream));
    MUST(aclrtSynchronizeDevice());
    for (uint32_t r = 0; r < size; r++) MUST(values[r] != (float)(100 * r * size + size * (size - 1) / 2));

    MUST(aclrtFree(column));
    MUST(aclrtFree(row));
    MUST(aclrtFreeHost(pinned));
}

static void *run_rank(void *argument) {
    aclrtContext context;
    aclrtStream stream;
    HcclComm comm;
    int32_t device;
    MUST(aclrtSetDevice((int32_t)(intptr_t)argument));
    MUST(aclrtGetDevice(&device));
    MUST(aclrtCreateContext(&context, device));
    MUST(HcclCommInitRootInfo(devices, root_info, (uint32_t)device, &comm));
    MUST(aclrtCreateStream(&stream));
    sum_rows(comm, stream);
    MUST(HcclCommDestroy(comm));
    MUST(aclrtDestroyStream(stream));
    MUST(aclrtDestroyContext(context));
    MUST(aclrtResetDevice(device));
    return NULL;
}

int main(void) {
    void *pinned;
    MUST(aclInit(NULL));
    MUST(aclrtGetDeviceCount(&devices));
    MUST(aclrtSetDevice(0));
    MUST(aclrtMallocHost(&pinned, sizeof *root_info));
    MUST(HcclGetRootInfo(root_info = pinned));

    pthread_t threads[MAX_DEVICES];
    for (uintptr_t rank = 0; rank < devices; rank++) MUST(pthread_create(&threads[rank], NULL, run_rank, (void *)rank));
    for (uint32_t rank = 0; rank < devices; rank++) MUST(pthread_join(threads[rank], NULL));

    MUST(aclrtFreeHost(pinned));
    MUST(aclrtResetDevice(0));
    MUST(aclFinalize());
    return 0;
}
