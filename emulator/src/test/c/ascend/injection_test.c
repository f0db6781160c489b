#include <time.h>

#include "support.h"

#define FAULTS "CCL4J_EMULATOR_FAULTS="

static aclError allocate(void) { return aclrtMalloc(&(void *){NULL}, 8, ACL_MEM_MALLOC_HUGE_FIRST); }

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

TEST(an_injected_failure_strikes_only_the_chosen_call_and_does_nothing,
     .env = FAULTS "aclrtMalloc:fail:call=2,aclrtMalloc:fail:call=4:code=77") {
    OK(allocate());
    size_t before = free_device_bytes();
    FAILS(507000, allocate(), "aclrtMalloc: injected fault");
    EQUAL(before, free_device_bytes());
    OK(allocate());
    FAILS(77, allocate(), "injected fault");
    OK(allocate());
    EQUAL(1, count_log_lines("status=77"));
}

TEST(an_injected_fault_counts_the_calls_of_its_device_alone, .ranks = 3,
     .env = FAULTS "aclrtMalloc:oom:device=1:call=2,aclrtQuery*:fail:device=2") {
    OK(allocate());
    barrier();
    if (rank == 1) FAILS(207001, allocate(), "out of memory");
    OK(allocate());
    aclrtEvent event = new_event();
    OK(aclrtSetDevice(0));
    for (int i = 0; i < 2; i++)
        EQUAL(rank == 2 ? 507000 : 0, aclrtQueryEventStatus(event, &(aclrtEventRecordedStatus){0}));
}

TEST(each_library_gives_an_injected_fault_its_own_codes, .env = FAULTS "Hccl*:oom:call=2,Hccl*:fail,aclnn*:fail,"
                                                                       "aclCreate*:fail,aclrtGetSocName:fail") {
    HcclRootInfo info;
    FAILS(4, HcclGetRootInfo(&info), "injected fault");
    FAILS(CANN_9 ? 24 : 3, HcclGetRootInfo(&info), "out of memory");
    FAILS(4, HcclGetRankId(NULL, NULL), "injected fault");
    FAILS(0, HcclGetCommConfigCapability(), "injected fault");
    FAILS(NULL, aclrtGetSocName(), "injected fault");
#if CANN_9
    FAILS(NULL, aclCreateScalar(&(double){1}, ACL_DOUBLE), "injected fault");
    FAILS(361001, aclnnInplaceCopyGetWorkspaceSize(NULL, NULL, NULL, NULL), "injected fault");
#endif
}

TEST(init_can_be_tried_again_after_an_injected_failure, .bare = true, .env = FAULTS "aclInit:fail:call=1") {
    FAILS(507000, aclInit(NULL), "injected fault");
    OK(aclInit(NULL));
}

TEST(an_injected_stall_ends_in_the_real_call, .env = FAULTS "aclrtMemset:stall:ms=200") {
    char *device = device_memory(2);
    double start = seconds();
    OK(aclrtMemset(device, 2, 'a', 2));
    CHECK(seconds() - start >= 0.2);
    CHECK(holds(device, "aa", 2));
}

static void *ask_for_version(void *unused) {
    int32_t part;
    aclrtGetVersion(&part, &part, &part);
    raise_flag();
    return unused;
}

TEST(an_injected_stall_without_end_holds_up_no_other_thread, .env = FAULTS "aclrtGetVersion:stall") {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, ask_for_version, NULL));
    pause_ms(200);
    OK(allocate());
    CHECK(!flag_raised());
}

TEST(an_injected_task_failure_comes_from_the_wait, .env = FAULTS "aclrtMemsetAsync:fail-task:call=1") {
    char *device = upload("xy", 2);
    OK(aclrtMemsetAsync(device, 1, 'a', 1, stream));
    OK(aclrtMemsetAsync(device + 1, 1, 'b', 1, stream));
    FAILS(507049, aclrtSynchronizeStream(stream), "aclrtMemsetAsync: injected fault");
    CHECK(holds(device, "xb", 2));
}

TEST(an_injected_task_stall_holds_up_its_stream_alone,
     .env = FAULTS "aclrtMemsetAsync:stall-task:call=1,aclrtMemsetAsync:stall-task:call=2:ms=200") {
    aclrtStream stuck = new_stream();
    char *device = device_memory(2);
    OK(aclrtMemsetAsync(device, 1, 'a', 1, stuck));
    double start = seconds();
    OK(aclrtMemsetAsync(device + 1, 1, 'b', 1, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(seconds() - start >= 0.2);
    FAILS(507046, aclrtSynchronizeStreamWithTimeout(stuck, 100), "in time");
    OK(aclrtDestroyStreamForce(stuck));
}

TEST(a_stalled_link_delays_a_first_call, .ranks = 2, .env = FAULTS "HcclSend:stall-link:ms=200") {
    HcclComm comm = join(2, rank);
    double start = seconds();
    warm_up(comm, rank, 0, 1);
    if (rank == 0) CHECK(seconds() - start >= 0.2);
    OK(HcclCommDestroy(comm));
}

TEST(a_badly_written_injection_fails_every_call, .bare = true) {
    const char *bad[][2] = {{"aclInit", "'aclInit:'"},
                            {":fail", "':fail'"},
                            {"aclInit:crash", "'aclInit:crash'"},
                            {"HcclAllreduce:fail", "'HcclAllreduce' matches no function"},
                            {"ncclSend:fail,cuMemAlloc:oom", "'cuMemAlloc' matches no function"},
                            {"aclInit:fail,", "':'"},
                            {"aclInit:fail:call=0", "'call=0'"},
                            {"aclInit:fail:device=64", "'device=64'"},
                            {"aclInit:fail:ms=5", "'ms=5'"},
                            {"aclInit:stall:code=5", "'code=5'"},
                            {"aclInit:stall:ms=5s", "'ms=5s'"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        setenv("CCL4J_EMULATOR_FAULTS", bad[i][0], 1);
        REFUSED(100000, aclInit(NULL), bad[i][1]);
    }
}

TEST(polls_are_logged_on_request_so_that_injection_can_count_them, .env = "CCL4J_EMULATOR_LOG_POLLS=1") {
    is_complete(new_event());
    EQUAL(1, count_log_lines("device=0 function=aclrtQueryEventStatus status=0"));
}
