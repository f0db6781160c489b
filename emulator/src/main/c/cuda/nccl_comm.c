/* The life of a communicator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "communicator.h"

#define GROUPED_END_VERSION 22200
#define MULTI_RANK_VERSION 23000
#define FINALIZE_BARRIER_VERSION 23100
#define RESERVED_BYTES (32 * EMU_MIB) /* nominal: the real amount depends on the topology */

communicator *nccl_communicators;

int nccl_find(ncclComm_t handle, communicator **comm) {
    *comm = emu_handle_find(EMU_COMMUNICATOR, handle);
    if (!*comm) return emu_refuse(ncclInvalidArgument, "%p is not a live communicator", handle);
    emu_note("comm=%016lx rank=%u", (*comm)->applicant.ticket.id, (*comm)->applicant.rank);
    return 0;
}

int nccl_find_ready(ncclComm_t handle, communicator **comm) {
    TRY(nccl_find(handle, comm));
    if ((*comm)->launch || (*comm)->polls_left || (!(*comm)->group && !(*comm)->failure))
        return emu_refuse(ncclInvalidArgument, "the communicator has not yet reported that its last call is done");
    nccl_collect_job(*comm);
    /* The failure may have come since the caller last asked, so this is no violation. */
    return (*comm)->failure ? emu_fail((*comm)->failure, "the communicator has failed, and must be aborted") : 0;
}

/* Init */

static int check_field(const char *name, int value, int least, int most) {
    if (value == NCCL_CONFIG_UNDEF_INT || (value >= least && value <= most)) return 0;
    return emu_refuse(ncclInvalidArgument, "%s is %d in the config; a field without a setting is INT_MIN", name, value);
}

static int read_config(const ncclConfig_t *config, int64_t *blocking) {
    *blocking = 1;
    if (config) {
        if (config->size < offsetof(ncclConfig_t, trafficClass) || config->magic != NCCL_API_MAGIC)
            return emu_refuse(ncclInvalidArgument, "the config has a wrong size or magic");
        if (config->version < 21900 || (config->version >= 23007 && config->size < sizeof *config))
            return emu_refuse(ncclInvalidArgument, "%u is not the version of this config's layout", config->version);
        TRY(check_field("blocking", config->blocking, 0, 1));
        TRY(check_field("cgaClusterSize", config->cgaClusterSize, 0, INT32_MAX));
        TRY(check_field("minCTAs", config->minCTAs, 1, INT32_MAX));
        TRY(check_field("maxCTAs", config->maxCTAs, 1, INT32_MAX));
        TRY(check_field("splitShare", config->splitShare, 0, 1));
        *blocking = config->blocking != 0;
    }
    return emu_read_number("NCCL_COMM_BLOCKING", 0, 1, blocking) ? ncclInvalidArgument : 0;
}

/* Two ranks may not have one seat. An id of its own puts a rank on another host, as far as NCCL can tell. */
static int host_of(const emu_device *device, int rank, bool shares_device) {
    const char *name = getenv("NCCL_HOSTID") ?: "";
    return shares_device ? rank : (int)emu_digest((uint64_t)emu_host_of(device), name, strlen(name));
}

static int init(ncclComm_t *result, int size, const ncclUniqueId *id, int rank, const ncclConfig_t *config) {
    cuda_context *context;
    emu_ticket ticket;
    int64_t blocking, version, shares_device = 0;
    emu_note("nRanks=%d rank=%d", size, rank);
    TRY(nccl_not_null(result, "the result pointer"));
    *result = NULL;
    if (cuda_current(&context)) return ncclUnhandledCudaError;
    if (rank < 0 || rank >= size) return emu_refuse(ncclInvalidArgument, "there is no rank %d among %d", rank, size);
    if (!emu_unseal(id, sizeof *id, &ticket, sizeof ticket))
        return emu_refuse(ncclInvalidArgument, "the id is not what ncclGetUniqueId wrote");
    TRY(read_config(config, &blocking));
    TRY(nccl_version(&version));
    if (version >= MULTI_RANK_VERSION)
        TRY(nccl_result(emu_read_number("NCCL_MULTI_RANK_GPU_ENABLE", 0, 1, &shares_device)));
    emu_note("blocking=%ld bytes=%lu comm=%016lx", blocking, RESERVED_BYTES, ticket.id);

    if (config && config->commName) emu_note("name=%.*s", (int)strcspn(config->commName, " \n"), config->commName);
    TRY(nccl_load_libraries());

    communicator *comm = emu_new(sizeof *comm);
    *comm = (communicator){.context = context, .blocking = blocking, .shares_device = shares_device};
    comm->most_ctas = config ? config->maxCTAs : 0;
    snprintf(comm->terms, sizeof comm->terms, "version=%ld NCCL_MULTI_RANK_GPU_ENABLE=%ld", version, shares_device);
    emu_seat seat = {host_of(context->device, rank, shares_device), context->device->physical};
    comm->applicant = (emu_applicant){ticket, (uint32_t)size, (uint32_t)rank, seat, rank, comm->terms, &comm->aborted};
    int refusal = nccl_group_add(comm, NCCL_INIT);
    if (refusal) {
        free(comm);
        return refusal;
    }
    comm->next = nccl_communicators;
    nccl_communicators = comm;
    comm->handle = emu_handle_open(EMU_COMMUNICATOR, comm);
    /* Another thread can see the handle while this one waits for its peers. It stays valid if init fails. */
    __atomic_store_n(result, comm->handle, __ATOMIC_RELEASE);
    return 0;
}

