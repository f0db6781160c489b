/* What differs between chips. Every profile of CANN 9 runs these. */
#include "support.h"

#define F32 HCCL_DATA_TYPE_FP32

static bool is_310p(void) { return strcmp(aclrtGetSocName(), "Ascend310P3") == 0; }

static bool is_910a(void) { return strcmp(aclrtGetSocName(), "Ascend910ProB") == 0; }

static HcclResult try_join(int size, int rank) {
    HcclRootInfo info = share_root_info(rank);
    return HcclCommInitRootInfo((uint32_t)size, &info, (uint32_t)rank, &(HcclComm){0});
}

static void refused_if(bool lacking, HcclResult result, const char *text) {
    if (lacking) REFUSED(HCCL_E_NOT_SUPPORT, result, text);
    else OK(result);
    await_stream();
}

static aclTensor *one(aclDataType type) {
    const int64_t size = 1;
    return aclCreateTensor(&size, 1, type, NULL, 0, ACL_FORMAT_ND, &size, 1, device_memory(64));
}

TEST(a_chip_has_only_its_own_operators) {
    uint64_t bytes;
    aclOpExecutor *executor;
    aclnnStatus status = aclnnCastGetWorkspaceSize(one(ACL_FLOAT), ACL_BF16, one(ACL_BF16), &bytes, &executor);
    if (is_310p() || is_910a()) REFUSED(161002, status, "lack bfloat16");
    else OK(status);
    aclTensor *to = one(ACL_INT32), *from = one(ACL_INT32);
    status = aclnnInplaceIndexCopyGetWorkspaceSize(to, 0, one(ACL_INT64), from, &bytes, &executor);
    if (is_310p()) REFUSED(161002, status, "lacks this operator");
    else OK(status);
}

TEST(a_chip_has_only_its_own_calls_and_types, .ranks = 2) {
    HcclComm comm = join(2, rank);
    char *in = device_memory(64), *out = device_memory(64);
    const uint64_t counts[] = {1, 1}, offsets[] = {0, 1};
    refused_if(is_310p(), rank == 0 ? send_bytes(in, 4, 1, comm) : receive_bytes(in, 4, 0, comm), "lacks this call");
    refused_if(is_310p(), HcclBroadcast(in, 1, F32, 0, comm, stream), "lacks this call");
    refused_if(is_910a(), HcclAllGatherV(in, 1, out, counts, offsets, F32, comm, stream), "lacks this call");
    refused_if(is_310p() || is_910a(), HcclAllGather(in, out, 1, HCCL_DATA_TYPE_BFP16, comm, stream), "bfloat16");
    refused_if(is_310p(), HcclAllReduce(in, out, 1, HCCL_DATA_TYPE_INT64, HCCL_REDUCE_MAX, comm, stream), "reduction");
}

TEST(five_ranks_are_no_910a_communicator_and_no_310p_all_to_all, .ranks = 5) {
    if (is_910a()) {
        REFUSED(HCCL_E_NOT_SUPPORT, try_join(5, rank), "1, 2, 4 or 8 ranks");
        return;
    }
    HcclComm comm = join(5, rank);
    char *in = device_memory(20), *out = device_memory(20);
    refused_if(is_310p(), HcclAlltoAll(in, 1, F32, out, 1, F32, comm, stream), "at most 4 ranks");
}

TEST(a_pair_of_910a_stays_in_one_mesh, .ranks = 2, .env = "ASCEND_RT_VISIBLE_DEVICES=3,4") {
    refused_if(is_910a(), try_join(2, rank), "NPUs 0-3 or 4-7");
}

TEST(a_310p_has_one_host, .ranks = 2, .env = "CCL4J_EMULATOR_DEVICES_PER_HOST=1 HCCL_IF_IP=127.0.0.1") {
    refused_if(is_310p(), try_join(2, rank), "on one host");
}

TEST(a_310p_makes_its_first_communicator_before_it_allocates) {
    device_memory(64);
    join(1, 0);
    if (is_310p()) VIOLATION("before it allocates");
}
