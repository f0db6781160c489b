/* Loading, initialisation, contexts and the log. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>

#include "acl/acl_prof.h"
#include "support.h"

enum { CAUSE_KEPT = 40, CAUSE_LOST };

static void exit_with_cause(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    _exit(info->si_code == SEGV_ACCERR ? CAUSE_KEPT : CAUSE_LOST);
}

/* Like a JVM's, this handler is in place before the libraries load. */
static void install_own_handler(int count, char **arguments, char **environment) {
    (void)environment;
    if (count > 1 && strcmp(arguments[1], "--fault") == 0)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = exit_with_cause, .sa_flags = SA_SIGINFO}, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*const before_loading)(int, char **,
                                                                                     char **) = install_own_handler;

int fault_under_own_handler(void) {
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    return *(volatile char *)device_memory(64);
}

TEST(reading_device_memory_faults_and_the_signal_switch_keeps_the_cause, .env = "ASCEND_COREDUMP_SIGNAL=none") {
    EQUAL(CAUSE_KEPT, WEXITSTATUS(run_program("tests", "--fault")));
}

TEST(without_the_signal_switch_the_earlier_handler_loses_the_cause) {
    unsetenv("ASCEND_COREDUMP_SIGNAL");
    EQUAL(CAUSE_LOST, WEXITSTATUS(run_program("tests", "--fault")));
}

static bool lives_in(const char *symbol, const char *library) {
    Dl_info info;
    void *address = dlsym(RTLD_DEFAULT, symbol);
    if (!library) return !address;
    return address && dladdr(address, &info) && strcmp(basename(info.dli_fname), library) == 0;
}

TEST(symbols_live_where_the_release_has_them) {
    CHECK(lives_in("aclrtMalloc", CANN_9 ? "libacl_rt.so" : "libascendcl.so"));
    CHECK(lives_in("aclrtSynchronizeEventWithTimeout", CANN_9 ? "libacl_rt.so" : NULL));
    CHECK(lives_in("aclrtIpcMemImportByKey", CANN_9 ? "libacl_rt.so" : NULL));
    CHECK(lives_in("aclrtLaunchHostFunc", CANN_9 ? "libacl_rt.so" : NULL));
    CHECK(lives_in("HcclSend", "libhccl.so"));
    CHECK(lives_in("HcclCommInitRootInfoConfig", CANN_9 ? "libhcomm.so" : "libhccl.so"));
    CHECK(lives_in("HcclBarrier", CANN_9 ? "libhcomm.so" : "libhccl.so"));
    CHECK(lives_in("HcclAllGatherV", "libhccl.so"));
    CHECK(lives_in("HcclAlltoAllVC", CANN_9 ? "libhccl.so" : NULL));
    CHECK(lives_in("aclCreateScalar", CANN_9 ? "libnnopbase.so" : NULL));
    CHECK(lives_in("aclCreateTensor", CANN_9 ? "libnnopbase.so" : NULL));
    CHECK(lives_in("aclnnInplaceCopy", CANN_9 ? "libopapi.so" : NULL));
    CHECK(lives_in("HcclCommConfigInit", NULL));
    CHECK(dlsym(dlopen("libhccl.so", RTLD_LAZY | RTLD_NOLOAD), "HcclGetRootInfo"));
    EQUAL(CANN_9 ? 12 : 5, HcclGetCommConfigCapability());
}

TEST(questions_need_no_init, .bare = true) {
    int32_t major, minor, patch;
    uint32_t count;
    OK(aclrtGetVersion(&major, &minor, &patch));
    EQUAL(1, major);
    CHECK(strstr(aclrtGetSocName(), "Ascend"));
    OK(aclrtGetDeviceCount(&count));
    EQUAL(8, count);
    OK(aclInit(NULL));
    FAILS(100002, aclInit(NULL), "already");
    OK(strcmp("Ascend910B3", aclrtGetSocName()));
}

TEST(finalize_needs_no_init_and_comes_once, .bare = true) {
    OK(aclFinalize());
    REFUSED(100037, aclFinalize(), "already");
    if (CANN_9) OK(aclInit(NULL));
    else REFUSED(100001, aclInit(NULL), "after aclFinalize");
}

