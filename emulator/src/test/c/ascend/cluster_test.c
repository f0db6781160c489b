/* Several hosts, ports, and the other things that a small job on one host does not meet. */
#include "support.h"

#define I32 HCCL_DATA_TYPE_INT32
#define TWO_PER_HOST "CCL4J_EMULATOR_DEVICES_PER_HOST=2 "

TEST(between_hosts_every_uneven_all_to_all_waits_for_all_ranks, .ranks = 3,
     .env = TWO_PER_HOST "HCCL_IF_IP=127.0.0.1") {
    HcclComm comm = join(3, rank);
    const uint64_t counts[] = {1, 1, 1}, offsets[] = {0, 1, 2};
    char *in = UPLOAD(int32_t, rank, 10 + rank, 20 + rank), *out = device_memory(12);
    OK(HcclAlltoAllV(in, counts, offsets, I32, out, counts, offsets, I32, comm, stream));
    if (rank == 2) {
        pause_ms(50);
        raise_flag();
    }
    OK(HcclAlltoAllV(in, counts, offsets, I32, out, counts, offsets, I32, comm, stream));
    CHECK(flag_raised());
    ENDS_AS(out, int32_t, 10 * rank, 10 * rank + 1, 10 * rank + 2);
    REFUSED(HCCL_E_NOT_SUPPORT, HcclAllGatherV(in, 1, out, counts, offsets, I32, comm, stream), "has this call only");
}

TEST(hosts_find_each_other_only_on_a_named_interface, .ranks = 3, .env = TWO_PER_HOST) {
    HcclRootInfo info = share_root_info(rank);
    FAILS(HCCL_E_TIMEOUT, HcclCommInitRootInfo(3, &info, (uint32_t)rank, &(HcclComm){0}), "first interface");
}

TEST(a_root_needs_a_free_port, .env = "CCL4J_EMULATOR_BUSY_PORTS=60000-60031") {
    FAILS(HCCL_E_UNAVAIL, HcclGetRootInfo(&(HcclRootInfo){0}), CANN_9 ? "60000-60031" : "60000-60000");
    setenv("HCCL_HOST_SOCKET_PORT_RANGE", "auto", 1);
    join(1, 0);
}

TEST(a_size_that_needs_another_algorithm_blocks_the_host_again, .ranks = 2) {
    HcclComm comm = join(2, rank);
    char *buffer = device_memory(256 << 10);
    OK(HcclBroadcast(buffer, 140 << 8, I32, 0, comm, stream));
    if (rank == 1) {
        pause_ms(50);
        raise_flag();
    }
    OK(HcclBroadcast(buffer, 250 << 8, I32, 0, comm, stream));
    CHECK(flag_raised());
    await_stream();
}

TEST(two_communicators_on_the_vector_cores_must_take_turns,
     .env = "CCL4J_EMULATOR_FAULTS=HcclBarrier:stall-task HCCL_OP_EXPANSION_MODE=AIV") {
    HcclComm first = join(1, 0), second = join(1, 0);
    OK(HcclBarrier(first, stream));
    OK(HcclBarrier(second, new_stream()));
    VIOLATION("in the mode AIV");
}

TEST(only_a_new_release_takes_a_peer_twice_in_a_batch, .ranks = 2) {
    HcclComm comm = join(2, rank);
    HcclSendRecvType kind = rank == 0 ? HCCL_SEND : HCCL_RECV;
    HcclSendRecvItem items[] = {item(kind, device_memory(4), 4, 1 - rank), item(kind, device_memory(4), 4, 1 - rank)};
    OK(HcclBatchSendRecv(items, 2, comm, stream));
    if (!CANN_9) VIOLATION("twice in one direction");
    await_stream();
}

TEST(a_thread_queues_work_for_one_device_only) {
    OK(HcclBarrier(join(1, 0), stream));
    await_stream();
    start_rank(1);
    OK(HcclBarrier(join(1, 0), stream));
    VIOLATION("one of device 0");
    await_stream();
}

TEST(a_stream_in_capture_says_so_and_takes_no_work) {
    aclmdlRICaptureStatus status;
    aclmdlRI graph;
    OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    OK(aclmdlRICaptureGetInfo(stream, &status, &graph));
    EQUAL(ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, status);
    REFUSED(RT_NOT_SUPPORTED, aclrtRecordEvent(new_event(), stream), "in capture");
    OK(aclmdlRICaptureEnd(stream, &graph));
    OK(aclmdlRICaptureGetInfo(stream, &status, &graph));
    EQUAL(ACL_MODEL_RI_CAPTURE_STATUS_NONE, status);
}

#if CANN_9
static void *release_soon(void *ignored) {
    pause_ms(50);
    raise_flag();
    return ignored;
}

TEST(a_full_stream_blocks_whoever_adds_to_it, .env = "CCL4J_EMULATOR_DELAY_US=0") {
    aclrtEvent event = new_event();
    pthread_t other;
    OK(aclrtLaunchHostFunc(stream, await_flag, NULL));
    for (int task = 1; task < 2048; task++) OK(aclrtRecordEvent(event, stream));
    OK(pthread_create(&other, NULL, release_soon, NULL));
    OK(aclrtRecordEvent(event, stream));
    CHECK(flag_raised());
    OK(pthread_join(other, NULL));
    await_stream();
}

TEST(an_export_takes_31_importers_at_once) {
    char key[65];
    int32_t ids[32] = {0};
    OK(aclrtIpcMemGetExportKey(device_memory(64), 64, key, sizeof key, 0));
    OK(aclrtIpcMemSetImportPid(key, ids, 31));
    REFUSED(RT_PARAM_INVALID, aclrtIpcMemSetImportPid(key, ids, 32), "at most 31");
    OK(aclrtIpcMemClose(key));
}

TEST(the_last_reference_finalises, .bare = true) {
    uint64_t left;
    OK(aclInit(NULL));
    EQUAL(ACL_ERROR_REPEAT_INITIALIZE, aclInit(NULL));
    OK(aclFinalizeReference(&left));
    EQUAL(1, left);
    OK(aclFinalizeReference(&left));
    EQUAL(0, left);
    REFUSED(ACL_REPEAT_FINALIZE, aclFinalize(), "already finalised");
}
#endif
