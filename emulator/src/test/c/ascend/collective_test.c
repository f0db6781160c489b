/* Where the collectives put their data, and what they refuse. */
#include "support.h"

#define I32 HCCL_DATA_TYPE_INT32
#define U8 HCCL_DATA_TYPE_UINT8
#define SUM HCCL_REDUCE_SUM
#define COUNTS(...) ARRAY(uint64_t, __VA_ARGS__)

/* More than fits a round, and no multiple of the number of ranks. */
#define LARGE ((size_t)40001)

static void finish(void) { OK(aclrtSynchronizeStream(stream)); }

TEST(every_type_is_broadcast_from_any_root_and_nothing_more, .ranks = 3) {
    const size_t element_bytes[] = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2};
    HcclComm comm = join(3, rank);
    for (int type = 0; type < 12; type++) {
        size_t bytes = (type == 5 ? LARGE : 3) * element_bytes[type];
        char *buffer = patterned(bytes + 1, rank);
        OK(aclrtMemset(buffer + bytes, 1, rank, 1));
        OK(HcclBroadcast(buffer, bytes / element_bytes[type], (HcclDataType)type, (uint32_t)type % 3, comm, stream));
        ENDS_AS(buffer + bytes, char, (char)rank);
        CHECK(holds_pattern(buffer, bytes, type % 3));
    }
}

TEST(scatter_and_all_gather_undo_each_other_also_in_place, .ranks = 3) {
    HcclComm comm = join(3, rank);
    size_t part = 4 * LARGE;
    char *whole = rank == 1 ? patterned(3 * part, 7) : NULL, *own = device_memory(part);
    char *gathered = device_memory(3 * part), *shared = device_memory(3 * part), *inner = shared + (size_t)rank * part;
    OK(HcclScatter(whole, own, LARGE, I32, 1, comm, stream));
    OK(HcclAllGather(own, gathered, LARGE, I32, comm, stream));
    OK(HcclScatter(whole, inner, LARGE, I32, 1, comm, stream));
    OK(HcclAllGather(inner, shared, LARGE, I32, comm, stream));
    finish();
    CHECK(holds_pattern(gathered, 3 * part, 7));
    CHECK(holds_pattern(shared, 3 * part, 7));
}

/* Element i is factor * (first + i). */
static int32_t *multiples(size_t count, int factor, size_t first) {
    static _Thread_local int32_t values[3 * LARGE];
    for (size_t i = 0; i < count; i++) values[i] = factor * (int32_t)(first + i);
    return values;
}

TEST(large_reductions_work_in_place_and_leave_other_buffers_alone, .ranks = 3) {
    HcclComm comm = join(3, rank);
    size_t count = 3 * LARGE, bytes = 4 * count, own = (size_t)rank * LARGE;
    char *in[3], *out = patterned(bytes, 0);
    for (int i = 0; i < 3; i++) in[i] = upload(multiples(count, rank + 1, 0), bytes);
    OK(HcclReduce(in[0], out, count, I32, SUM, 2, comm, stream));
    OK(HcclAllReduce(in[1], in[1], count - 1, I32, SUM, comm, stream));
    OK(HcclReduceScatter(in[2], in[2] + 4 * own, LARGE, I32, SUM, comm, stream));
    ENDS_AS(in[1] + bytes - 4, int32_t, (rank + 1) * (int32_t)(count - 1));
    CHECK(holds(in[0], multiples(count, rank + 1, 0), bytes));
    CHECK(rank == 2 ? holds(out, multiples(count, 6, 0), bytes) : holds_pattern(out, bytes, 0));
    CHECK(holds(in[1], multiples(count - 1, 6, 0), bytes - 4));
    CHECK(holds(in[2] + 4 * own, multiples(LARGE, 6, own), 4 * LARGE));
}

TEST(a_group_of_one_copies_its_input) {
    HcclComm comm = join(1, 0);
    char *in = UPLOAD(int32_t, 1, 2, 3), *out = device_memory(12);
    OK(HcclAllReduce(in, out, 1, I32, HCCL_REDUCE_PROD, comm, stream));
    OK(HcclAlltoAll(in + 4, 1, I32, out + 4, 1, I32, comm, stream));
    OK(HcclScatter(in + 8, out + 8, 1, I32, 0, comm, stream));
    OK(HcclBroadcast(out, 3, I32, 0, comm, stream));
    ENDS_AS(out, int32_t, 1, 2, 3);
}

TEST(all_to_all_transposes, .ranks = 3) {
    HcclComm comm = join(3, rank);
    char *out = device_memory(12);
    OK(HcclAlltoAll(UPLOAD(int32_t, 10 * rank, 10 * rank + 1, 10 * rank + 2), 1, I32, out, 1, I32, comm, stream));
    ENDS_AS(out, int32_t, rank, 10 + rank, 20 + rank);
}