TEST(a_device_may_be_reset_after_finalize) {
    OK(aclFinalize());
    OK(aclrtResetDevice(0));
    REFUSED(107002, aclrtResetDevice(0), "more often");
}

TEST(work_before_init_and_after_finalize_goes_ahead_but_is_a_violation, .bare = true) {
    OK(aclrtSetDevice(0));
    VIOLATION("before aclInit [init-order]");
    stream = new_stream();
    OK(aclInit(NULL));
    OK(aclFinalize());
    OK(aclrtDestroyStream(stream));
    VIOLATION("after aclFinalize [init-order]");
}

TEST(finalize_with_queued_work_is_a_violation, .env = STALLED) {
    record(stream);
    OK(aclFinalize());
    VIOLATION("leaves a queued aclrtRecordEvent behind");
}

#if CANN_9
TEST(a_forced_reset_undoes_every_set) {
    OK(aclrtSetDevice(0));
    OK(aclrtResetDeviceForce(0));
    REFUSED(107002, aclrtSynchronizeStream(stream), "no current context");
}
#endif

TEST(both_names_of_the_runtime_reach_the_same_state) {
    void *library = dlopen("libascendcl.so", RTLD_NOW);
    CHECK(library);
    OK(((aclError(*)(aclrtStream))dlsym(library, "aclrtDestroyStream"))(stream));
    REFUSED(107000, aclrtSynchronizeStream(stream), "not a live stream");
}

TEST(unsupported_calls_fail_and_are_logged_but_are_no_violation) {
    FAILS(207000, aclrtUnmapMem(NULL), "not supported by the emulator");
    FAILS(207000, aclprofInit("folder", 6), "not supported");
    FAILS(NULL, aclprofCreateConfig(NULL, 0, ACL_AICORE_NONE, NULL, 0), "not supported");
    EQUAL(1, count_log_lines("function=aclrtUnmapMem status=207000"));
    OK(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN));
    FAILS(207000, aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION), "not supported");
#if CANN_9
    FAILS(HCCL_E_NOT_SUPPORT, HcclCommSymWinDeregister(NULL), "not supported");
#endif
}

TEST(each_code_of_hccl_has_a_text, .bare = true) {
    for (HcclResult code = HCCL_SUCCESS; code <= HCCL_E_OOM; code++)
        CHECK(!strstr(HcclGetErrorString(code), "unknown"));
    OK(strcmp("timeout", HcclGetErrorString(HCCL_E_TIMEOUT)));
    OK(strcmp("unknown error", HcclGetErrorString((HcclResult)-1)));
}

TEST(a_bad_setting_fails_init_and_is_named, .bare = true, .env = "CCL4J_EMULATOR_DEVICES=many") {
    REFUSED(100000, aclInit(NULL), "CCL4J_EMULATOR_DEVICES=many");
}

static uint32_t device_count(void) {
    uint32_t count;
    OK(aclrtGetDeviceCount(&count));
    return count;
}

TEST(there_are_eight_devices) {
    EQUAL(8, device_count());
    REFUSED(107001, aclrtSetDevice(8), "no device 8");
    REFUSED(107001, aclrtSetDevice(-1), "no device -1");
}

TEST(the_visible_list_ends_at_a_lower_id, .env = "ASCEND_RT_VISIBLE_DEVICES=1,3,6,2,7") { EQUAL(3, device_count()); }

TEST(the_visible_list_ends_at_an_absent_id, .env = "CCL4J_EMULATOR_DEVICES=4 ASCEND_RT_VISIBLE_DEVICES=2,3,4") {
    EQUAL(2, device_count());
}

static struct {
    aclrtContext context;
    aclrtStream stream;
    aclrtEvent event;
} theirs;

static void *work_without_then_with_context(void *unused) {
    void *address;
    aclrtStreamStatus status;
    HcclRootInfo info;
    CHECK(!aclGetRecentErrMsg());
    FAILS(107002, aclrtGetCurrentContext(&address), "no current context");
    REFUSED(107002, aclrtMalloc(&address, 8, 0), "no current context");
    REFUSED(107002, aclrtRecordEvent(theirs.event, theirs.stream), "no current context");
    REFUSED(107002, aclrtStreamQuery(theirs.stream, &status), "no current context");
    REFUSED(107002, aclrtSynchronizeStream(theirs.stream), "no current context");
    REFUSED(HCCL_E_RUNTIME, HcclGetRootInfo(&info), "no current context");
    OK(aclrtSynchronizeEvent(theirs.event));
    CHECK(is_complete(theirs.event));
    OK(aclrtSetCurrentContext(theirs.context));
    OK(aclrtSynchronizeStream(theirs.stream));
    return unused;
}

