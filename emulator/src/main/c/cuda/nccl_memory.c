/* The memory that a communicator holds, and the buffers that a program registers with it. */
#include <stdlib.h>

#include "communicator.h"

#define WINDOW_VERSION 22700
#define STATISTICS_VERSION 22907

/* What an H100 connects, for each direction to a peer. */
#define CHANNELS_WITHIN_HOST 32
#define CHANNELS_BETWEEN_HOSTS 2
#define SENDER_BYTES (2 * EMU_MIB)
#define RECEIVER_BYTES (10 * EMU_MIB)

int nccl_reserve(communicator *comm, uint64_t bytes) {
    if (emu_charge(comm->context->device, bytes)) return ncclUnhandledCudaError;
    comm->reserved_bytes += bytes;
    return 0;
}

int nccl_reserve_for(communicator *comm, const emu_message *message) {
    const emu_group *group = comm->group;
    uint64_t *connected = &comm->connected_peers[message->sends];
    if (message->peer == group->rank || *connected & emu_bit((int)message->peer)) return 0;
    bool is_near = emu_group_seat(group, message->peer).host == emu_group_seat(group, group->rank).host;
    int channels = is_near ? CHANNELS_WITHIN_HOST : CHANNELS_BETWEEN_HOSTS;
    if (comm->most_ctas > 0 && comm->most_ctas < channels) channels = comm->most_ctas;
    TRY(nccl_reserve(comm, (uint64_t)channels * (message->sends ? SENDER_BYTES : RECEIVER_BYTES)));
    *connected |= emu_bit((int)message->peer);
    return 0;
}

static int require_release(int64_t first) {
    if (nccl_release() >= first) return 0;
    return emu_refuse(ncclInvalidUsage, "only releases from %ld on have this function", first);
}

/* A blocking communicator answers even while another thread is in a call. */
static int get_statistic(ncclComm_t handle, int which, uint64_t *value) {
    communicator *comm;
    TRY(require_release(STATISTICS_VERSION));
    TRY(nccl_find(handle, &comm));
    if (!comm->blocking) TRY(nccl_find_ready(handle, &comm));
    TRY(nccl_not_null(value, "the result pointer"));
    if (which != ncclStatGpuMemTotal) return emu_refuse(ncclInvalidArgument, "only ncclStatGpuMemTotal is emulated");
    *value = comm->reserved_bytes;
    return 0;
}

ncclResult_t ncclCommMemStats(ncclComm_t comm, ncclCommMemStat_t which, uint64_t *value) {
    emu_enter_quietly(__func__);
    return NCCL_RUN(comm, get_statistic(comm, which, value));
}

/* Registering makes real transfers faster, and changes no result. So it is only checked and remembered. */
static int add_registration(ncclComm_t handle, void *buffer, size_t bytes, bool is_window, void **result) {
    static uintptr_t last_id;
    communicator *comm;
    emu_note("address=%p bytes=%zu", buffer, bytes);
    if (is_window) TRY(require_release(WINDOW_VERSION));
    TRY(nccl_find_ready(handle, &comm));
    TRY(nccl_not_null(result, "the result pointer"));
    *result = NULL;
    if (is_window && bytes == 0) return emu_refuse(ncclInvalidArgument, "a window cannot be empty");
    TRY(nccl_result(emu_check_range(comm->context->device, buffer, bytes)));
    nccl_registration *added = emu_new(sizeof *added);
    *added = (nccl_registration){(void *)++last_id, is_window, comm->registrations};
    comm->registrations = added;
    *result = added->handle;
    return 0;
}

static int drop_registration(ncclComm_t handle, const void *registration, bool is_window) {
    communicator *comm;
    TRY(nccl_find(handle, &comm));
    if (!registration) return 0;
    for (nccl_registration **link = &comm->registrations, *each; (each = *link); link = &each->next) {
        if (each->handle != registration || each->is_window != is_window) continue;
        *link = each->next;
        free(each);
        return 0;
    }
    return emu_refuse(ncclInvalidUsage, "%p is not registered with this communicator", registration);
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void *buffer, size_t bytes, void **registration) {
    emu_enter(__func__);
    return NCCL_RUN(comm, add_registration(comm, buffer, bytes, false, registration));
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void *registration) {
    emu_enter(__func__);
    return NCCL_RUN(comm, drop_registration(comm, registration, false));
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t bytes, ncclWindow_t *window, int flags) {
    emu_enter(__func__);
    emu_note("flags=%d", flags);
    return NCCL_RUN(comm, add_registration(comm, buffer, bytes, true, window));
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
    emu_enter(__func__);
    return NCCL_RUN(comm, drop_registration(comm, window, true));
}
