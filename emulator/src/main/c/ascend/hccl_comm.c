/* The life of a communicator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hccl_comm_exit.h"
#include "hccl_comm_network.h"
#include "hccl_config.h"
#include "hccl_table.h"
#include "work.h"

static HcclResult get_root_info(const ascend_context *context, HcclRootInfo *info) {
    if (!info) return emu_refuse(HCCL_E_PTR, "the result pointer is null");
    hccl_settings settings;
    emu_ticket ticket;
    TRY(hccl_read_settings(NULL, &settings));
    TRY(hccl_take_root_port(context->device));
    emu_note("connectTimeout=%ld", settings.connect_timeout / EMU_SECOND);
    TRY(ascend_hccl_result(emu_ticket_issue(&ticket, settings.connect_timeout)));
    emu_note("comm=%016lx", ticket.id);
    hccl_await_at_exit(ticket);
    emu_seal(info, sizeof *info, &ticket, sizeof ticket);
    return HCCL_SUCCESS;
}

HcclResult HcclGetRootInfo(HcclRootInfo *rootInfo) {
    ascend_context *context;
    emu_enter(__func__);
    return ASCEND_RUN(ascend_hccl_begin(&context) ?: ascend_hccl_end(context, get_root_info(context, rootInfo)));
}

static uint64_t reserved_bytes(uint64_t buffer_mib) { return (2 * buffer_mib + 1) * EMU_MIB; }

/* What a rank knows before it meets the others, from a root info or from a rank table. */
typedef struct {
    emu_ticket ticket;
    uint32_t size, rank;
    int host;
    bool from_table;
} invitation;

static HcclResult join(ascend_context *context, invitation to, const hccl_settings *settings, HcclComm *handle) {
    emu_note("bufferSize=%lu comm=%016lx", settings->buffer_mib, to.ticket.id);
    for (ascend_communicator *other = context->communicators; other && settings->name[0]; other = other->next)
        if (strcmp(other->name, settings->name) == 0)
            return emu_refuse(HCCL_E_PARA, "the name %s is in use on this device", settings->name);

    TRY(hccl_take_device_port());
    if (ascend_chip == ASCEND_310P && !context->had_communicator && context->device->used_bytes > 0)
        emu_violation(EMU_RULE_INIT_ORDER, "a 310P must make its first communicator before it allocates any memory");
    context->had_communicator = true;

    char terms[EMU_TERMS_BYTES];
    snprintf(terms, sizeof terms, "release=%d bufferSize=%lu deterministic=%u name=%s", CANN_RELEASE,
             settings->buffer_mib, settings->deterministic, settings->name);
    emu_group *group;
    int physical = context->device->physical;
    emu_applicant applicant = {to.ticket, to.size, to.rank, {to.host, physical}, .claimant = physical, .terms = terms};
    TRY(ascend_hccl_result(emu_group_join(&applicant, &group)));
    emu_note("hosts=%u executionTimeout=%ld", group->hosts, settings->execution_timeout / EMU_SECOND);
    HcclResult result = ascend_chip_check_members(group);
    if (!result && !to.from_table) result = hccl_reach_root(group);
    if (!result) result = ascend_hccl_result(emu_charge(context->device, reserved_bytes(settings->buffer_mib)));
    if (result) {
        emu_group_release(group);
        return result;
    }

    ascend_communicator *communicator = emu_new(sizeof *communicator);
    *communicator = (ascend_communicator){.context = context,
                                          .group = group,
                                          .id = to.ticket.id,
                                          .deterministic = settings->deterministic != 0,
                                          .from_table = to.from_table,
                                          .on_vector_cores = settings->on_vector_cores,
                                          .buffer_mib = settings->buffer_mib,
                                          .connect_timeout = settings->connect_timeout,
                                          .execution_timeout = settings->execution_timeout,
                                          .next = context->communicators};
    if (settings->name[0]) strcpy(communicator->name, settings->name);
    else snprintf(communicator->name, sizeof communicator->name, "emulator_%016lx", to.ticket.id);
    context->communicators = communicator;
    *handle = emu_handle_open(EMU_COMMUNICATOR, communicator);
    return HCCL_SUCCESS;
}

