/* The arithmetic of reductions. Sixteen-bit floats are written as their bits. */
#include <math.h>

#include "support.h"

#define SUM HCCL_REDUCE_SUM
#define PROD HCCL_REDUCE_PROD
#define MAX HCCL_REDUCE_MAX
#define MIN HCCL_REDUCE_MIN

static char *reduced(char *buffer, uint64_t count, HcclDataType type, HcclReduceOp op, HcclComm comm) {
    OK(HcclAllReduce(buffer, buffer, count, type, op, comm, stream));
    return buffer;
}

/* Rank 0 brings a, and rank 1 brings b. */
#define GIVES(name, type, op, a, b, expected) \
    ENDS_AS(reduced(UPLOAD(type, rank ? b : a), 1, HCCL_DATA_TYPE_##name, op, comm), type, expected)

TEST(narrow_integers_saturate_and_wide_ones_wrap, .ranks = 2) {
    HcclComm comm = join(2, rank);
    GIVES(INT8, int8_t, SUM, 100, -3, 97);
    GIVES(INT8, int8_t, SUM, 100, 100, 127);
    GIVES(INT8, int8_t, PROD, -20, 20, -128);
    GIVES(INT8, int8_t, MIN, 1, -1, -1);
    GIVES(INT16, int16_t, SUM, -30000, -30000, -32768);
    GIVES(INT16, int16_t, MAX, 300, -400, 300);
    GIVES(INT32, int32_t, SUM, INT32_MAX, 1, INT32_MIN);
    GIVES(INT32, int32_t, PROD, -7, 100000, -700000);
    GIVES(INT64, int64_t, SUM, INT64_MAX - 2, 1, INT64_MAX - 1);
    GIVES(INT64, int64_t, PROD, INT64_MAX, 2, -2);
    GIVES(INT64, int64_t, MAX, INT64_MAX - 1, INT64_MAX - 2, INT64_MAX - 1);
}

TEST(floats_round_to_even_and_a_nan_wins_min_and_max, .ranks = 2) {
    HcclComm comm = join(2, rank);
    GIVES(FP32, float, PROD, 1.5f, -4.0f, -6.0f);
    GIVES(FP32, float, MIN, -0.5f, 2.0f, -0.5f);
    GIVES(FP32, float, MAX, NAN, INFINITY, NAN);
    GIVES(FP32, float, MIN, 1.0f, NAN, NAN);
    GIVES(FP16, uint16_t, SUM, 0x6800, 0x3C00, 0x6800);  /* 2048 + 1 */
    GIVES(FP16, uint16_t, SUM, 0x6801, 0x3C00, 0x6802);  /* 2050 + 1 */
    GIVES(FP16, uint16_t, SUM, 0x7BFF, 0x4C00, 0x7C00);  /* 65504 + 16 */
    GIVES(FP16, uint16_t, PROD, 0x8003, 0x3800, 0x8002); /* half of a subnormal */
    GIVES(FP16, uint16_t, MAX, 0x7E00, 0x3C00, 0x7E00);
    GIVES(BFP16, uint16_t, SUM, 0x4381, 0x3F80, 0x4382); /* 258 + 1 */
    GIVES(BFP16, uint16_t, MIN, 0xFF80, 0x3F80, 0xFF80);
    GIVES(BFP16, uint16_t, MIN, 0x3F80, 0x7FC0, 0x7FC0);
}

/* Counts the different results of 2048 + 1 + 1 in float16, which is 2050 only if the ones are added first. */
static int outcomes(int rank) {
    HcclComm comm = join(3, rank);
    char *all = device_memory(6);
    bool seen[2] = {false, false};
    for (int i = 0; i < 64; i++) {
        char *sum = reduced(UPLOAD(uint16_t, rank ? 0x3C00 : 0x6800), 1, HCCL_DATA_TYPE_FP16, SUM, comm);
        OK(HcclAllGather(sum, all, 1, HCCL_DATA_TYPE_FP16, comm, stream));
        OK(aclrtSynchronizeStream(stream));
        uint16_t bits[3];
        download(bits, all, sizeof bits);
        CHECK(bits[0] == 0x6800 || bits[0] == 0x6801);
        CHECK(bits[1] == bits[0] && bits[2] == bits[0]);
        seen[bits[0] & 1] = true;
    }
    return seen[0] + seen[1];
}

TEST(each_step_rounds_in_an_order_that_varies_but_all_ranks_agree, .ranks = 3) { EQUAL(2, outcomes(rank)); }

TEST(determinism_fixes_the_order, .ranks = 3, .env = "HCCL_DETERMINISTIC=true") { EQUAL(1, outcomes(rank)); }

static void check_support(HcclResult result, bool supported) {
    EQUAL(supported ? HCCL_SUCCESS : HCCL_E_NOT_SUPPORT, result);
    if (!supported) VIOLATION("");
}

TEST(reductions_take_only_the_types_and_operators_of_an_a2) {
    /* By type, the letters of sum, product, max and min; capitals also work with uneven parts. */
    const char *const table[] = {"SpXN", "SXN", "SpXN", "SpXN", "SpXN", "spxn", "", "", "", "", "", "SXN"};
    HcclComm comm = join(1, 0);
    char *in = device_memory(16), *out = device_memory(16);
    const uint64_t one = 1, zero = 0;
    for (HcclDataType type = 0; type < 12; type++)
        for (HcclReduceOp op = 0; op < 5; op++) {
            bool uneven = strchr(table[type], "SPXN?"[op]), even = uneven || strchr(table[type], "spxn?"[op]);
            check_support(HcclAllReduce(in, out, 1, type, op, comm, stream), even);
            check_support(HcclReduce(in, out, 1, type, op, 0, comm, stream), even);
            check_support(HcclReduceScatter(in, out, 1, type, op, comm, stream), even);
            check_support(HcclReduceScatterV(in, &one, &zero, out, 1, type, op, comm, stream), uneven);
        }
    REFUSED(HCCL_E_PARA, HcclAllReduce(in + 2, out, 1, HCCL_DATA_TYPE_FP32, SUM, comm, stream), "aligned");
    REFUSED(HCCL_E_PARA, HcclAllReduce(in, out + 4, 1, HCCL_DATA_TYPE_INT64, SUM, comm, stream), "aligned");
    OK(HcclAllGather(in + 1, out + 1, 1, HCCL_DATA_TYPE_FP64, comm, stream));
    OK(aclrtSynchronizeStream(stream));
}
