/* What differs between NCCL's releases, and what NCCL does on the side. */
#include <signal.h>

#include "support.h"

#define RELEASE(code) "CCL4J_EMULATOR_NCCL_VERSION=" #code

/* Checks what a first message, a first collective and a second collective return, on a non-blocking communicator. */
static void check_results(int rank, int message, int collective, int repeated) {
    ncclComm_t comm = join_without_blocking(2, rank);
    char *value = UPLOAD(int, rank + 1);
    EQUAL(message, rank ? send_bytes(value, 4, 0, comm) : receive_bytes(value, 4, 1, comm));
    EQUAL(ncclInProgress, state_of(comm));
    OK(settled(comm) ?: (int)ncclCommCount(comm, &(int){0}));
    EQUAL(collective, sum_ints(value, 1, comm));
    EQUAL(ncclInProgress, state_of(comm));
    OK(settled(comm) ?: (int)ncclCommCount(comm, &(int){0}));
    OK(ncclGroupStart() ?: sum_ints(value, 1, comm));
    EQUAL(repeated, ncclGroupEnd());
    EQUAL(repeated, state_of(comm));
    OK(settled(comm));
    ENDS_AS(value, int, 8);
}

TEST(release_2_19_reports_a_message_as_done_too_early, .ranks = 2, .env = RELEASE(21903)) {
    check_results(rank, 0, ncclInProgress, 0);
}

TEST(release_2_21_reports_collectives_as_done_too_early, .ranks = 2, .env = RELEASE(22105)) {
    check_results(rank, 0, 0, 0);
}

TEST(release_2_23_starts_a_thread_even_with_nothing_to_connect, .ranks = 2, .env = RELEASE(22304)) {
    check_results(rank, 0, 0, ncclInProgress);
}

TEST(release_2_24_reports_every_call_as_in_progress, .ranks = 2, .env = RELEASE(22403)) {
    check_results(rank, ncclInProgress, ncclInProgress, ncclInProgress);
}

static ncclComm_t waiting;

static void *join_alone(void *ignored) {
    start_rank(0);
    ncclUniqueId id;
    OK(ncclGetUniqueId(&id));
    FAILS(ncclInternalError, ncclCommInitRank(&waiting, 2, id, 0), "aborted");
    return ignored;
}

static pthread_t start_an_init_that_waits(void) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, join_alone, NULL));
    while (!__atomic_load_n(&waiting, __ATOMIC_ACQUIRE)) pause_ms(1);
    return thread;
}

TEST(an_abort_in_a_group_ends_a_blocking_call_and_frees_only_when_the_group_ends) {
    pthread_t thread = start_an_init_that_waits();
    OK(ncclGroupStart() ?: ncclCommAbort(waiting));
    OK(pthread_join(thread, NULL));
    EQUAL(ncclInternalError, state_of(waiting));
    OK(ncclGroupEnd());
    REFUSED(4, ncclCommAbort(waiting), "not a live communicator");
}

TEST(a_plain_abort_frees_the_communicator_under_a_blocking_call) {
    pthread_t thread = start_an_init_that_waits();
    OK(ncclCommAbort(waiting));
    VIOLATION("still uses the communicator");
    OK(pthread_join(thread, NULL));
}

TEST(before_2_22_an_abort_in_a_group_frees_at_once, .env = RELEASE(22105)) {
    pthread_t thread = start_an_init_that_waits();
    OK(ncclGroupStart() ?: ncclCommAbort(waiting));
    VIOLATION("still uses the communicator");
    OK(pthread_join(thread, NULL));
    OK(ncclGroupEnd());
}

static uint64_t memory_of(ncclComm_t comm) {
    uint64_t bytes;
    OK(ncclCommMemStats(comm, ncclStatGpuMemTotal, &bytes));
    return bytes;
}