TEST(context_and_error_text_belong_to_the_thread) {
    OK(aclrtGetCurrentContext(&theirs.context));
    theirs.stream = stream;
    theirs.event = record(stream);
    EQUAL(100002, aclInit(NULL));
    on_other_thread(work_without_then_with_context, NULL);
    const char *text = aclGetRecentErrMsg();
    CHECK(strstr(text, "aclInit"));
    CHECK(!aclGetRecentErrMsg());
    CHECK(!strstr(text, "aclInit"));
}

TEST(a_stream_of_another_context_is_refused) {
    OK(aclrtSetDevice(1));
    aclrtEvent event = new_event();
    REFUSED(107003, aclrtRecordEvent(event, stream), "device 0");
    REFUSED(107003, aclrtStreamWaitEvent(stream, event), "device 0");
    REFUSED(107003, aclrtMemsetAsync(device_memory(8), 8, 0, 8, stream), "device 0");
    REFUSED(107003, aclrtDestroyStream(stream), "device 0");
}

TEST(the_last_reset_destroys_the_context_and_its_streams) {
    aclrtContext context;
    OK(aclrtSetDevice(0));
    OK(aclrtGetCurrentContext(&context));
    OK(aclrtSetCurrentContext(context));
    OK(aclrtResetDevice(0));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtResetDevice(0));
    REFUSED(107002, aclrtSynchronizeStream(stream), "no current context");
    REFUSED(107002, aclrtSetCurrentContext(context), "not a live context");
    REFUSED(107002, aclrtResetDevice(0), "more often");
    OK(aclrtSetDevice(0));
    REFUSED(107000, aclrtSynchronizeStream(stream), "not a live stream");
}

TEST(a_created_context_has_streams_of_its_own) {
    aclrtContext first, second;
    int32_t device;
    OK(aclrtGetCurrentContext(&first));
    HcclComm comm = join(1, 0);
    OK(HcclBarrier(comm, stream));
    OK(aclrtSynchronizeDevice());
    OK(aclrtCreateContext(&second, 0));
    REFUSED(107003, aclrtSynchronizeStream(stream), "another context");
    aclrtStream own = new_stream();
    REFUSED(HCCL_E_PARA, HcclBarrier(comm, own), "earlier work was in another context");
    REFUSED(107000, aclrtResetDevice(0), "destroyed first");
    REFUSED(107000, aclrtDestroyContext(first), "default context");
    OK(aclrtDestroyContext(second));
    FAILS(107002, aclrtGetDevice(&device), "no current context");
    OK(aclrtSetCurrentContext(first));
    OK(aclrtSynchronizeStream(stream));
    REFUSED(107000, aclrtSynchronizeStream(own), "not a live stream");
}

TEST(a_wait_for_the_device_covers_every_stream, .env = LATE) {
    aclrtEvent one = record(stream), other = record(new_stream());
    OK(aclrtSynchronizeDevice());
    CHECK(is_complete(one) && is_complete(other));
}

TEST(a_program_in_the_style_of_the_vendors_samples_runs, .bare = true) {
    OK(run_program("sample", NULL));
    EQUAL(8, count_log_lines("function=HcclAllReduce"));
    EQUAL(8, count_log_lines(CANN_9 ? "function=HcclAlltoAllVC " : "function=HcclAlltoAll "));
    EQUAL(count_log_lines(""), count_log_lines(" status=0\n"));
}

TEST(the_log_has_a_line_for_each_call_but_none_for_polling, .ranks = 3) {
    aclrtEvent event = new_event();
    for (int i = 0; i < 200; i++) {
        OK(aclrtFree(device_memory(123)));
        CHECK(is_complete(event));
    }
    char line[100];
    snprintf(line, sizeof line, "pid=%d device=%d function=aclrtMalloc policy=0 bytes=123 address=", getpid(), rank);
    EQUAL(200, count_log_lines(line));
    EQUAL(0, count_log_lines("aclrtQueryEventStatus"));
}
