#include "state_chip.h"

#include "cann.h"

#ifndef CANN_CHIP
#define CANN_CHIP ASCEND_910B
#endif

const ascend_chip_t ascend_chip = CANN_CHIP;

const char *ascend_soc_name(void) {
    static const char *const NAMES[] = {
        [ASCEND_910B] = "Ascend910B3", [ASCEND_910A] = "Ascend910ProB", [ASCEND_310P] = "Ascend310P3"};
    return NAMES[ascend_chip];
}

static bool in_call(const char *function) { return strcmp(emu_function(), function) == 0; }

static bool in_v_call(void) { return in_call("HcclAllGatherV") || in_call("HcclReduceScatterV"); }

static int lacks(const char *what) { return emu_refuse(HCCL_E_NOT_SUPPORT, "an %s %s", ascend_soc_name(), what); }

/* The eight NPUs of a 910A host are two meshes of four. */
static bool spans_both_meshes(const emu_group *group) {
    for (uint32_t rank = 1; rank < group->size; rank++)
        if (emu_group_seat(group, rank).device / 4 != emu_group_seat(group, 0).device / 4) return true;
    return false;
}

int ascend_chip_check_members(const emu_group *group) {
    if (ascend_chip == ASCEND_310P && (group->hosts > 1 || group->size > 32))
        return lacks("takes at most 32 ranks, on one host");
    if (ascend_chip != ASCEND_910A) return HCCL_SUCCESS;
    uint32_t each = group->size / group->hosts;
    if (!group->symmetric || 8 % each != 0) return lacks("takes 1, 2, 4 or 8 ranks on each host");
    if (group->hosts == 1 && each < 8 && spans_both_meshes(group))
        return lacks("keeps 2 or 4 ranks in NPUs 0-3 or 4-7");
    return HCCL_SUCCESS;
}

static int check_310p_call(const emu_group *group) {
    if (in_call("HcclAllReduce") || in_call("HcclAllGather") || in_call("HcclReduceScatter")) return HCCL_SUCCESS;
    if (!in_call("HcclAlltoAll") && !in_call("HcclAlltoAllV") && !in_v_call()) return lacks("lacks this call");
    return group->size <= 4 ? HCCL_SUCCESS : lacks("has this call for at most 4 ranks");
}

int ascend_chip_check_call(const emu_group *group) {
    if (ascend_chip == ASCEND_310P) return check_310p_call(group);
    if (ascend_chip == ASCEND_910A && (in_v_call() || in_call("HcclAlltoAllVC"))) return lacks("lacks this call");
    if (in_v_call() && group->hosts > 1 && !(CANN_9 && group->symmetric))
        return lacks(CANN_9 ? "has this call only for equal hosts" : "has this call only within a host");
    return HCCL_SUCCESS;
}

int ascend_chip_check_type(int type) {
    return ascend_chip != ASCEND_910B && type == HCCL_DATA_TYPE_BFP16 ? lacks("has no bfloat16") : HCCL_SUCCESS;
}

int ascend_chip_check_reduction(int type, int op) {
    bool is_float = type == HCCL_DATA_TYPE_FP16 || type == HCCL_DATA_TYPE_FP32, is_short = type == HCCL_DATA_TYPE_INT16;
    bool can = ascend_chip == ASCEND_910B || (ascend_chip == ASCEND_910A && !is_short);
    if (ascend_chip == ASCEND_310P)
        can = in_v_call() ? op == HCCL_REDUCE_SUM && (is_float || is_short)
                          : type != HCCL_DATA_TYPE_INT64 && (op == HCCL_REDUCE_SUM || !is_short);
    return can ? HCCL_SUCCESS : lacks("lacks this reduction for this type");
}
