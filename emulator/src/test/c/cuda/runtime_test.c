/* The runtime, and the calls of NCCL that programs written for it use. */
#include <stddef.h>

#include "support.h"

_Static_assert(sizeof(struct cudaDeviceProp) == 1008 && offsetof(struct cudaDeviceProp, totalGlobalMem) == 288 &&
                   offsetof(struct cudaDeviceProp, major) == 360,
               "the layout of CUDA 13");

TEST(the_runtime_starts_by_itself_on_the_first_device, .bare = true, .env = "CCL4J_EMULATOR_MEMORY_MIB=100") {
    int number;
    struct cudaDeviceProp first, second;
    OK(cudaFree(NULL));
    OK(cudaGetDevice(&number));
    EQUAL(0, number);
    OK(cudaGetDeviceCount(&number));
    EQUAL(8, number);
    OK(cudaGetDeviceProperties(&first, 0) ?: cudaGetDeviceProperties(&second, 1));
    CHECK(strstr(first.name, "H100") && first.major == 9 && first.minor == 0 && first.totalGlobalMem == 100 * MIB);
    CHECK(memcmp(&first.uuid, &second.uuid, sizeof first.uuid));
    OK(cudaSetDevice(3) ?: cudaSetDevice(3) ?: cuCtxGetDevice(&number));
    EQUAL(3, number);
    EQUAL(2, count_log_lines("function=cuDevicePrimaryCtxRetain"));
}

TEST(the_runtime_counts_no_device_as_an_error, .bare = true, .env = "CCL4J_EMULATOR_DEVICES=0") {
    int count = -1;
    EQUAL(cudaErrorNoDevice, cudaGetDeviceCount(&count));
    EQUAL(0, count);
}

TEST(the_runtime_keeps_its_last_error_until_it_is_asked, .bare = true) {
    void *address;
    DENIED(cudaErrorInvalidDevice, cudaSetDevice(64), "no device 64");
    EQUAL(cudaErrorMemoryAllocation, cudaMalloc(&address, (size_t)1 << 40));
    OK(cudaMalloc(&address, 0));
    CHECK(!address);
    EQUAL(cudaErrorMemoryAllocation, cudaPeekAtLastError());
    OK(strcmp("out of memory", cudaGetErrorString(cudaGetLastError())));
    OK(cudaGetLastError());
    DENIED(cudaErrorInvalidMemcpyDirection, cudaMemcpy(&address, &address, 1, 7), "no such direction");
}

TEST(the_runtime_copies_in_each_direction_and_can_work_it_out, .bare = true) {
    void *first, *second, *pinned;
    char text[4] = "";
    OK(cudaMalloc(&first, 4) ?: cudaMalloc(&second, 4) ?: cudaMallocHost(&pinned, 4));
    for (int named = 0; named < 2; named++) {
        OK(cudaMemset(first, 0, 4));
        OK(cudaMemcpy(first, named ? "ab" : "cd", 2, named ? cudaMemcpyHostToDevice : cudaMemcpyDefault));
        OK(cudaMemcpy(second, first, 4, named ? cudaMemcpyDeviceToDevice : cudaMemcpyDefault));
        OK(cudaMemcpy(pinned, second, 4, named ? cudaMemcpyDeviceToHost : cudaMemcpyDefault));
        OK(cudaMemcpy(text, pinned, 4, named ? cudaMemcpyHostToHost : cudaMemcpyDefault));
        OK(strcmp(named ? "ab" : "cd", text));
    }
    DENIED(cudaErrorInvalidValue, cudaMemcpy(text, first, 4, cudaMemcpyHostToHost), "not the host's");
    OK(cudaFree(first) ?: cudaFree(second) ?: cudaFreeHost(pinned));
}

