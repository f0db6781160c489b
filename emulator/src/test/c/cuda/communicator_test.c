/* Init, polling, failure and the end of a communicator. */
#include "support.h"

TEST(calls_without_a_communicator_answer_as_the_real_library_does, .bare = true) {
    int version;
    ncclUniqueId first, second;
    OK(ncclGetVersion(&version));
    EQUAL(23007, version);
    OK(ncclGetUniqueId(&first));
    OK(ncclGetUniqueId(&second));
    CHECK(memcmp(&first, &second, sizeof first));
    OK(strcmp("unknown result code", ncclGetErrorString(9)));
    OK(ncclCommFinalize(NULL) ?: ncclCommDestroy(NULL) ?: ncclCommAbort(NULL) ?: ncclGroupStart() ?: ncclGroupEnd());
    REFUSED(5, ncclGroupEnd(), "no open group");
    REFUSED(4, sum_ints(NULL, 0, NULL), "not a live communicator");
    OK(ncclGetVersion(&version));
    CHECK(error_contains("not a live communicator"));
    OK(cuInit(0));
    REFUSED(1, ncclCommInitRank(&(ncclComm_t){0}, 1, first, 0), "no current context");
}

TEST(the_config_the_rank_and_the_id_are_checked) {
    ncclComm_t comm;
    ncclUniqueId id = share_id(0), cut = id;
    ncclConfig_t config = config_with(2);
    REFUSED(4, ncclCommInitRankConfig(&comm, 1, id, 0, &config), "blocking is 2");
    config = (ncclConfig_t){.size = 96, .magic = NCCL_API_MAGIC, .version = 23007};
    REFUSED(4, ncclCommInitRankConfig(&comm, 1, id, 0, &config), "minCTAs is 0");
    config.magic = 0;
    REFUSED(4, ncclCommInitRankConfig(&comm, 1, id, 0, &config), "magic");
    REFUSED(4, ncclCommInitRank(&comm, 1, id, 1), "no rank 1");
    cut.internal[127]++;
    REFUSED(4, ncclCommInitRank(&comm, 1, cut, 0), "the id is not");
    config = config_with(0);
    setenv("NCCL_COMM_BLOCKING", "1", 1);
    OK(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
    REFUSED(5, ncclCommInitRank(&comm, 1, id, 0), "used the id before");
    FAILS(5, ncclCommCount(comm, &(int){0}), "must be aborted");
    OK(ncclCommAbort(comm));
}

TEST(only_an_early_failure_of_init_leaves_a_group_open,
     .env = "CCL4J_EMULATOR_FAULTS=ncclCommInitRankConfig:fail:call=1") {
    ncclComm_t comm;
    FAILS(2, ncclCommInitRankConfig(&comm, 1, share_id(0), 0, NULL), "injected fault");
    OK(ncclGroupEnd());
    REFUSED(4, ncclCommInitRankConfig(&comm, 1, share_id(0), 1, NULL), "no rank 1");
    FAILS(5, ncclGroupEnd(), "no open group");
}

static void join_fails(int rank, const char *text) {
    ncclComm_t comm;
    FAILS(5, ncclCommInitRank(&comm, 2, share_id(rank), rank), text);
    if (rank == 0) VIOLATION(text);
}

TEST(two_ranks_cannot_share_a_gpu, .ranks = 2, .bare = true) {
    use_device(0);
    join_fails(rank, "both on physical device 0");
}

static void sum_on_one_gpu(int rank) {
    start_rank(0);
    char *value = UPLOAD(int, rank + 1);
    OK(sum_ints(value, 1, join(2, rank)));
    ENDS_AS(value, int, 3);
}

TEST(ranks_with_host_ids_of_their_own_share_a_gpu, .ranks = 2, .bare = true, .processes_only = true) {
    setenv("NCCL_HOSTID", rank ? "b" : "a", 1);
    sum_on_one_gpu(rank);
}

TEST(a_switch_lets_ranks_share_a_gpu, .ranks = 2, .bare = true, .env = "NCCL_MULTI_RANK_GPU_ENABLE=1") {
    sum_on_one_gpu(rank);
}

TEST(an_old_release_lacks_the_switch_and_float8, .ranks = 2, .processes_only = true,
     .env = "NCCL_MULTI_RANK_GPU_ENABLE=1 CCL4J_EMULATOR_NCCL_VERSION=21901") {
    REFUSED(4, ncclSend(NULL, 0, (int)NCCL_FLOAT8_E4M3, !rank, join(2, rank), stream), "no data type 10");
    use_device(0);
    join_fails(rank, "both on physical device 0");
}

TEST(all_ranks_need_one_version, .ranks = 2, .processes_only = true) {
    if (rank) setenv("CCL4J_EMULATOR_NCCL_VERSION", "22803", 1);
    join_fails(rank, "version=22803");
}

TEST(a_non_blocking_call_must_be_polled_before_the_next_call_or_an_event) {
    ncclComm_t comm = join_without_blocking(1, 0);
    char *value = UPLOAD(int, 5);
    for (int round = 0; round < 2; round++) {
        EQUAL(ncclInProgress, sum_ints(value, 1, comm));
        REFUSED(4, sum_ints(value, 1, comm), "has not yet reported");
        record(stream);
        VIOLATION("may overtake an NCCL call");
        EQUAL(ncclInProgress, state_of(comm));
        OK(settled(comm));
        OK(cuEventSynchronize(record(stream)));
    }
    OK(sum_ints(NULL, 0, comm));
}

TEST(a_rejected_argument_spares_only_a_blocking_communicator) {
    ncclComm_t blocking = join(1, 0), other = join_without_blocking(1, 0);
    char *value = device_memory(4);
    REFUSED(4, send_bytes(value, 4, 1, blocking), "no rank 1");
    OK(sum_ints(value, 1, blocking));
    REFUSED(4, send_bytes(value, 4, 1, other), "no rank 1");
    EQUAL(4, state_of(other));
    FAILS(4, ncclCommDestroy(other), "must be aborted");
    OK(ncclCommAbort(other));
    REFUSED(4, ncclCommGetAsyncError(other, &(ncclResult_t){0}), "not a live communicator");
}

static void stays_in_progress(ncclComm_t comm) {
    for (int poll = 0; poll < 5; poll++, pause_ms(2)) EQUAL(ncclInProgress, state_of(comm));
}

TEST(abort_ends_an_init_that_waits) {
    ncclComm_t comm;
    ncclConfig_t config = config_with(0);
    EQUAL(ncclInProgress, ncclCommInitRankConfig(&comm, 2, share_id(0), 0, &config));
    stays_in_progress(comm);
    OK(ncclCommAbort(comm));
}

TEST(a_first_operation_waits_for_its_peer_until_it_is_aborted, .ranks = 2) {
    ncclComm_t comm = join_without_blocking(2, rank);
    char *buffer = device_memory(4);
    if (rank == 0) {
        EQUAL(ncclInProgress, send_bytes(buffer, 4, 1, comm));
        stays_in_progress(comm);
    }
    OK(ncclCommAbort(comm));
    OK(cuMemFree_v2(AT(buffer)));
}

TEST(grouped_aborts_end_kernels_that_wait_and_their_events_complete, .ranks = 2) {
    ncclComm_t comms[] = {join_without_blocking(2, rank), join_without_blocking(2, rank)};
    char *value = UPLOAD(int, 1);
    for (int call = 0; call < (rank == 0 ? 4 : 2); call++) {
        EQUAL(ncclInProgress, sum_ints(value, 1, comms[call % 2]));
        OK(settled(comms[call % 2]));
    }
    if (rank == 1) await_stream();
    barrier();
    if (rank == 1) return;
    CUevent after = record(stream);
    pause_ms(10);
    EQUAL(600, cuEventQuery(after));
    OK(state_of(comms[0]));
    OK(ncclGroupStart() ?: ncclCommAbort(comms[1]) ?: ncclCommAbort(comms[0]) ?: ncclGroupEnd());
    OK(cuEventQuery(after));
}

TEST(finalize_and_destroy_wait_for_no_other_rank, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    if (rank == 1) barrier();
    OK(ncclCommFinalize(comm) ?: ncclCommDestroy(comm));
    if (rank == 0) barrier();
}

TEST(from_2_31_finalize_waits_for_every_rank_and_the_memory_comes_back, .ranks = 3,
     .env = "CCL4J_EMULATOR_NCCL_VERSION=23100") {
    size_t before, during, after;
    OK(cuMemGetInfo_v2(&before, NULL));
    ncclComm_t comm = join_without_blocking(3, rank);
    OK(cuMemGetInfo_v2(&during, NULL));
    if (rank == 0) {
        EQUAL(ncclInProgress, ncclCommFinalize(comm));
        stays_in_progress(comm);
    }
    barrier();
    if (rank == 0) {
        OK(settled(comm));
        REFUSED(4, ncclCommFinalize(comm), "finalized");
    }
    OK(rank == 1 ? ncclCommAbort(comm) : ncclCommDestroy(comm));
    OK(cuMemGetInfo_v2(&after, NULL));
    CHECK(during < before && after == before);
}

TEST(an_injected_failure_shows_in_the_state_and_holds_the_stream_until_abort,
     .env = "CCL4J_EMULATOR_FAULTS=ncclAllReduce:fail:call=1,ncclAllReduce:fail-task:call=2,ncclSend:stall-task") {
    ncclComm_t comm = join(1, 0), stalled = join(1, 0);
    char *value = device_memory(8);
    FAILS(2, sum_ints(value, 1, comm), "injected fault");
    OK(sum_ints(value, 1, comm));
    while (state_of(comm) == 0) pause_ms(1);
    FAILS(ncclRemoteError, state_of(comm), "injected fault");
    EQUAL(600, cuStreamQuery(stream));
    OK(ncclCommAbort(comm));
    OK(cuStreamQuery(stream));

    OK(ncclGroupStart());
    OK(send_bytes(value, 4, 0, stalled));
    OK(receive_bytes(value + 4, 4, 0, stalled));
    OK(ncclGroupEnd());
    pause_ms(10);
    EQUAL(600, cuStreamQuery(stream));
    OK(ncclCommAbort(stalled));
    OK(cuStreamQuery(stream));
}

static void *count_ranks(void *comm) {
    OK(ncclCommCount(comm, &(int){0}));
    return NULL;
}

TEST(an_old_release_keeps_a_job_in_its_thread_until_the_next_use, .env = "CCL4J_EMULATOR_NCCL_VERSION=22501") {
    ncclComm_t first = join_without_blocking(1, 0), second = join_without_blocking(1, 0);
    VIOLATION("overwrites the thread's last job");
    on_other_thread(count_ranks, first);
    VIOLATION("in the state of another thread");
    count_ranks(second);
    on_other_thread(count_ranks, second);
}