/* Rank 0 sends to rank 1 twice. */
static void check_channels(int rank, int most_ctas, uint64_t channels) {
    ncclComm_t comm;
    ncclConfig_t config = config_with(1);
    config.maxCTAs = most_ctas;
    OK(ncclCommInitRankConfig(&comm, 2, share_id(rank), rank, &config));
    char *value = UPLOAD(int, 1);
    OK(sum_ints(value, 1, comm));
    EQUAL(32 * MIB, memory_of(comm));
    for (int round = 0; round < 2; round++) OK(rank ? receive_bytes(value, 4, 0, comm) : send_bytes(value, 4, 1, comm));
    EQUAL((32 + channels * (rank ? 10 : 2)) * MIB, memory_of(comm));
    await_stream();
}

TEST(the_first_message_in_a_direction_takes_buffers_for_every_channel, .ranks = 2) {
    check_channels(rank, NCCL_CONFIG_UNDEF_INT, 32);
    check_channels(rank, 8, 8);
}

TEST(hosts_are_connected_by_few_channels, .ranks = 2, .env = "CCL4J_EMULATOR_DEVICES_PER_HOST=1") {
    check_channels(rank, 8, 2);
}

TEST(an_older_release_has_no_statistics_and_no_windows, .env = RELEASE(22602)) {
    ncclComm_t comm = join(1, 0);
    REFUSED(5, ncclCommMemStats(comm, ncclStatGpuMemTotal, &(uint64_t){0}), "from 22907 on");
    REFUSED(5, ncclCommWindowRegister(comm, device_memory(1), 1, &(ncclWindow_t){0}, 0), "from 22700 on");
}

/* Queues a kernel behind a held stream, and then one of another communicator. Returns that one's stream. */
static CUstream launch_two(void) {
    ncclComm_t first = join(1, 0), second = join(1, 0);
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    char *values = device_memory(8);
    hold(stream);
    OK(sum_ints(values, 1, first));
    OK(ncclAllReduce(values + 4, values + 4, 1, ncclInt32, ncclSum, second, other));
    return other;
}

TEST(kernels_of_two_communicators_start_in_any_order) {
    OK(cuStreamSynchronize(launch_two()));
    raise_flag();
    await_stream();
}

TEST(implicit_order_starts_kernels_in_the_order_of_their_calls, .env = "NCCL_LAUNCH_ORDER_IMPLICIT=1") {
    CUstream later = launch_two();
    pause_ms(10);
    EQUAL(CUDA_ERROR_NOT_READY, cuStreamQuery(later));
    raise_flag();
    OK(cuCtxSynchronize());
}

static bool init_changes_the_handler_of(int number) {
    struct sigaction before, after;
    OK(sigaction(number, NULL, &before));
    join(1, 0);
    OK(sigaction(number, &before, &after));
    return before.sa_handler != after.sa_handler;
}

TEST(a_plugin_with_ucx_takes_sigsegv_during_init, .env = "CCL4J_EMULATOR_NCCL_PLUGIN=ucx") {
    CHECK(init_changes_the_handler_of(SIGSEGV));
}

TEST(ucx_can_be_told_to_leave_signals_alone, .env = "CCL4J_EMULATOR_NCCL_PLUGIN=ucx UCX_HANDLE_ERRORS=none") {
    CHECK(!init_changes_the_handler_of(SIGSEGV));
}

TEST(a_driver_may_take_any_pitch, .env = "CCL4J_EMULATOR_ANY_PITCH=1") {
    char *from = UPLOAD(char, 1, 2, 3, 4), *to = UPLOAD(char, 0, 0);
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = AT(from), .srcPitch = 2,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = AT(to), .dstPitch = 1,
                          .WidthInBytes = 1, .Height = 2};
    OK(cuMemcpy2DAsync_v2(&copy, stream));
    ENDS_AS(to, char, 1, 3);
}

TEST(a_stream_takes_a_priority_from_the_range_of_the_device) {
    int least, greatest;
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    CHECK(greatest < least);
    OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, greatest - 1));
    EQUAL(1, count_log_lines("priority=-5"));
    await_stream();
}