TEST(the_runtimes_streams_and_events_are_the_drivers, .bare = true) {
    cudaStream_t first, second;
    cudaEvent_t filled;
    char *device, *host;
    OK(cudaStreamCreate(&first) ?: cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&filled) ?: cudaMalloc((void **)&device, 1) ?: cudaMallocHost((void **)&host, 1));
    hold(first);
    OK(cudaMemsetAsync(device, 7, 1, first) ?: cudaEventRecord(filled, first));
    OK(cudaStreamWaitEvent(second, filled, 0) ?: cudaMemcpyAsync(host, device, 1, cudaMemcpyDeviceToHost, second));
    EQUAL(cudaErrorNotReady, cudaEventQuery(filled));
    EQUAL(cudaErrorNotReady, cudaStreamQuery(second));
    OK(cudaGetLastError());
    raise_flag();
    OK(cudaEventSynchronize(filled) ?: cudaDeviceSynchronize());
    EQUAL(7, *host);
    EQUAL(cudaErrorNotSupported, cudaEventElapsedTime(&(float){0}, filled, filled));
    OK(cudaEventDestroy(filled) ?: cudaStreamDestroy(first) ?: cudaStreamDestroy(second));
}

TEST(one_thread_drives_several_gpus_and_ends_their_communicators_in_turn, .bare = true) {
    const int devices[] = {5, 2, 7};
    ncclComm_t comms[3];
    cudaStream_t streams[3];
    void *values[3];
    int number;
    OK(cudaSetDevice(1));
    REFUSED(4, ncclCommInitAll(comms, 2, ARRAY(int, 0, 8)), "no device 8");
    OK(ncclCommInitAll(comms, 3, devices) ?: (ncclResult_t)cudaGetDevice(&number));
    EQUAL(1, number);
    for (int i = 0; i < 3; i++) {
        OK(ncclCommCuDevice(comms[i], &number));
        EQUAL(devices[i], number);
        OK(cudaSetDevice(number) ?: cudaStreamCreate(&streams[i]) ?: cudaMalloc(&values[i], sizeof(float)));
        OK(cudaMemcpy(values[i], &(float){i + 1}, sizeof(float), cudaMemcpyHostToDevice));
    }
    OK(ncclGroupStart());
    for (int i = 0; i < 3; i++) OK(ncclAllReduce(values[i], values[i], 1, ncclFloat, ncclSum, comms[i], streams[i]));
    OK(ncclGroupEnd());
    for (int i = 0; i < 3; i++) {
        float sum;
        OK(cudaSetDevice(devices[i]) ?: cudaStreamSynchronize(streams[i]));
        OK(cudaMemcpy(&sum, values[i], sizeof sum, cudaMemcpyDeviceToHost));
        EQUAL(6, sum);
    }
    for (int i = 0; i < 3; i++) OK(ncclCommFinalize(comms[i]) ?: ncclCommDestroy(comms[i]));
}

TEST(registered_buffers_and_windows_are_checked_and_work_like_any_memory, .ranks = 2) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER, expected = config_with(NCCL_CONFIG_UNDEF_INT);
    OK(memcmp(&config, &expected, sizeof config));
    ncclComm_t comm = join(2, rank);
    ncclWindow_t window;
    void *buffer, *registration;
    OK(ncclMemAlloc(&buffer, sizeof(int)));
    OK(ncclCommRegister(comm, buffer, sizeof(int), &registration));
    OK(ncclCommWindowRegister(comm, buffer, sizeof(int), &window, NCCL_WIN_COLL_SYMMETRIC));
    OK(cudaMemcpyAsync(buffer, &(int){rank + 1}, sizeof(int), cudaMemcpyHostToDevice, stream));
    OK(sum_ints(buffer, 1, comm));
    ENDS_AS(buffer, int, 3);
    DENIED(5, ncclCommDeregister(comm, window), "not registered");
    DENIED(4, ncclCommWindowRegister(comm, buffer, 0, &(ncclWindow_t){0}, 0), "cannot be empty");
    DENIED(4, ncclCommRegister(comm, buffer, MIB, &(void *){0}), "ncclCommRegister");
    OK(ncclCommDeregister(comm, registration) ?: ncclCommDeregister(comm, NULL));
    OK(ncclCommWindowDeregister(comm, window));
    DENIED(5, ncclCommWindowDeregister(comm, window), "not registered");
    OK(ncclMemFree(buffer) ?: ncclMemFree(NULL) ?: ncclCommDestroy(comm));
}
