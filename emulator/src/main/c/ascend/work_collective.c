/* What HCCL asks of the arguments of a collective. */
#include <string.h>

#include "work.h"

typedef struct {
    emu_pattern pattern;
    bool uneven; /* the counts of a divided side come in an array */
} kind_t;

static const kind_t KINDS[] = {
    [ASCEND_BARRIER] = {.uneven = false},
    [ASCEND_BROADCAST] = {.pattern = {.from_root = true}},
    [ASCEND_SCATTER] = {.pattern = {.from_root = true, .divides_in = true}},
    [ASCEND_REDUCE] = {.pattern = {.reduces = true, .to_root = true, .in_place = true}},
    [ASCEND_ALL_REDUCE] = {.pattern = {.reduces = true, .in_place = true}},
    [ASCEND_ALL_GATHER] = {.pattern = {.divides_out = true, .in_place = true}},
    [ASCEND_ALL_GATHER_V] = {.pattern = {.divides_out = true}, .uneven = true},
    [ASCEND_REDUCE_SCATTER] = {.pattern = {.reduces = true, .divides_in = true, .in_place = true}},
    [ASCEND_REDUCE_SCATTER_V] = {.pattern = {.reduces = true, .divides_in = true}, .uneven = true},
    [ASCEND_ALL_TO_ALL] = {.pattern = {.divides_in = true, .divides_out = true}},
    [ASCEND_ALL_TO_ALL_V] = {.pattern = {.divides_in = true, .divides_out = true}, .uneven = true},
    [ASCEND_ALL_TO_ALL_VC] = {.pattern = {.divides_in = true, .divides_out = true}, .uneven = true}};

static const emu_operator OPERATORS[] = {[HCCL_REDUCE_SUM] = EMU_SUM,
                                         [HCCL_REDUCE_PROD] = EMU_PRODUCT,
                                         [HCCL_REDUCE_MAX] = EMU_MAX,
                                         [HCCL_REDUCE_MIN] = EMU_MIN};

static void state_terms(emu_collective *collective, const ascend_request *request) {
    strcpy(collective->terms, emu_function());
    if (request->operation == ASCEND_BARRIER) return;
    if (!KINDS[request->operation].uneven) emu_collective_add_term(collective, "count", request->in.count);
    emu_collective_add_term(collective, "dataType", request->type);
    if (collective->pattern.reduces) emu_collective_add_term(collective, "op", request->op);
    if (collective->pattern.from_root || collective->pattern.to_root)
        emu_collective_add_term(collective, "root", request->root);
}

static HcclResult borrow(emu_collective *collective, const uint64_t *array, size_t length) {
    if (!array) return emu_refuse(HCCL_E_PTR, "an array of counts or offsets is null");
    TRY(ascend_hccl_result(emu_check_range(NULL, array, length * sizeof *array)));
    emu_loan *loan = collective->loans;
    while (loan->address) loan++;
    *loan = (emu_loan){array, length * sizeof *array};
    return HCCL_SUCCESS;
}

/* This rank sends its row and receives its column, which is gathered into the given array. */
static HcclResult read_matrix(emu_collective *collective, const emu_group *group, const uint64_t *matrix,
                              uint64_t *column) {
    TRY(borrow(collective, matrix, group->size * group->size));
    emu_collective_add_term(collective, "matrix", emu_digest(0, matrix, collective->loans[0].bytes));
    for (uint32_t peer = 0; peer < group->size; peer++) column[peer] = matrix[peer * group->size + group->rank];
    collective->in.counts = matrix + group->rank * group->size;
    collective->out.counts = column;
    return HCCL_SUCCESS;
}

static HcclResult read_arrays(emu_collective *collective, const emu_group *group, const emu_side *side) {
    TRY(borrow(collective, side->counts, group->size));
    return borrow(collective, side->offsets, group->size);
}

static HcclResult check_counts(const emu_group *group, const emu_side *side) {
    for (uint32_t peer = 0; side->counts && peer < group->size; peer++) TRY(ascend_check_count(side->counts[peer]));
    return ascend_check_count(side->count);
}

static HcclResult read_reduction(emu_collective *collective, const ascend_request *request, bool deterministic) {
    emu_type type = collective->element.type;
    bool uneven = KINDS[request->operation].uneven;
    if (type == EMU_OPAQUE || (uneven && type == EMU_INT64))
        return emu_refuse(HCCL_E_NOT_SUPPORT, "data type %d cannot be reduced", request->type);
    if ((unsigned)request->op >= EMU_LENGTH(OPERATORS))
        return emu_refuse(HCCL_E_NOT_SUPPORT, "reduction %d is not supported", request->op);
    if (request->op == HCCL_REDUCE_PROD && (uneven || type == EMU_INT16 || type == EMU_BFLOAT16))
        return emu_refuse(HCCL_E_NOT_SUPPORT, "there is no product of data type %d", request->type);
    TRY(ascend_chip_check_reduction(request->type, request->op));
    if (((uintptr_t)request->in.address | (uintptr_t)request->out.address) % collective->element.bytes != 0)
        return emu_refuse(HCCL_E_PARA, "the buffers of a reduction must be aligned to its element size");
    /* The vendor's hccl_test expects int8 to saturate. Nothing says what int16 does. */
    collective->reduction = (emu_reduction){OPERATORS[request->op], .saturates = true, .deterministic = deterministic};
    return HCCL_SUCCESS;
}