TEST(uneven_sends_may_overlap_or_be_empty_and_gaps_are_left, .ranks = 3) {
    const uint64_t sent[3][3] = {{3, 3, 0}, {1, 2, 0}, {0}}, from[3][3] = {{0, 1, 99}, {2, 2, 0}, {0}};
    const uint64_t received[3][3] = {{3, 1, 0}, {3, 2, 0}, {0}}, to[3] = {3, 0, 1};
    HcclComm comm = join(3, rank);
    char *in = rank == 2 ? NULL : upload(rank ? "wxyz" : "abcd", 4), *out = rank == 2 ? NULL : upload(".......", 7);
    OK(HcclAlltoAllV(in, sent[rank], from[rank], U8, out, received[rank], to, U8, comm, stream));
    finish();
    CHECK(rank == 2 || holds(out, rank ? "yz.bcd." : "y..abc.", 7));
}

TEST(one_large_pair_keeps_the_idle_ranks_in_step, .ranks = 3) {
    HcclComm comm = join(3, rank);
    uint64_t sent[3] = {0, 0, rank == 1 ? MIB + 1 : 0}, received[3] = {0, rank == 2 ? MIB + 1 : 0, 0}, zero[3] = {0};
    char *in = patterned(MIB + 1, rank), *out = device_memory(MIB + 1), *one = UPLOAD(int32_t, 1);
    OK(HcclAlltoAllV(in, sent, zero, U8, out, received, zero, U8, comm, stream));
    OK(HcclAllReduce(one, one, 1, I32, SUM, comm, stream));
    ENDS_AS(one, int32_t, 3);
    CHECK(rank != 2 || holds_pattern(out, MIB + 1, 1));
}

TEST(uneven_gathers_and_reductions_follow_their_offsets, .ranks = 3) {
    const uint64_t counts[] = {2, 0, 1}, offsets[] = {2, 0, 0};
    HcclComm comm = join(3, rank);
    char *own = rank == 1 ? NULL : device_memory(8), *all = UPLOAD(int32_t, -1, -1, -1, -1);
    char *in = UPLOAD(int32_t, rank, 0, 10 * rank, 100 * rank);
    OK(HcclReduceScatterV(in, counts, offsets, own, counts[rank], I32, SUM, comm, stream));
    OK(HcclAllGatherV(own, counts[rank], all, counts, offsets, I32, comm, stream));
    ENDS_AS(all, int32_t, 3, -1, 30, 300);
}

#if CANN_9
TEST(a_matrix_gives_rows_to_senders_and_must_be_the_same_everywhere, .ranks = 2) {
    uint64_t matrix[] = {1, 3, 2, 0};
    HcclComm comm = join(2, rank);
    char *in = upload(rank ? "wxyz" : "abcd", 4), *out = upload("....", 4);
    OK(HcclAlltoAllVC(in, matrix, U8, out, U8, comm, stream));
    finish();
    CHECK(holds(out, rank ? "bcd." : "awx.", 4));
    REFUSED(HCCL_E_PARA, HcclAlltoAllVC(in, matrix, U8, in, U8, comm, stream), "in place");
    matrix[0] += (uint64_t)rank;
    OK(HcclAlltoAllVC(in, matrix, U8, out, U8, comm, stream));
    REFUSED(507049, aclrtSynchronizeStream(stream), "matrix=");
}
#endif

TEST(eight_ranks_stay_in_step_through_collectives_and_sends, .ranks = 8, .processes_only = true) {
    HcclComm comm = join(8, rank);
    char *sums = upload(multiples(200, rank, 0), 800), *token = patterned(8, rank), *all = device_memory(32);
    for (size_t i = 0; i < 200; i++) {
        OK(HcclAllReduce(sums + 4 * i, sums + 4 * i, 1, I32, SUM, comm, stream));
        OK(rank % 2 ? receive_bytes(token, 8, rank - 1, comm) : send_bytes(token, 8, rank + 1, comm));
        OK(HcclAllGather(sums + 4 * i, all, 1, I32, comm, stream));
    }
    ENDS_AS(all + 28, int32_t, 28 * 199);
    CHECK(holds(sums, multiples(200, 28, 0), 800));
    CHECK(holds_pattern(token, 8, rank - rank % 2));
}

