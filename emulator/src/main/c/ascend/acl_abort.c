/* Aborting all the work of a device. */
#include <string.h>

#include "state.h"

#define LONGEST_LIMIT_MS (36 * 60 * 1000)

/* HCCL walks over its communicators without a lock, and takes those of every device, whichever one was named. */
static void suspend_communicators(void) {
    for (ascend_context *each = ascend_contexts; each < ascend_contexts + emu_settings.device_count; each++) {
        if (each->hccl_call && strncmp(each->hccl_call, "HcclCommInit", strlen("HcclCommInit")) == 0)
            emu_violation(EMU_RULE_THREAD_SAFETY, "another thread is inside %s", each->hccl_call);
        for (ascend_communicator *communicator = each->communicators; communicator; communicator = communicator->next)
            communicator->suspended = true;
    }
}

static aclError abort_tasks(int32_t device, uint32_t milliseconds) {
    TRY(ascend_running());
    TRY(ascend_check_device(device));
    if (ascend_chip != ASCEND_910B) return emu_refuse(RT_NOT_SUPPORTED, "this chip cannot abort its tasks");
    if (milliseconds > LONGEST_LIMIT_MS)
        return emu_refuse(RT_PARAM_INVALID, "the limit of %u ms is above 36 minutes", milliseconds);
    ascend_context *context = &ascend_contexts[device];
    if (context->uses == 0 && context->created == 0)
        return emu_refuse(RT_CONTEXT_NULL, "device %d has no context", device);
    while (context->aborting) emu_wait(&context->device->progress, EMU_NEVER);

    int64_t stall = emu_injected_fate().stall;
    int64_t end = emu_deadline(stall), limit = emu_deadline(milliseconds ? milliseconds * EMU_MILLISECOND : EMU_NEVER);
    context->aborting = true;
    suspend_communicators();
    emu_device_stop(context->device);
    while (emu_now() < end) {
        if (emu_now() >= limit) return emu_fail(RT_WAIT_TIMEOUT, "the device's tasks did not end in time");
        emu_wait(&context->device->progress, emu_next_look(end));
    }
    emu_device_restart(context->device);
    context->aborting = false;
    return ACL_SUCCESS;
}

aclError aclrtDeviceTaskAbort(int32_t device, uint32_t milliseconds) {
    emu_enter(__func__);
    emu_note("timeout=%u", milliseconds);
    return ASCEND_RUN_ON(device, abort_tasks(device, milliseconds));
}
