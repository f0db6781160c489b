/* What the HCCL calls that queue work have in common. It lives in the private library: HcclBarrier is in libhcomm. */
#ifndef EMU_ASCEND_WORK_H
#define EMU_ASCEND_WORK_H

#include "core/collective.h"
#include "state.h"

typedef enum {
    ASCEND_BARRIER,
    ASCEND_BROADCAST,
    ASCEND_SCATTER,
    ASCEND_REDUCE,
    ASCEND_ALL_REDUCE,
    ASCEND_ALL_GATHER,
    ASCEND_ALL_GATHER_V,
    ASCEND_REDUCE_SCATTER,
    ASCEND_REDUCE_SCATTER_V,
    ASCEND_ALL_TO_ALL,
    ASCEND_ALL_TO_ALL_V,
    ASCEND_ALL_TO_ALL_VC
} ascend_operation;

/* The arguments of a collective, as yet unchecked. */
typedef struct {
    ascend_operation operation;
    emu_side in, out;
    HcclDataType type;
    HcclDataType out_type; /* of the all-to-all calls */
    const uint64_t *matrix;
    HcclReduceOp op;
    uint32_t root;
} ascend_request;

HcclResult ascend_collective(ascend_request request, HcclComm comm, aclrtStream stream);

HcclResult ascend_check_count(uint64_t count);
HcclResult ascend_check_rank(const emu_group *group, uint32_t rank);
HcclResult ascend_element(HcclDataType type, emu_element *element);

/* Queues the task once its link, which may block, has succeeded. After a failure the task is still the caller's. */
HcclResult ascend_enqueue(ascend_communicator *communicator, emu_task *task, aclrtStream stream);

#endif
