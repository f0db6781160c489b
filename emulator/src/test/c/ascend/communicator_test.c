#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "support.h"

#define IMPATIENT "CCL4J_EMULATOR_CONNECT_TIMEOUT_MS=1000 "

static bool file_exists_for(const HcclRootInfo *info) {
    uint64_t id;
    memcpy(&id, info, sizeof id);
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/ccl4j-emulator-%016" PRIx64, id);
    return access(path, F_OK) == 0;
}

/* The process cannot exit while a root info waits for its ranks. */
static void spend(const HcclRootInfo *info) {
    HcclComm comm;
    if (!file_exists_for(info)) return;
    OK(HcclCommInitRootInfo(1, info, 0, &comm));
    OK(HcclCommDestroy(comm));
}

static HcclResult join_alone(const void *config, HcclComm *comm) {
    HcclRootInfo info = share_root_info(0);
    HcclResult result = HcclCommInitRootInfoConfig(1, &info, 0, config, comm);
    spend(&info);
    return result;
}

TEST(init_blocks_until_the_last_rank_comes_and_leaves_no_file, .ranks = 3) {
    HcclRootInfo info = share_root_info(rank);
    HcclComm comm;
    if (rank == 2) {
        pause_ms(100);
        CHECK(file_exists_for(&info));
        raise_flag();
    }
    OK(HcclCommInitRootInfo(3, &info, (uint32_t)rank, &comm));
    CHECK(flag_raised());
    CHECK(!file_exists_for(&info));
    REFUSED(HCCL_E_PARA, HcclCommInitRootInfo(3, &info, (uint32_t)rank, &comm), "needs a new one");
}

TEST(init_times_out_and_the_root_info_expires, .ranks = 2, .env = IMPATIENT) {
    HcclRootInfo info = share_root_info(rank);
    HcclComm comm;
    if (rank == 0) FAILS(HCCL_E_TIMEOUT, HcclCommInitRootInfo(2, &info, 0, &comm), "only 1 of 2");
    barrier();
    if (rank == 1) FAILS(HCCL_E_TIMEOUT, HcclCommInitRootInfo(2, &info, 1, &comm), "expired");
    CHECK(!file_exists_for(&info));
}

static HcclRootInfo root_info_of_a_process_that_ends(bool killed) {
    int ends[2];
    HcclRootInfo info;
    OK(pipe(ends));
    if (fork() == 0) {
        if (!killed) setenv("CCL4J_EMULATOR_CONNECT_TIMEOUT_MS", "300", 1);
        OK(aclInit(NULL));
        OK(aclrtSetDevice(0));
        OK(HcclGetRootInfo(&info));
        EQUAL(sizeof info, write(ends[1], &info, sizeof info));
        exit(killed ? raise(SIGKILL) : 0);
    }
    wait(NULL);
    EQUAL(sizeof info, read(ends[0], &info, sizeof info));
    return info;
}

TEST(a_root_info_and_its_file_end_with_their_process, .bare = true) {
    HcclRootInfo exited = root_info_of_a_process_that_ends(false), fresh;
    CHECK(!file_exists_for(&exited));
    HcclRootInfo forgotten = root_info_of_a_process_that_ends(true), killed = root_info_of_a_process_that_ends(true);
    HcclComm comm;
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    /* Its exit has waited for the root info to expire. */
    FAILS(HCCL_E_TIMEOUT, HcclCommInitRootInfo(1, &exited, 0, &comm), "expired");
    FAILS(HCCL_E_TCP_CONNECT, HcclCommInitRootInfo(1, &killed, 0, &comm), "the id");
    OK(HcclGetRootInfo(&fresh));
    CHECK(!file_exists_for(&killed));
    CHECK(!file_exists_for(&forgotten));
    spend(&fresh);
}

TEST(bad_arguments_to_init_are_refused) {
    HcclRootInfo info = share_root_info(0), cut = info;
    HcclComm comm;
    cut.internal[sizeof cut - 1] ^= 1;
    REFUSED(HCCL_E_PTR, HcclGetRootInfo(NULL), "null");
    REFUSED(HCCL_E_PTR, HcclCommInitRootInfo(1, NULL, 0, &comm), "null");
    REFUSED(HCCL_E_PTR, HcclCommInitRootInfoConfig(1, &info, 0, NULL, &comm), "null");
    REFUSED(HCCL_E_PARA, HcclCommInitRootInfo(0, &info, 0, &comm), "among 0 ranks");
    REFUSED(HCCL_E_PARA, HcclCommInitRootInfo(2, &info, 2, &comm), "no rank 2");
    REFUSED(HCCL_E_PARA, HcclCommInitRootInfo(1, &cut, 0, &comm), "not what HcclGetRootInfo wrote");
    OK(HcclCommInitRootInfo(1, &info, 0, &comm));
}

