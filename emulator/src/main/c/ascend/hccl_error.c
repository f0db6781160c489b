/* What HCCL's codes mean. Most of the wording is not the vendor's. */
#include "state.h"

static const char *const MEANINGS[] = {
    [HCCL_SUCCESS] = "no error",
    [HCCL_E_PARA] = "parameter error",
    [HCCL_E_PTR] = "a pointer is null",
    [HCCL_E_MEMORY] = "memory error",
    [HCCL_E_INTERNAL] = "internal error",
    [HCCL_E_NOT_SUPPORT] = "not supported",
    [HCCL_E_NOT_FOUND] = "a resource was not found",
    [HCCL_E_UNAVAIL] = "a resource is unavailable",
    [HCCL_E_SYSCALL] = "a system call failed",
    [HCCL_E_TIMEOUT] = "timeout",
    [HCCL_E_OPEN_FILE_FAILURE] = "a file cannot be opened",
    [HCCL_E_TCP_CONNECT] = "a TCP connection failed",
    [HCCL_E_ROCE_CONNECT] = "a RoCE connection failed",
    [HCCL_E_TCP_TRANSFER] = "a TCP transfer failed",
    [HCCL_E_ROCE_TRANSFER] = "a RoCE transfer failed",
    [HCCL_E_RUNTIME] = "a call to the runtime failed",
    [HCCL_E_DRV] = "a call to the driver failed",
    [HCCL_E_PROFILING] = "a call to the profiler failed",
    [HCCL_E_CCE] = "a call to CCE failed",
    [HCCL_E_NETWORK] = "a call to the network failed",
    [HCCL_E_AGAIN] = "try again",
    [HCCL_E_REMOTE] = "a remote rank failed",
    [HCCL_E_SUSPENDING] = "the communicator is suspended",
    [HCCL_E_OPRETRY_FAIL] = "the operation cannot be retried",
    [HCCL_E_OOM] = "out of memory",
};

const char *HcclGetErrorString(HcclResult code) {
    return (unsigned)code < EMU_LENGTH(MEANINGS) ? MEANINGS[code] : "unknown error";
}
