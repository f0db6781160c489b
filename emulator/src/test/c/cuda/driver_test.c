/* Loading, contexts, streams and events. */
#include <dlfcn.h>

#include "support.h"

TEST(only_the_current_entry_points_exist_and_the_ascend_front_loads_beside_them) {
    CHECK(!dlsym(RTLD_DEFAULT, "cuMemAlloc"));
    char path[4096];
    Dl_info cuda;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "cuInit"), &cuda));
    snprintf(path, sizeof path, "%.*s../../cann-9/lib64/libacl_rt.so", (int)(basename(cuda.dli_fname) - cuda.dli_fname),
             cuda.dli_fname);
    setenv("ASCEND_RT_VISIBLE_DEVICES", "0", 1);
    void *ascend = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    CHECK(ascend);
    int count;
    OK(((int (*)(const char *))dlsym(ascend, "aclInit"))(NULL));
    OK(((int (*)(int *))dlsym(ascend, "aclrtGetDeviceCount"))(&count));
    EQUAL(1, count);
    OK(cuDeviceGetCount(&count));
    EQUAL(8, count);
}

TEST(nothing_but_versions_and_names_works_before_init, .bare = true, .env = "CUDA_VISIBLE_DEVICES=3,1,3,2") {
    int number;
    const char *name;
    OK(cuDriverGetVersion(&number));
    EQUAL(13000, number);
    OK(cuGetErrorName(2, &name));
    OK(strcmp("CUDA_ERROR_OUT_OF_MEMORY", name));
    EQUAL(1, cuGetErrorString(12345, &name));
    CHECK(!name);
    DENIED(3, cuDeviceGetCount(&number), "before cuInit");
    OK(cuInit(0));
    OK(cuDeviceGetCount(&number));
    EQUAL(2, number);
    DENIED(101, cuDeviceGet(&number, 2), "no device 2");
}

TEST(init_says_when_there_is_no_device, .bare = true, .env = "CUDA_VISIBLE_DEVICES=") { EQUAL(100, cuInit(0)); }

static void *work_without_a_context(void *event) {
    CUcontext current;
    OK(cuCtxGetCurrent(&current));
    CHECK(!current);
    DENIED(201, cuMemAlloc_v2(&(CUdeviceptr){0}, 8), "no current context");
    DENIED(201, cuEventQuery(event), "no current context");
    use_device(0);
    OK(cuEventSynchronize(event));
    return NULL;
}

TEST(the_context_belongs_to_the_thread_and_lives_until_its_last_release) {
    on_other_thread(work_without_a_context, record(stream));
    OK(cuDevicePrimaryCtxRelease_v2(0));
    await_stream();
    OK(cuDevicePrimaryCtxRelease_v2(0));
    DENIED(709, cuStreamSynchronize(stream), "released");
    DENIED(201, cuDevicePrimaryCtxRelease_v2(0), "more often");
    use_device(0);
    DENIED(400, cuStreamSynchronize(stream), "not a live stream");
}

TEST(a_wait_takes_the_record_before_it_even_from_another_device) {
    char *produced = upload("..", 2);
    hold(stream);
    OK(cuMemsetD8Async(AT(produced), 'p', 2, stream));
    CUevent event = record(stream), never_recorded;
    CUstream idle = new_stream(CU_STREAM_NON_BLOCKING);
    CUcontext first = use_device(0), second = use_device(1);
    CUstream consumer = new_stream(CU_STREAM_NON_BLOCKING);
    char *consumed = device_memory(2);
    DENIED(400, cuEventRecord(event, consumer), "the event belongs to device 0");
    DENIED(400, cuMemsetD8Async(AT(consumed), 0, 2, stream), "the stream belongs to device 0");
    OK(cuEventCreate(&never_recorded, 0));
    OK(cuEventQuery(never_recorded));
    OK(cuStreamWaitEvent(consumer, never_recorded, 0));
    OK(cuStreamSynchronize(consumer));
    OK(cuStreamWaitEvent(consumer, event, 0));
    OK(cuMemcpyDtoDAsync_v2(AT(consumed), AT(produced), 2, consumer));
    OK(cuCtxSetCurrent(first));
    OK(cuEventRecord(event, idle));
    OK(cuEventSynchronize(event));
    OK(cuEventDestroy_v2(event));
    EQUAL(600, cuStreamQuery(consumer));
    EQUAL(0, count_log_lines("cuStreamQuery"));
    raise_flag();
    OK(cuCtxSetCurrent(second));
    OK(cuStreamSynchronize(consumer));
    CHECK(holds(consumed, "pp", 2));
}

TEST(the_legacy_stream_takes_turns_with_blocking_streams_only) {
    CUstream blocking = new_stream(0);
    char *first = device_memory(2), *second = device_memory(2);
    hold(stream);
    OK(cuMemsetD8Async(AT(first), 0, 2, stream));
    OK(cuMemsetD8_v2(AT(first), 1, 2));
    VIOLATION("races for its memory");
    OK(cuStreamSynchronize(STREAM_LEGACY));

    hold(blocking);
    OK(cuMemsetD8Async(AT(second), 'b', 2, blocking));
    EQUAL(600, cuStreamQuery(NULL));
    OK(cuMemsetD8_v2(AT(second), 'l', 1));
    OK(cuMemsetD8Async(AT(second), 't', 1, STREAM_PER_THREAD));
    raise_flag();
    CHECK(holds(second, "tb", 2));
}

TEST(a_destroyed_stream_still_does_its_work) {
    char *device = device_memory(2);
    hold(stream);
    OK(cuMemsetD8Async(AT(device), 'd', 2, stream));
    OK(cuStreamDestroy_v2(stream));
    DENIED(400, cuStreamQuery(stream), "not a live stream");
    DENIED(400, cuStreamDestroy_v2(NULL), "default stream");
    raise_flag();
    OK(cuCtxSynchronize());
    CHECK(holds(device, "dd", 2));
}

static void call_the_driver(void *ignored) {
    (void)ignored;
    DENIED(800, cuCtxSynchronize(), "a function that a stream runs");
}

TEST(flags_are_checked_and_a_host_function_may_not_call_the_driver) {
    DENIED(1, cuEventCreate(&(CUevent){0}, EVENT_INTERPROCESS), "event flags");
    DENIED(1, cuStreamCreate(&(CUstream){0}, 2), "stream flags");
    DENIED(1, cuStreamWaitEvent(stream, record(stream), 1), "must be 0");
    OK(cuLaunchHostFunc(stream, call_the_driver, NULL));
    await_stream();
}

static void note_call(void *called) { *(bool *)called = true; }

TEST(a_failed_task_fails_its_context_for_good,
     .env = "CCL4J_EMULATOR_FAULTS=cuMemsetD8Async:fail-task,cuMemAllocH*:oom") {
    bool called = false;
    EQUAL(2, cuMemAllocHost_v2(&(void *){0}, 8));
    hold(stream);
    OK(cuMemsetD8Async(AT(device_memory(8)), 0, 8, stream));
    OK(cuLaunchHostFunc(stream, note_call, &called));
    CUevent after = record(stream);
    raise_flag();
    EQUAL(719, cuEventSynchronize(after));
    EQUAL(719, cuEventQuery(after));
    EQUAL(719, cuMemAlloc_v2(&(CUdeviceptr){0}, 8));
    CHECK(!called);
    use_device(1);
    device_memory(8);
}
