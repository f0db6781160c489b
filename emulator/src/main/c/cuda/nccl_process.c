/* The frame around NCCL's calls, and those that need no communicator. */
#include <string.h>

#include "communicator.h"

/* One for the whole process, which success does not clear. */
static char last_error[EMU_TEXT_BYTES];

int nccl_inject(ncclComm_t handle) {
    const communicator *comm = emu_handle_find(EMU_COMMUNICATOR, handle);
    emu_codes codes = {ncclSystemError, ncclUnhandledCudaError, ncclInvalidArgument, ncclUnhandledCudaError};
    return emu_inject(comm ? comm->context->device->index : cuda_device_of(cuda_current_handle), codes);
}

void nccl_publish_error(void) {
    char text[EMU_TEXT_BYTES];
    emu_take_error(text);
    if (text[0]) strcpy(last_error, text);
}

int nccl_leave(int result) {
    if (result != ncclSuccess && result != ncclInProgress) nccl_publish_error();
    return emu_leave(result);
}

int nccl_not_null(const void *pointer, const char *what) {
    return pointer ? 0 : emu_refuse(ncclInvalidArgument, "%s is null", what);
}

int nccl_result(emu_status status) {
    switch (status) {
    case EMU_OK: return ncclSuccess;
    case EMU_INVALID: return ncclInvalidUsage;
    case EMU_BAD_ADDRESS: return ncclInvalidArgument;
    case EMU_NO_MEMORY: return ncclSystemError;
    case EMU_UNREACHABLE: return ncclRemoteError;
    default: return ncclInternalError;
    }
}

int nccl_version(int64_t *version) {
    *version = 23007;
    return emu_read_number("CCL4J_EMULATOR_NCCL_VERSION", 20000, 99999, version) ? ncclInvalidArgument : 0;
}

int64_t nccl_release(void) {
    int64_t version;
    nccl_version(&version);
    return version;
}

static int get_version(int *result) {
    int64_t version;
    TRY(nccl_not_null(result, "the result pointer"));
    TRY(nccl_version(&version));
    *result = (int)version;
    return 0;
}

ncclResult_t ncclGetVersion(int *version) {
    emu_enter(__func__);
    return NCCL_RUN(NULL, get_version(version));
}

static int get_unique_id(ncclUniqueId *id) {
    emu_ticket ticket;
    TRY(nccl_not_null(id, "the result pointer"));
    TRY(nccl_result(emu_ticket_issue(&ticket, EMU_NEVER)));
    emu_note("comm=%016lx", ticket.id);
    emu_seal(id, sizeof *id, &ticket, sizeof ticket);
    return 0;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    emu_enter(__func__);
    return NCCL_RUN(NULL, get_unique_id(id));
}

const char *ncclGetErrorString(ncclResult_t code) {
    static const char *const TEXTS[] = {"no error",       "unhandled cuda error",  "unhandled system error",
                                        "internal error", "invalid argument",      "invalid usage",
                                        "remote error",   "operation in progress", "timeout"};
    return (unsigned)code < EMU_LENGTH(TEXTS) ? TEXTS[code] : "unknown result code";
}

const char *ncclGetLastError(ncclComm_t ignored) {
    (void)ignored;
    return last_error;
}
