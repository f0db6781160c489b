/* The collectives. */
#include "work.h"

static HcclResult call(const char *function, ascend_request request, HcclComm comm, aclrtStream stream) {
    emu_enter(function);
    return ASCEND_RUN(ascend_collective(request, comm, stream));
}

static emu_side even(const void *address, uint64_t count) { return (emu_side){.address = address, .count = count}; }

static emu_side uneven(const void *address, const void *counts, const void *offsets) {
    return (emu_side){.address = address, .counts = counts, .offsets = offsets};
}

HcclResult HcclBroadcast(void *buffer, uint64_t count, HcclDataType type, uint32_t root, HcclComm comm,
                         aclrtStream stream) {
    ascend_request request = {ASCEND_BROADCAST, even(buffer, count), even(buffer, count), type, .root = root};
    return call(__func__, request, comm, stream);
}

HcclResult HcclScatter(void *in, void *out, uint64_t count, HcclDataType type, uint32_t root, HcclComm comm,
                       aclrtStream stream) {
    ascend_request request = {ASCEND_SCATTER, even(in, count), even(out, count), type, .root = root};
    return call(__func__, request, comm, stream);
}

HcclResult HcclReduce(void *in, void *out, uint64_t count, HcclDataType type, HcclReduceOp op, uint32_t root,
                      HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_REDUCE, even(in, count), even(out, count), type, .op = op, .root = root};
    return call(__func__, request, comm, stream);
}

HcclResult HcclAllReduce(void *in, void *out, uint64_t count, HcclDataType type, HcclReduceOp op, HcclComm comm,
                         aclrtStream stream) {
    ascend_request request = {ASCEND_ALL_REDUCE, even(in, count), even(out, count), type, .op = op};
    return call(__func__, request, comm, stream);
}

HcclResult HcclAllGather(void *in, void *out, uint64_t count, HcclDataType type, HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_ALL_GATHER, even(in, count), even(out, count), .type = type};
    return call(__func__, request, comm, stream);
}

HcclResult HcclAllGatherV(void *in, uint64_t count, void *out, const void *counts, const void *offsets,
                          HcclDataType type, HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_ALL_GATHER_V, even(in, count), uneven(out, counts, offsets), .type = type};
    return call(__func__, request, comm, stream);
}

HcclResult HcclReduceScatter(void *in, void *out, uint64_t count, HcclDataType type, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream) {
    ascend_request request = {ASCEND_REDUCE_SCATTER, even(in, count), even(out, count), type, .op = op};
    return call(__func__, request, comm, stream);
}

HcclResult HcclReduceScatterV(void *in, const void *counts, const void *offsets, void *out, uint64_t count,
                              HcclDataType type, HcclReduceOp op, HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_REDUCE_SCATTER_V, uneven(in, counts, offsets), even(out, count), type, .op = op};
    return call(__func__, request, comm, stream);
}

HcclResult HcclAlltoAll(const void *in, uint64_t inCount, HcclDataType inType, const void *out, uint64_t outCount,
                        HcclDataType outType, HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_ALL_TO_ALL, even(in, inCount), even(out, outCount), inType, .out_type = outType};
    return call(__func__, request, comm, stream);
}

HcclResult HcclAlltoAllV(const void *in, const void *inCounts, const void *inOffsets, HcclDataType inType,
                         const void *out, const void *outCounts, const void *outOffsets, HcclDataType outType,
                         HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_ALL_TO_ALL_V, uneven(in, inCounts, inOffsets), uneven(out, outCounts, outOffsets),
                              inType, .out_type = outType};
    return call(__func__, request, comm, stream);
}

#if CANN_9
HcclResult HcclAlltoAllVC(const void *in, const void *matrix, HcclDataType inType, const void *out,
                          HcclDataType outType, HcclComm comm, aclrtStream stream) {
    ascend_request request = {ASCEND_ALL_TO_ALL_VC, {.address = in}, {.address = out}, inType, outType,
                              .matrix = matrix};
    return call(__func__, request, comm, stream);
}
#endif
