/* Many copies in one call. */
#include "support.h"

static CUresult copy_two(char *to, char *other_to, char *from, int order, CUstream on) {
    CUdeviceptr targets[] = {AT(to), AT(other_to)}, sources[] = {AT(from), AT(from + 2)};
    size_t bytes[] = {2, 2}, first = 0, failed;
    CUmemcpyAttributes attributes = {.srcAccessOrder = order};
    return cuMemcpyBatchAsync(targets, sources, bytes, 2, &attributes, &first, 1, &failed, on);
}

TEST(a_batch_runs_all_its_copies_in_the_streams_order) {
    char *to = upload("......", 6), *from = upload("abcd", 4);
    hold(stream);
    OK(copy_two(to + 4, to, from, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream));
    EQUAL(600, cuStreamQuery(stream));
    raise_flag();
    CHECK(ends_as(to, "cd..ab", 6));
}

TEST(a_batch_needs_an_access_order_a_stream_and_independent_copies) {
    char *to = device_memory(6), *from = device_memory(4);
    DENIED(1, copy_two(to, to + 2, from, 0, stream), "no access order");
    DENIED(1, copy_two(to, to + 2, from, 1, NULL), "legacy stream");
    DENIED(1, copy_two(to, to + 1, from, 1, stream), "another one touches");
    DENIED(1, copy_two(from + 2, to, from, 1, stream), "another one touches");
    DENIED(1, copy_two(to, to + 5, from, 1, stream), "overrun");
}