int nccl_join(communicator *comm) {
    emu_group *group;
    TRY(nccl_result(emu_group_join(&comm->applicant, &group)));
    if (nccl_reserve(comm, RESERVED_BYTES)) {
        emu_group_release(group);
        return ncclUnhandledCudaError;
    }
    comm->group = group;
    return 0;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
    emu_enter(__func__);
    return NCCL_RUN_GROUPED(NULL, init(comm, size, &id, rank, NULL));
}

/* Like the real one, it forgets to end its own group if it fails before it has read its arguments. */
ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    emu_enter(__func__);
    nccl_group_start();
    int result = nccl_inject(NULL) ?: (cuda_current(&(cuda_context *){0}) ? ncclUnhandledCudaError : 0);
    if (!result) result = nccl_group_end(init(comm, size, &id, rank, config));
    if (result && result != ncclInProgress) nccl_group_excuse_stray_end();
    return nccl_leave(result);
}

/* Questions */

static int answer(void *result, int value) {
    TRY(nccl_not_null(result, "the result pointer"));
    *(int *)result = value;
    return 0;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t *state) {
    communicator *comm;
    emu_enter_quietly(__func__);
    return NCCL_RUN(handle, nccl_find(handle, &comm) ?: answer(state, nccl_poll(comm)));
}

ncclResult_t ncclCommCount(ncclComm_t handle, int *size) {
    communicator *comm;
    emu_enter(__func__);
    return NCCL_RUN(handle, nccl_find_ready(handle, &comm) ?: answer(size, (int)comm->group->size));
}

ncclResult_t ncclCommUserRank(ncclComm_t handle, int *rank) {
    communicator *comm;
    emu_enter(__func__);
    return NCCL_RUN(handle, nccl_find_ready(handle, &comm) ?: answer(rank, (int)comm->group->rank));
}

ncclResult_t ncclCommCuDevice(ncclComm_t handle, int *device) {
    communicator *comm;
    emu_enter(__func__);
    return NCCL_RUN(handle, nccl_find_ready(handle, &comm) ?: answer(device, comm->context->device->index));
}

/* The end */

static void await_idle(communicator *comm, bool and_unused) {
    while (comm->queued || (and_unused && (comm->user || comm->launch)))
        emu_wait(&comm->context->device->progress, EMU_NEVER);
}

/* Only from 2.31 on does it wait for the other ranks. */
static int sign_off(communicator *comm) {
    emu_group_sign_off(comm->group);
    if (comm->aborted || nccl_release() < FINALIZE_BARRIER_VERSION) return 0;
    return nccl_result(emu_group_await_sign_offs(comm->group));
}

int nccl_finalize(communicator *comm) {
    await_idle(comm, false);
    return sign_off(comm);
}

static void close_handle(communicator *comm) {
    if (!emu_handle_find(EMU_COMMUNICATOR, comm->handle)) return;
    if (comm->user) emu_violation(EMU_RULE_THREAD_SAFETY, "a call or an open group still uses the communicator");
    emu_handle_close(comm->handle);
}

/* The library frees device memory of its own here, which waits for all work on the device. */
void nccl_free(communicator *comm) {
    close_handle(comm);
    await_idle(comm, true);
    while (comm->polls_left) nccl_poll(comm);
    if (comm->group) {
        sign_off(comm);
        emu_group_release(comm->group);
        emu_refund(comm->context->device, comm->reserved_bytes);
        emu_streams_await(comm->context->handle);
    }
    for (nccl_premultiplier *each; (each = comm->premultipliers); free(each)) comm->premultipliers = each->next;
    for (nccl_registration *each; (each = comm->registrations); free(each)) comm->registrations = each->next;
    emu_mark_set(&comm->latest_work, NULL);
    communicator **link = &nccl_communicators;
    while (*link != comm) link = &(*link)->next;
    *link = comm->next;
    free(comm);
}

static int finalize(ncclComm_t handle) {
    communicator *comm;
    TRY(nccl_find_ready(handle, &comm));
    TRY(nccl_group_add(comm, NCCL_FINALIZE));
    comm->finalized = true;
    return 0;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    emu_enter(__func__);
    return NCCL_RUN_GROUPED(comm, comm ? finalize(comm) : 0);
}

static int end(ncclComm_t handle, bool aborts) {
    communicator *comm;
    TRY(aborts ? nccl_find(handle, &comm) : nccl_find_ready(handle, &comm));
    if (comm->ending) return emu_refuse(ncclInvalidArgument, "the communicator is already aborted");
    comm->ending = true;
    bool is_grouped = nccl_release() >= GROUPED_END_VERSION;
    /* Until the group ends, such an abort has only raised the flag that a blocking call watches. */
    if (!(aborts && comm->blocking && is_grouped && nccl_group_is_explicit())) close_handle(comm);
    if (aborts) nccl_interrupt(comm);
    if (is_grouped || comm->user) nccl_group_add_ending(comm);
    else nccl_free(comm);
    return 0;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    emu_enter(__func__);
    return NCCL_RUN_GROUPED(comm, comm ? end(comm, false) : 0);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    emu_enter(__func__);
    return NCCL_RUN_GROUPED(comm, comm ? end(comm, true) : 0);
}