TEST(bad_collectives_are_refused_before_anything_blocks, .ranks = 2) {
    HcclComm comm = join(2, rank);
    if (rank == 1) return;
    char host[64], *in = device_memory(64), *out = device_memory(64);
    REFUSED(HCCL_E_PTR, HcclBarrier(NULL, stream), "not a live communicator");
    REFUSED(HCCL_E_PTR, HcclBarrier(comm, NULL), "stream is null");
    REFUSED(HCCL_E_PTR, HcclBroadcast(NULL, 1, I32, 0, comm, stream), "send buffer is null");
    REFUSED(HCCL_E_PTR, HcclScatter(NULL, out, 1, I32, 0, comm, stream), "send buffer is null");
    REFUSED(HCCL_E_PTR, HcclReduce(in, NULL, 1, I32, SUM, 1, comm, stream), "receive buffer is null");
    REFUSED(HCCL_E_PTR, HcclAllGather(host, out, 1, I32, comm, stream), "not device memory");
    REFUSED(HCCL_E_PTR, HcclAllGather(in, out, 9, I32, comm, stream), "overrun");
    REFUSED(HCCL_E_PARA, HcclBroadcast(in, 1, I32, 2, comm, stream), "no rank 2");
    REFUSED(HCCL_E_PARA, HcclAllReduce(in, out, 0x800000000, I32, SUM, comm, stream), "too large");
    REFUSED(HCCL_E_NOT_SUPPORT, HcclBroadcast(in, 1, 12, 0, comm, stream), "type 12");

    REFUSED(HCCL_E_PARA, HcclAllReduce(in, in + 4, 2, I32, SUM, comm, stream), "buffers overlap");
    REFUSED(HCCL_E_PARA, HcclAllGather(out + 4, out, 1, I32, comm, stream), "buffers overlap");
    REFUSED(HCCL_E_PARA, HcclReduceScatter(in, in + 4, 1, I32, SUM, comm, stream), "buffers overlap");
    REFUSED(HCCL_E_PARA, HcclScatter(in, in, 1, I32, 0, comm, stream), "buffers overlap");
    REFUSED(HCCL_E_PARA, HcclAlltoAll(in, 1, I32, in, 1, I32, comm, stream), "in place");
    REFUSED(HCCL_E_PARA, HcclAlltoAll(in, 1, I32, out, 0, I32, comm, stream), "differ");
    REFUSED(HCCL_E_PARA, HcclAlltoAll(in, 1, I32, out, 1, U8, comm, stream), "differ");
}

TEST(bad_uneven_collectives_are_refused_before_anything_blocks, .ranks = 2) {
    HcclComm comm = join(2, rank);
    if (rank == 1) return;
    char *in = device_memory(8), *out = device_memory(8);
    const uint64_t ones[] = {1, 1}, low[] = {0, 1}, high[] = {2, 3}, same[] = {1, 1};
    REFUSED(HCCL_E_PARA, HcclAlltoAllV(in, ones, low, U8, in, ones, high, U8, comm, stream), "in place");
    REFUSED(HCCL_E_PARA, HcclAllGatherV(in, 1, in, ones, high, U8, comm, stream), "in place");
    REFUSED(HCCL_E_PARA, HcclAllGatherV(in + 2, 1, in, ones, high, U8, comm, stream), "buffers overlap");
    REFUSED(HCCL_E_PARA, HcclReduceScatterV(in, ones, high, in, 1, 0, SUM, comm, stream), "in place");
    REFUSED(HCCL_E_PARA, HcclAlltoAllV(in, ones, low, U8, out, ones, same, U8, comm, stream), "ranks 0 and 1 overlap");
    REFUSED(HCCL_E_PTR, HcclAlltoAllV(in, ones, NULL, U8, out, ones, low, U8, comm, stream), "offsets is null");
    REFUSED(HCCL_E_PTR, HcclAlltoAllV(in, out, low, U8, out, ones, low, U8, comm, stream), "not host memory");
    REFUSED(HCCL_E_PTR, HcclAlltoAllV(NULL, low, low, U8, out, ones, low, U8, comm, stream), "buffer is null");
    const uint64_t next_allocation[] = {0, (uintptr_t)out - (uintptr_t)in};
    REFUSED(HCCL_E_PTR, HcclAllGatherV(out + 4, 1, in, ones, next_allocation, U8, comm, stream), "overrun");
    REFUSED(HCCL_E_PARA, HcclAllGatherV(in, 1, out, ones, COUNTS(0, UINT64_MAX), U8, comm, stream), "overflows");
    REFUSED(HCCL_E_PARA, HcclAllGatherV(in, 1, out, COUNTS(1, 0x800000000), low, U8, comm, stream), "too large");
}

TEST(counts_must_outlive_the_collective, .env = LATE) {
    HcclComm comm = join(1, 0);
    uint64_t count = 1, offset = 0;
    OK(HcclAlltoAllV(device_memory(2), &count, &offset, U8, device_memory(2), &count, &offset, U8, comm, stream));
    count = 2;
    REFUSED(507049, aclrtSynchronizeStream(stream), "changed or freed");
}
