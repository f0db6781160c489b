/* Collectives, and their arithmetic. */
#include <math.h>

#include "support.h"

/* Reduces one value of each rank, given in the order of the ranks. */
#define REDUCES(type, code, op, expected, ...)                           \
    do {                                                                 \
        char *value = UPLOAD(type, ARRAY(type, __VA_ARGS__)[rank]);      \
        OK(ncclAllReduce(value, value, 1, (int)code, op, comm, stream)); \
        ENDS_AS(value, type, expected);                                  \
    } while (0)

TEST(each_collective_moves_its_parts_also_in_place, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    char *own = UPLOAD(int, rank + 1, 10 * (rank + 1)), *result = UPLOAD(int, 0, 0);
    OK(ncclBroadcast(rank == 1 ? own : NULL, result, 2, ncclInt32, 1, comm, stream));
    ENDS_AS(result, int, 2, 20);
    OK(ncclReduce(own, rank == 0 ? result : NULL, 2, ncclInt32, ncclProd, 0, comm, stream));
    ENDS_AS(result, int, 2, rank == 0 ? 200 : 20);
    OK(ncclReduceScatter(own, own + 4 * rank, 1, ncclInt32, ncclSum, comm, stream));
    OK(ncclAllGather(own + 4 * rank, own, 1, ncclInt32, comm, stream));
    ENDS_AS(own, int, 3, 30);
    barrier();
    if (rank == 1) return;
    REFUSED(4, ncclAllGather(own + 4, own, 1, ncclInt32, comm, stream), "overlap");
    REFUSED(4, sum_ints(own + 1, 1, comm), "aligned");
    REFUSED(4, ncclBroadcast(own, own, 1, ncclInt32, 2, comm, stream), "no rank 2");
    OK(sum_ints(NULL, 0, comm));
}

TEST(ranks_that_differ_in_a_collective_are_all_told, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    REFUSED(5, sum_ints(device_memory(8), (size_t)rank + 1, comm), "count=2");
    EQUAL(5, state_of(comm));
}

TEST(integers_wrap_and_an_average_divides_the_wrapped_sum, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    REDUCES(int8_t, ncclInt8, ncclSum, -56, 100, 100);
    REDUCES(int8_t, ncclInt8, ncclAvg, -28, 100, 100);
    REDUCES(int32_t, ncclInt32, ncclAvg, -3, -3, -4);
    REDUCES(uint32_t, ncclUint32, ncclMax, UINT32_MAX, 1, UINT32_MAX);
    REDUCES(uint64_t, ncclUint64, ncclMin, 1, 1, UINT64_MAX);
    REDUCES(uint64_t, ncclUint64, ncclAvg, INT64_MAX, 1, UINT64_MAX - 1);
}

TEST(floats_lose_a_nan_and_float8_saturates, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    REDUCES(float, ncclFloat32, ncclMax, -1, NAN, -1);
    REDUCES(double, ncclFloat64, ncclMin, 1e300, 1e300, NAN);
    REDUCES(double, ncclFloat64, ncclSum, 0.1 + 0.2, 0.1, 0.2);
    REDUCES(uint8_t, NCCL_FLOAT8_E4M3, ncclSum, 0x44, 0x38, 0x40); /* 1 + 2 */
    REDUCES(uint8_t, NCCL_FLOAT8_E4M3, ncclSum, 0x08, 0x03, 0x05); /* two subnormals */
    REDUCES(uint8_t, NCCL_FLOAT8_E4M3, ncclSum, 0xFE, 0xFE, 0xFE); /* -448 */
    REDUCES(uint8_t, NCCL_FLOAT8_E5M2, ncclSum, 0x40, 0x3C, 0x3D); /* 1 + 1.25, to even */
    REDUCES(uint8_t, NCCL_FLOAT8_E5M2, ncclProd, 0x7B, 0x7B, 0x40);
}

/* A sum would overflow. And the smallest float16 is lost when it is halved, though the true mean is itself. */
TEST(a_floating_point_average_scales_each_input_first, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    REDUCES(uint16_t, ncclFloat16, ncclAvg, 0x7BFF, 0x7BFF, 0x7BFF);
    REDUCES(uint16_t, ncclFloat16, ncclAvg, 0, 1, 1);
}

TEST(a_premultiplied_sum_takes_the_factor_of_each_rank_at_creation, .ranks = 2) {
    enum { COUNT = 70001 }; /* several rounds, in which each rank folds a share */
    ncclComm_t comm = join(2, rank), other = join(2, rank);
    float factor = rank ? 3 : 0.5, *values = malloc(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++) values[i] = (float)i;
    char *in = upload(values, COUNT * sizeof *values), *out = device_memory(COUNT * sizeof *values);
    ncclRedOp_t op;
    OK(ncclRedOpCreatePreMulSum(&op, &factor, ncclFloat32, ncclScalarHostImmediate, comm));
    factor = 0;
    if (rank == 0) {
        REFUSED(4, ncclAllReduce(in, out, 1, ncclInt32, op, comm, stream), "made for data type 7");
        REFUSED(4, ncclAllReduce(in, out, 1, ncclFloat32, op, other, stream), "not a reduction");
    }
    OK(ncclGroupStart());
    OK(ncclAllReduce(in, out, COUNT, ncclFloat32, op, comm, stream));
    OK(ncclRedOpDestroy(op, comm));
    OK(ncclGroupEnd());
    await_stream();
    CHECK(holds(in, values, COUNT * sizeof *values));
    for (int i = 0; i < COUNT; i++) values[i] *= 3.5f;
    CHECK(holds(out, values, COUNT * sizeof *values));
    free(values);
    if (rank == 0) REFUSED(4, ncclRedOpDestroy(op, comm), "not a reduction");
}