static HcclResult join_root(ascend_context *context, uint32_t size, const HcclRootInfo *info, uint32_t rank,
                            const HcclCommConfig *config, HcclComm *handle) {
    if (!info || !handle) return emu_refuse(HCCL_E_PTR, "the root info or the result pointer is null");
    hccl_settings settings;
    invitation to = {.size = size, .rank = rank, .host = emu_host_of(context->device)};
    TRY(hccl_read_settings(config, &settings));
    if (!emu_unseal(info, sizeof *info, &to.ticket, sizeof to.ticket))
        return emu_refuse(HCCL_E_PARA, "the root info is not what HcclGetRootInfo wrote");
    return join(context, to, &settings, handle);
}

static HcclResult init(uint32_t size, const HcclRootInfo *info, uint32_t rank, const HcclCommConfig *config,
                       HcclComm *handle) {
    ascend_context *context;
    emu_note("nRanks=%u rank=%u", size, rank);
    TRY(ascend_hccl_begin(&context));
    return ascend_hccl_end(context, join_root(context, size, info, rank, config, handle));
}

HcclResult HcclCommInitRootInfo(uint32_t size, const HcclRootInfo *rootInfo, uint32_t rank, HcclComm *comm) {
    emu_enter(__func__);
    return ASCEND_RUN(init(size, rootInfo, rank, NULL, comm));
}

HcclResult HcclCommInitRootInfoConfig(uint32_t size, const HcclRootInfo *rootInfo, uint32_t rank,
                                      const HcclCommConfig *config, HcclComm *comm) {
    emu_enter(__func__);
    if (!config) return ASCEND_RUN(emu_refuse(HCCL_E_PTR, "the config is null"));
    return ASCEND_RUN(init(size, rootInfo, rank, config, comm));
}

static HcclResult join_table(ascend_context *context, const char *path, uint32_t rank, const HcclCommConfig *config,
                             HcclComm *handle) {
    if (!handle) return emu_refuse(HCCL_E_PTR, "the result pointer is null");
    hccl_settings settings;
    hccl_table table;
    TRY(hccl_read_table(path, &table));
    emu_note("nRanks=%u rank=%u", table.size, rank);
    TRY(hccl_read_settings(config, &settings));
    for (ascend_communicator *other = context->communicators; other; other = other->next)
        if (other->from_table) return emu_refuse(HCCL_E_UNAVAIL, "this device already has a rank table's communicator");
    if (rank >= table.size) return emu_refuse(HCCL_E_PARA, "the rank table has no rank_id %u", rank);
    emu_seat seat = table.seats[rank];
    if (seat.device != context->device->physical)
        return emu_refuse(HCCL_E_PARA, "rank %u has device_id %d, but the current device is physical device %d", rank,
                          seat.device, context->device->physical);

    invitation to = {.size = table.size, .rank = rank, .host = seat.host, .from_table = true};
    TRY(ascend_hccl_result(emu_ticket_by_name(table.digest, &to.ticket, settings.connect_timeout)));
    HcclResult result = join(context, to, &settings, handle);
    emu_ticket_drop_names();
    return result;
}

static HcclResult init_from_table(const char *path, uint32_t rank, const HcclCommConfig *config, HcclComm *handle) {
    ascend_context *context;
    TRY(ascend_hccl_begin(&context));
    return ascend_hccl_end(context, join_table(context, path, rank, config, handle));
}

HcclResult HcclCommInitClusterInfo(const char *rankTablePath, uint32_t rank, HcclComm *comm) {
    emu_enter(__func__);
    return ASCEND_RUN(init_from_table(rankTablePath, rank, NULL, comm));
}

