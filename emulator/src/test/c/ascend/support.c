#include "support.h"

_Thread_local aclrtStream stream;

int main(int count, char **arguments) {
    const char *wanted = count > 1 ? arguments[1] : "";
    if (strcmp(wanted, "--fault") == 0) return fault_under_own_handler();
    return run_tests(CANN_9 ? "CANN 9" : "CANN 8.2", wanted);
}

void start_rank(int rank) {
    aclError error = aclInit(NULL);
    CHECK(error == 0 || error == 100002);
    OK(aclrtSetDevice(rank));
    stream = new_stream();
}

const char *last_error(void) { return aclGetRecentErrMsg(); }

HcclRootInfo share_root_info(int rank) {
    HcclRootInfo info;
    if (rank == 0) OK(HcclGetRootInfo(&info));
    share(rank, &info, sizeof info);
    return info;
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
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &free_bytes, &total_bytes));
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

void await_stream(void) { OK(aclrtSynchronizeStream(stream)); }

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