static HcclResult check_sides(const ascend_request *request) {
    kind_t kind = KINDS[request->operation];
    bool all_to_all = kind.pattern.divides_in && kind.pattern.divides_out;
    if (all_to_all && (request->type != request->out_type || request->in.count != request->out.count))
        return emu_refuse(HCCL_E_PARA, "the send and receive sides differ in count or type");
    if ((all_to_all || kind.uneven) && request->in.address && request->in.address == request->out.address)
        return emu_refuse(HCCL_E_PARA, "it cannot work in place");
    return HCCL_SUCCESS;
}

/* HCCL picks an algorithm by size, at thresholds that are no powers of two. Each algorithm has links of its own. */
static unsigned algorithm_for(const ascend_request *request, size_t element_bytes) {
    uint64_t bytes = KINDS[request->operation].uneven ? 0 : request->in.count * element_bytes;
    return (unsigned)((bytes > 190 * 1024) + (bytes > 3 * EMU_MIB) + (bytes > 24 * EMU_MIB));
}

static HcclResult enqueue(ascend_communicator *communicator, const emu_collective *collective, aclrtStream stream) {
    emu_task *task;
    emu_device *device = communicator->context->device;
    TRY(ascend_hccl_result(emu_collective_prepare(communicator->group, device, collective, &task)));
    HcclResult result = ascend_enqueue(communicator, task, stream);
    if (result) emu_task_discard(task);
    return result;
}

/* Except within one host of 910Bs, every HcclAlltoAllV first collects all ranks' counts, and waits for its stream. */
static HcclResult await_counts(ascend_communicator *communicator, aclrtStream stream) {
    if (ascend_chip == ASCEND_910B && communicator->group->hosts == 1) return HCCL_SUCCESS;
    emu_collective counts = {.link = ASCEND_ALL_TO_ALL_V + 3 * EMU_LENGTH(KINDS),
                             .element = {1, EMU_OPAQUE},
                             .terms = "HcclAlltoAllV",
                             .timeout = communicator->execution_timeout};
    TRY(enqueue(communicator, &counts, stream));
    return emu_mark_await(communicator->latest_work, EMU_NEVER) ? HCCL_E_RUNTIME : HCCL_SUCCESS;
}

static HcclResult start(emu_collective *collective, const ascend_request *request, HcclComm comm, aclrtStream stream) {
    ascend_communicator *communicator;
    TRY(ascend_communicator_of(comm, &communicator));
    emu_group *group = communicator->group;
    TRY(ascend_chip_check_call(group));
    uint64_t column[EMU_MAX_RANKS];
    if (request->operation == ASCEND_ALL_TO_ALL_VC) {
        TRY(read_matrix(collective, group, request->matrix, column));
    } else if (KINDS[request->operation].uneven) {
        if (collective->pattern.divides_in) TRY(read_arrays(collective, group, &collective->in));
        if (collective->pattern.divides_out) TRY(read_arrays(collective, group, &collective->out));
    }
    TRY(check_counts(group, &collective->in));
    TRY(check_counts(group, &collective->out));
    TRY(check_sides(request));
    TRY(ascend_check_rank(group, request->root));
    TRY(ascend_element(request->type, &collective->element));
    if (collective->pattern.reduces) TRY(read_reduction(collective, request, communicator->deterministic));
    collective->timeout = request->operation == ASCEND_BARRIER ? EMU_NEVER : communicator->execution_timeout;

    collective->link += algorithm_for(request, collective->element.bytes) * EMU_LENGTH(KINDS);
    if (request->operation == ASCEND_ALL_TO_ALL_V) TRY(await_counts(communicator, stream));
    return enqueue(communicator, collective, stream);
}

/* An empty call succeeds before any check, and meets no peer. The old HcclScatter lacks that shortcut. */
static bool returns_at_once(const ascend_request *request) {
    if (request->operation == ASCEND_BARRIER || KINDS[request->operation].uneven) return false;
    return request->in.count == 0 && request->out.count == 0 && (CANN_9 || request->operation != ASCEND_SCATTER);
}

HcclResult ascend_collective(ascend_request request, HcclComm comm, aclrtStream stream) {
    emu_collective collective = {.pattern = KINDS[request.operation].pattern,
                                 .link = request.operation,
                                 .root = request.root,
                                 .in = request.in,
                                 .out = request.out};
    state_terms(&collective, &request);
    if (returns_at_once(&request)) return HCCL_SUCCESS;
    ascend_context *context;
    emu_note("stream=%p", stream);
    TRY(ascend_hccl_begin(&context));
    return ascend_hccl_end(context, start(&collective, &request, comm, stream));
}