HcclResult HcclCommInitClusterInfoConfig(const char *rankTablePath, uint32_t rank, HcclCommConfig *config,
                                         HcclComm *comm) {
    emu_enter(__func__);
    if (!config) return ASCEND_RUN(emu_refuse(HCCL_E_PTR, "the config is null"));
    return ASCEND_RUN(init_from_table(rankTablePath, rank, config, comm));
}

static HcclResult destroy(HcclComm handle) {
    ascend_communicator *communicator;
    TRY(ascend_communicator_of(handle, &communicator));
    ascend_context *context = communicator->context;
    if (context->stalled_work) return emu_fail(HCCL_E_AGAIN, "another thread's call on this device is stalled");
    if (context->hccl_call && context->linking != communicator)
        return emu_fail(HCCL_E_AGAIN, "another thread is inside %s on this device", context->hccl_call);
    if (emu_mark_queued(communicator->latest_work) && !context->device->stopped_by.status &&
        !communicator->latest_work.stream->closed)
        emu_violation(EMU_RULE_DROPPED_WORK, "the communicator still has work queued");

    emu_handle_close(handle);
    emu_group_leave(communicator->group);
    while (context->linking == communicator) emu_wait(&context->device->progress, EMU_NEVER);

    ascend_communicator **link = &context->communicators;
    while (*link != communicator) link = &(*link)->next;
    *link = communicator->next;
    emu_group_release(communicator->group);
    emu_mark_set(&communicator->latest_work, NULL);
    emu_refund(context->device, reserved_bytes(communicator->buffer_mib));
    free(communicator);
    return HCCL_SUCCESS;
}

HcclResult HcclCommDestroy(HcclComm comm) {
    emu_enter(__func__);
    return ASCEND_RUN(destroy(comm));
}

/* Questions need no context. */
static HcclResult ask(HcclComm handle, const void *answer, const ascend_communicator **communicator) {
    if (ascend_running()) return HCCL_E_RUNTIME;
    *communicator = emu_handle_find(EMU_COMMUNICATOR, handle);
    if (!*communicator) return emu_refuse(HCCL_E_PTR, "%p is not a live communicator", handle);
    return answer ? HCCL_SUCCESS : emu_refuse(HCCL_E_PTR, "the result pointer is null");
}

/* On the hardware this reports faults of the network cards. It never notices that a peer has died. */
HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *error) {
    const ascend_communicator *communicator = NULL;
    emu_enter_quietly(__func__);
    HcclResult result = ascend_inject(ascend_device_of(ascend_current_handle)) ?: (int)ask(comm, error, &communicator);
    if (!result) *error = HCCL_SUCCESS;
    return emu_leave(result);
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank) {
    const ascend_communicator *communicator = NULL;
    emu_enter(__func__);
    HcclResult result = ascend_inject(ascend_device_of(ascend_current_handle)) ?: (int)ask(comm, rank, &communicator);
    if (!result) *rank = communicator->group->rank;
    return emu_leave(result);
}

HcclResult HcclGetCommName(HcclComm comm, char *name) {
    const ascend_communicator *communicator = NULL;
    emu_enter(__func__);
    HcclResult result = ascend_inject(ascend_device_of(ascend_current_handle)) ?: (int)ask(comm, name, &communicator);
    if (!result) strcpy(name, communicator->name);
    return emu_leave(result);
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t *size) {
    const ascend_communicator *communicator = NULL;
    emu_enter(__func__);
    HcclResult result = ascend_inject(ascend_device_of(ascend_current_handle)) ?: (int)ask(comm, size, &communicator);
    if (!result) *size = communicator->group->size;
    return emu_leave(result);
}

/* The one collective that the vendor keeps in the library of communicators. */
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
    emu_enter(__func__);
    return ASCEND_RUN(ascend_collective((ascend_request){.operation = ASCEND_BARRIER}, comm, stream));
}
