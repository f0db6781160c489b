/* Sends, receives, collectives and their reductions. */
#include <stdlib.h>
#include <string.h>

#include "communicator.h"

#define FLOAT8_VERSION 22400

/* From these releases on, until the last, a call that is still in progress reports success. */
#define HASTY_MESSAGES_VERSION 21900
#define HASTY_COLLECTIVES_VERSION 22100
#define TRUTHFUL_VERSION 22400

static const emu_element ELEMENTS[] = {[ncclInt8] = {1, EMU_INT8},
                                       [ncclUint8] = {1, EMU_UINT8},
                                       [ncclInt32] = {4, EMU_INT32},
                                       [ncclUint32] = {4, EMU_UINT32},
                                       [ncclInt64] = {8, EMU_INT64},
                                       [ncclUint64] = {8, EMU_UINT64},
                                       [ncclFloat16] = {2, EMU_FLOAT16},
                                       [ncclFloat32] = {4, EMU_FLOAT32},
                                       [ncclFloat64] = {8, EMU_FLOAT64},
                                       [ncclBfloat16] = {2, EMU_BFLOAT16},
                                       [NCCL_FLOAT8_E4M3] = {1, EMU_FLOAT8_E4M3},
                                       [NCCL_FLOAT8_E5M2] = {1, EMU_FLOAT8_E5M2}};

static const emu_operator OPERATORS[] = {
    [ncclSum] = EMU_SUM, [ncclProd] = EMU_PRODUCT, [ncclMax] = EMU_MAX, [ncclMin] = EMU_MIN, [ncclAvg] = EMU_SUM};

typedef enum { BROADCAST, REDUCE, ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER } operation_t;

static const emu_pattern PATTERNS[] = {
    [BROADCAST] = {.from_root = true, .in_place = true},
    [REDUCE] = {.reduces = true, .to_root = true, .only_root_has_out = true, .in_place = true},
    [ALL_REDUCE] = {.reduces = true, .in_place = true},
    [ALL_GATHER] = {.divides_out = true, .in_place = true},
    [REDUCE_SCATTER] = {.reduces = true, .divides_in = true, .in_place = true}};

static int read_type(int type, emu_element *element) {
    int64_t version;
    TRY(nccl_version(&version));
    if ((unsigned)type >= (version >= FLOAT8_VERSION ? EMU_LENGTH(ELEMENTS) : NCCL_FLOAT8_E4M3))
        return emu_refuse(ncclInvalidArgument, "there is no data type %d", type);
    *element = ELEMENTS[type];
    return 0;
}

static int check_rank(const communicator *comm, int rank) {
    if ((uint32_t)rank < comm->group->size) return 0;
    return emu_refuse(ncclInvalidArgument, "there is no rank %d among %u ranks", rank, comm->group->size);
}

static int begin(ncclComm_t handle, communicator **comm) {
    return nccl_find_ready(handle, comm) ?: nccl_group_add(*comm, NCCL_WORK);
}

static ncclResult_t leave(int result, int64_t hasty_since) {
    bool hides = result == ncclInProgress && nccl_release() >= hasty_since && nccl_release() < TRUTHFUL_VERSION;
    return nccl_leave(hides ? ncclSuccess : result);
}

#define RUN_WORK(handle, hasty_since, body) leave(NCCL_IN_GROUP(handle, body), hasty_since)

/* Reductions */

static int create_op(ncclRedOp_t *op, const void *factor, int type, int residence, ncclComm_t handle) {
    static int last_op = 1 << 20;
    communicator *comm;
    emu_element element = {0};
    TRY(nccl_find_ready(handle, &comm));
    TRY(nccl_not_null(op && factor ? op : NULL, "the factor or the result pointer"));
    TRY(read_type(type, &element));
    if (residence != ncclScalarHostImmediate)
        return emu_refuse(ncclInvalidArgument, "only ncclScalarHostImmediate is emulated");
    TRY(nccl_result(emu_check_range(NULL, factor, element.bytes)));
    uint64_t bits;
    memcpy(&bits, factor, element.bytes);
    nccl_premultiplier *added = emu_new(sizeof *added);
    *added = (nccl_premultiplier){++last_op, type, emu_load(element.type, &bits, 0), comm->premultipliers};
    comm->premultipliers = added;
    *op = (ncclRedOp_t)added->op;
    emu_note("dataType=%d op=%d", type, added->op);
    return 0;
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *factor, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
    emu_enter(__func__);
    return NCCL_RUN(comm, create_op(op, factor, type, residence, comm));
}

static int find_op(communicator *comm, int op, nccl_premultiplier ***link) {
    for (*link = &comm->premultipliers; **link; *link = &(**link)->next)
        if ((**link)->op == op) return 0;
    return emu_refuse(ncclInvalidArgument, "%d is not a reduction that this communicator has made", op);
}

static int destroy_op(int op, ncclComm_t handle) {
    communicator *comm;
    nccl_premultiplier **link;
    emu_note("op=%d", op);
    TRY(nccl_find(handle, &comm));
    TRY(find_op(comm, op, &link));
    nccl_premultiplier *gone = *link;
    *link = gone->next;
    free(gone);
    return 0;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
    emu_enter(__func__);
    return NCCL_RUN(comm, destroy_op(op, comm));
}

