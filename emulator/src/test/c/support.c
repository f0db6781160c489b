#include "harness.h"

void pause_ms(int milliseconds) { usleep((useconds_t)milliseconds * 1000); }

void on_other_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, argument));
    OK(pthread_join(thread, NULL));
}

aclrtStream new_stream(void) {
    aclrtStream created;
    OK(aclrtCreateStream(&created));
    return created;
}

aclrtEvent new_event(void) {
    aclrtEvent created;
    OK(aclrtCreateEventExWithFlag(&created, ACL_EVENT_SYNC));
    return created;
}

aclrtEvent record(aclrtStream on) {
    aclrtEvent event = new_event();
    OK(aclrtRecordEvent(event, on));
    return event;
}

bool is_complete(aclrtEvent event) {
    aclrtEventRecordedStatus status;
    OK(aclrtQueryEventStatus(event, &status));
    return status == 1;
}

char *device_memory(size_t bytes) {
    void *address;
    OK(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return address;
}

char *pinned_memory(size_t bytes) {
    void *address;
    OK(aclrtMallocHost(&address, bytes));
    return address;
}

size_t free_device_bytes(void) {
    size_t free_bytes, total_bytes;
    OK(aclrtGetMemInfo(MEMORY_HBM, &free_bytes, &total_bytes));
    return free_bytes;
}

char *upload(const void *values, size_t bytes) {
    char *device = device_memory(bytes);
    OK(aclrtMemcpy(device, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    return device;
}

void download(void *values, const void *device, size_t bytes) {
    OK(aclrtMemcpy(values, bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
}

bool holds(const void *device, const void *expected, size_t bytes) {
    char *actual = malloc(bytes);
    download(actual, device, bytes);
    bool equal = memcmp(actual, expected, bytes) == 0;
    free(actual);
    return equal;
}

bool ends_as(const void *device, const void *expected, size_t bytes) {
    OK(aclrtSynchronizeStream(stream));
    return holds(device, expected, bytes);
}

static uint64_t *pattern(size_t bytes, int seed) {
    uint64_t *words = malloc(bytes + 8);
    for (size_t i = 0; i <= bytes / 8; i++) words[i] = (i * 1000 + (uint64_t)seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return words;
}

char *patterned(size_t bytes, int seed) {
    uint64_t *values = pattern(bytes, seed);
    char *device = upload(values, bytes);
    free(values);
    return device;
}

bool holds_pattern(const void *device, size_t bytes, int seed) {
    uint64_t *expected = pattern(bytes, seed);
    bool equal = holds(device, expected, bytes);
    free(expected);
    return equal;
}

HcclCommConfig config_with_buffer(uint32_t mebibytes) {
    HcclCommConfig config = {.hcclBufferSize = mebibytes,
                             .hcclDeterministic = UINT32_MAX,
                             .hcclRdmaTrafficClass = UINT32_MAX,
                             .hcclRdmaServiceLevel = UINT32_MAX};
    memcpy(config.reserved, &(HcclCommConfigInfo){300, 0xF0F0F0F0, 5, 0}, sizeof config.reserved);
    return config;
}

HcclComm join(int size, int rank) {
    HcclRootInfo info = share_root_info(rank);
    HcclComm comm;
    OK(HcclCommInitRootInfo((uint32_t)size, &info, (uint32_t)rank, &comm));
    return comm;
}

HcclResult send_bytes(void *buffer, size_t bytes, int to, HcclComm comm) {
    return HcclSend(buffer, bytes, HCCL_DATA_TYPE_UINT8, (uint32_t)to, comm, stream);
}

HcclResult receive_bytes(void *buffer, size_t bytes, int from, HcclComm comm) {
    return HcclRecv(buffer, bytes, HCCL_DATA_TYPE_UINT8, (uint32_t)from, comm, stream);
}

HcclSendRecvItem item(HcclSendRecvType kind, void *buffer, size_t bytes, int peer) {
    return (HcclSendRecvItem){kind, buffer, bytes, HCCL_DATA_TYPE_UINT8, (uint32_t)peer};
}

void warm_up(HcclComm comm, int rank, int from, int to) {
    char *buffer = device_memory(1);
    OK(rank == from ? send_bytes(buffer, 1, to, comm) : receive_bytes(buffer, 1, from, comm));
    OK(aclrtSynchronizeStream(stream));
}