static void fail_together(int rank, uint32_t size, uint32_t claimed_rank, uint32_t buffer, const char *text) {
    HcclRootInfo info = share_root_info(rank);
    HcclCommConfig config = config_with_buffer(buffer);
    HcclComm comm;
    FAILS(HCCL_E_PARA, HcclCommInitRootInfoConfig(size, &info, claimed_rank, &config, &comm), text);
    if (rank == 0) VIOLATION(text);
    CHECK(!file_exists_for(&info));
}

TEST(ranks_that_disagree_at_init_all_fail, .ranks = 2) {
    fail_together(rank, 2, (uint32_t)rank, rank ? 20 : 7, "bufferSize=7");
    fail_together(rank, 2 + (uint32_t)rank, (uint32_t)rank, 20, "another expects");
    fail_together(rank, 2, 1, 20, "joined twice");
}

TEST(two_ranks_cannot_share_a_physical_device, .ranks = 2, .processes_only = true, .bare = true) {
    setenv("ASCEND_RT_VISIBLE_DEVICES", rank ? "2,5" : "5", 1);
    OK(aclInit(NULL));
    OK(aclrtSetDevice(rank));
    fail_together(rank, 2, (uint32_t)rank, 20, "both on physical device 5");
}

TEST(a_communicator_charges_twice_its_buffer_and_one_mebibyte, .ranks = 2) {
    size_t before = free_device_bytes();
    HcclComm by_default = join(2, rank), configured;
    EQUAL(before - 401 * MIB, free_device_bytes());
    HcclRootInfo info = share_root_info(rank);
    HcclCommConfig config = config_with_buffer(20);
    OK(HcclCommInitRootInfoConfig(2, &info, (uint32_t)rank, &config, &configured));
    EQUAL(before - 442 * MIB, free_device_bytes());
    OK(HcclCommDestroy(by_default));
    OK(HcclCommDestroy(configured));
    EQUAL(before, free_device_bytes());
    EQUAL(1, count_log_lines(rank ? "nRanks=2 rank=1 configSize=300 configVersion=5 bufferSize=20 "
                                  : "nRanks=2 rank=0 configSize=300 configVersion=5 bufferSize=20 "));
}

TEST(the_config_wins_over_the_environment, .env = "HCCL_BUFFSIZE=3 CCL4J_EMULATOR_MEMORY_MIB=20") {
    HcclCommConfig unset = config_with_buffer(UINT32_MAX), five = config_with_buffer(5);
    HcclComm comm;
    OK(join_alone(&unset, &comm));
    EQUAL(13 * MIB, free_device_bytes());
    OK(join_alone(&five, &comm));
    EQUAL(2 * MIB, free_device_bytes());
    FAILS(CANN_9 ? HCCL_E_OOM : HCCL_E_MEMORY, join_alone(&five, &comm), "out of memory");
}

TEST(out_of_range_variables_are_refused) {
    const char *bad[][2] = {{"HCCL_BUFFSIZE", "0"},          {"HCCL_BUFFSIZE", "20MB"},
                            {"HCCL_CONNECT_TIMEOUT", "119"}, {"HCCL_CONNECT_TIMEOUT", "7201"},
                            {"HCCL_EXEC_TIMEOUT", "-1"},     {"HCCL_IF_BASE_PORT", "80"},
                            {"HCCL_WHITELIST_DISABLE", "0"}, {"HCCL_DETERMINISTIC", "yes"}};
    HcclRootInfo info;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        setenv(bad[i][0], bad[i][1], 1);
        REFUSED(HCCL_E_PARA, HcclGetRootInfo(&info), bad[i][0]);
        unsetenv(bad[i][0]);
    }
    OK(HcclGetRootInfo(&info));
    spend(&info);
}

