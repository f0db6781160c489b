/* An all-reduce between two threads, as a user of CANN writes one. With FREE_TWICE it has a fault that it ignores. */
#include <acl/acl.h>
#include <hccl/hccl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define RANKS 2
#define MUST(call) must((int)(call), #call)

static HcclRootInfo root_info;
static int32_t sums[RANKS];

static void must(int status, const char *call) {
    if (status == 0) return;
    fprintf(stderr, "%s gives %d\n", call, status);
    exit(3);
}

static void *run_rank(void *argument) {
    int32_t rank = (int32_t)(intptr_t)argument, value = rank + 1;
    HcclComm comm;
    aclrtStream stream;
    void *memory;
    MUST(aclrtSetDevice(rank));
    MUST(HcclCommInitRootInfo(RANKS, &root_info, (uint32_t)rank, &comm));
    MUST(aclrtCreateStream(&stream));
    MUST(aclrtMalloc(&memory, sizeof value, ACL_MEM_MALLOC_HUGE_FIRST));
    MUST(aclrtMemcpy(memory, sizeof value, &value, sizeof value, ACL_MEMCPY_HOST_TO_DEVICE));
    MUST(HcclAllReduce(memory, memory, 1, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm, stream));
    MUST(aclrtSynchronizeStream(stream));
    MUST(aclrtMemcpy(&sums[rank], sizeof value, memory, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST));
    MUST(HcclCommDestroy(comm));
    MUST(aclrtDestroyStream(stream));
    MUST(aclrtFree(memory));
#ifdef FREE_TWICE
    aclrtFree(memory);
#endif
    return NULL;
}

int main(void) {
    pthread_t threads[RANKS];
    MUST(aclInit(NULL));
    MUST(aclrtSetDevice(0));
    MUST(HcclGetRootInfo(&root_info));
    for (intptr_t rank = 0; rank < RANKS; rank++) MUST(pthread_create(&threads[rank], NULL, run_rank, (void *)rank));
    for (int rank = 0; rank < RANKS; rank++) MUST(pthread_join(threads[rank], NULL));
    printf("sums %d %d\n", sums[0], sums[1]);
    return aclFinalize() != ACL_SUCCESS;
}
