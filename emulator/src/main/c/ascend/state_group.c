#include "state_group.h"

#include "state_chip.h"

static _Thread_local unsigned depth;
static _Thread_local HcclResult (*pending)(void);

HcclResult ascend_start_group(void) {
    if (ascend_chip != ASCEND_910B) return emu_refuse(HCCL_E_NOT_SUPPORT, "this chip has no groups of calls");
    depth++;
    return HCCL_SUCCESS;
}

HcclResult ascend_end_group(void) {
    if (depth == 0) return emu_refuse(HCCL_E_NOT_SUPPORT, "this thread has started no group");
    if (--depth > 0 || !pending) return HCCL_SUCCESS;
    HcclResult (*launch)(void) = pending;
    pending = NULL;
    return launch();
}

bool ascend_is_in_group(void) { return depth > 0; }

void ascend_launch_at_group_end(HcclResult (*launch)(void)) { pending = launch; }