static HcclCommConfig declared_as(uint64_t size, uint32_t magic, uint32_t version) {
    HcclCommConfig config = config_with_buffer(1);
    memcpy(config.reserved, &(HcclCommConfigInfo){size, magic, version, 0}, sizeof config.reserved);
    return config;
}

TEST(a_bad_config_is_refused) {
    HcclComm comm;
    HcclCommConfig config = declared_as(300, 0xF0F0F0F1, 5);
    REFUSED(HCCL_E_PARA, join_alone(&config, &comm), "magic");
    config = declared_as(160, 0xF0F0F0F0, 5);
    REFUSED(HCCL_E_PARA, join_alone(&config, &comm), "160 bytes");
    config = config_with_buffer(0);
    REFUSED(HCCL_E_PARA, join_alone(&config, &comm), "at least 1");
    config = config_with_buffer(1);
    config.hcclDeterministic = CANN_9 ? 3 : 2;
    REFUSED(HCCL_E_PARA, join_alone(&config, &comm), "hcclDeterministic");
    config = config_with_buffer(1);
    memset(config.hcclCommName, 'n', sizeof config.hcclCommName);
    REFUSED(HCCL_E_PARA, join_alone(&config, &comm), "not terminated");
}

TEST(a_config_is_read_only_as_far_as_both_sides_know_it) {
    HcclComm comm;
    HcclCommConfig first = declared_as(32, 0xF0F0F0F0, 1), eighth = declared_as(300, 0xF0F0F0F0, 8);
    void *exact = memcpy(malloc(32), &first, 32);
    OK(join_alone(exact, &comm));
    free(exact);
    if (CANN_9) REFUSED(HCCL_E_PARA, join_alone(&eighth, &comm), "version 8");
    else OK(join_alone(&eighth, &comm));
}

TEST(a_name_is_taken_until_its_communicator_is_destroyed) {
    HcclComm first, second;
    HcclResult error;
    HcclCommConfig config = config_with_buffer(1);
    strcpy(config.hcclCommName, "pair");
    OK(join_alone(&config, &first));
    REFUSED(HCCL_E_PARA, join_alone(&config, &second), "pair is in use");
    OK(HcclCommDestroy(first));
    OK(join_alone(&config, &second));
    REFUSED(HCCL_E_PTR, HcclCommDestroy(first), "not a live communicator");
    REFUSED(HCCL_E_PTR, HcclGetCommAsyncError(first, &error), "not a live communicator");
    REFUSED(HCCL_E_PTR, send_bytes(device_memory(1), 1, 0, first), "not a live communicator");
    OK(aclrtSetDevice(1));
    REFUSED(HCCL_E_PARA, HcclCommDestroy(second), "belongs to device 0");
}

typedef struct {
    HcclComm stuck, idle;
} pair;

static void *interfere(void *argument) {
    const pair *comms = argument;
    HcclRootInfo info;
    OK(aclrtSetDevice(0));
    pause_ms(400);
    REFUSED(HCCL_E_UNAVAIL, HcclGetRootInfo(&info), "another thread is inside HcclSend");
    REFUSED(HCCL_E_UNAVAIL, HcclRecv(device_memory(1), 1, 0, 1, comms->idle, new_stream()), "another thread");
    FAILS(HCCL_E_AGAIN, HcclCommDestroy(comms->idle), "another thread");
    OK(HcclCommDestroy(comms->stuck));
    OK(HcclCommDestroy(comms->idle));
    return NULL;
}

TEST(a_device_takes_one_call_at_a_time_and_destroy_breaks_link_set_up, .ranks = 2) {
    pair comms = {.stuck = join(2, rank)};
    comms.idle = join(2, rank);
    if (rank == 1) return;
    pthread_t other;
    OK(pthread_create(&other, NULL, interfere, &comms));
    FAILS(HCCL_E_INTERNAL, send_bytes(device_memory(1), 1, 1, comms.stuck), "destroyed while sending to rank 1");
    OK(pthread_join(other, NULL));
}

TEST(destroy_with_work_queued_is_a_violation_and_fails_the_work, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    if (rank == 1) return;
    OK(send_bytes(device_memory(8), 8, 1, comm));
    OK(HcclCommDestroy(comm));
    VIOLATION("still has work queued");
    FAILS(107023, aclrtSynchronizeStream(stream), "destroyed");
}