static int read_reduction(communicator *comm, int op, int type, emu_reduction *reduction) {
    *reduction = (emu_reduction){EMU_SUM, .skips_nan = true};
    if ((unsigned)op >= EMU_LENGTH(OPERATORS)) {
        nccl_premultiplier **link;
        TRY(find_op(comm, op, &link));
        if ((*link)->type != type)
            return emu_refuse(ncclInvalidArgument, "the reduction was made for data type %d", (*link)->type);
        reduction->scales = true;
        reduction->factor = (*link)->factor;
        return 0;
    }
    reduction->op = OPERATORS[op];
    if (op != ncclAvg) return 0;
    reduction->scales = emu_is_float(ELEMENTS[type].type);
    if (reduction->scales) reduction->factor = emu_round(ELEMENTS[type].type, emu_real(1.0 / comm->group->size));
    else reduction->divisor = comm->group->size;
    return 0;
}

/* Collectives */

typedef struct {
    operation_t operation;
    const void *in, *out;
    size_t count;
    int type, op, root;
} request_t;

static int add_collective(request_t request, ncclComm_t handle, CUstream stream) {
    emu_collective collective = {.pattern = PATTERNS[request.operation],
                                 .link = request.operation,
                                 .root = (uint32_t)request.root,
                                 .in = {request.in, .count = request.count},
                                 .out = {request.out, .count = request.count},
                                 .timeout = EMU_NEVER};
    strcpy(collective.terms, emu_function());
    emu_collective_add_term(&collective, "count", request.count);
    emu_collective_add_term(&collective, "dataType", (unsigned)request.type);
    /* Each rank has its own number for a PreMulSum, and may have its own factor. */
    if (collective.pattern.reduces)
        emu_collective_add_term(&collective, "op", (unsigned)request.op > ncclAvg ? ncclAvg + 1 : request.op);
    if (collective.pattern.from_root || collective.pattern.to_root)
        emu_collective_add_term(&collective, "root", collective.root);

    communicator *comm;
    TRY(begin(handle, &comm));
    TRY(check_rank(comm, request.root));
    TRY(read_type(request.type, &collective.element));
    if (collective.pattern.reduces) TRY(read_reduction(comm, request.op, request.type, &collective.reduction));
    if (request.count == 0) return 0;
    if (collective.pattern.reduces && ((uintptr_t)request.in | (uintptr_t)request.out) % collective.element.bytes)
        return emu_refuse(ncclInvalidArgument, "the buffers of a reduction must be aligned to its element size");
    TRY(nccl_plan_add_stream(comm, stream));
    emu_task *task;
    if (emu_collective_prepare(comm->group, comm->context->device, &collective, &task)) return ncclInvalidArgument;
    task->next = comm->plan.tasks;
    comm->plan.tasks = task;
    return 0;
}

static ncclResult_t call(const char *function, request_t request, ncclComm_t comm, CUstream stream) {
    emu_enter(function);
    return RUN_WORK(comm, HASTY_COLLECTIVES_VERSION, add_collective(request, comm, stream));
}

ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           CUstream stream) {
    return call(__func__, (request_t){BROADCAST, in, out, count, type, .root = root}, comm, stream);
}

ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op, int root,
                        ncclComm_t comm, CUstream stream) {
    return call(__func__, (request_t){REDUCE, in, out, count, type, op, root}, comm, stream);
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, CUstream stream) {
    return call(__func__, (request_t){ALL_REDUCE, in, out, count, type, .op = op}, comm, stream);
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type, ncclComm_t comm,
                           CUstream stream) {
    return call(__func__, (request_t){ALL_GATHER, in, out, count, .type = type}, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                               ncclComm_t comm, CUstream stream) {
    return call(__func__, (request_t){REDUCE_SCATTER, in, out, count, type, .op = op}, comm, stream);
}

/* Sends and receives */

static int add_message(bool sends, const void *buffer, size_t count, int type, int peer, ncclComm_t handle,
                       CUstream stream) {
    communicator *comm;
    emu_element element = {0};
    emu_span span = {0};
    size_t bytes;
    emu_note("count=%zu dataType=%d peer=%d", count, type, peer);
    TRY(begin(handle, &comm));
    TRY(check_rank(comm, peer));
    TRY(read_type(type, &element));
    if (__builtin_mul_overflow(count, element.bytes, &bytes))
        return emu_refuse(ncclInvalidArgument, "the count %zu overflows the address space", count);
    emu_note("bytes=%zu", bytes);
    TRY(nccl_plan_add_stream(comm, stream));
    if (bytes) TRY(nccl_result(emu_span_open(&span, comm->context->device, buffer, bytes, !sends)));
    nccl_message *added = emu_new(sizeof *added);
    emu_message message = {sends, (uint32_t)peer, type, .count = count};
    *added = (nccl_message){message, span, emu_injected_fate(), emu_function(), comm->plan.messages};
    comm->plan.messages = added;
    return 0;
}

ncclResult_t ncclSend(const void *buffer, size_t count, ncclDataType_t type, int to, ncclComm_t comm, CUstream stream) {
    emu_enter(__func__);
    return RUN_WORK(comm, HASTY_MESSAGES_VERSION, add_message(true, buffer, count, type, to, comm, stream));
}

ncclResult_t ncclRecv(void *buffer, size_t count, ncclDataType_t type, int from, ncclComm_t comm, CUstream stream) {
    emu_enter(__func__);
    return RUN_WORK(comm, HASTY_MESSAGES_VERSION, add_message(false, buffer, count, type, from, comm, stream));
}
