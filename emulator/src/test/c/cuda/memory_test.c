/* Allocations, copies, and the memory of other devices and processes. */
#include "support.h"

TEST(allocations_are_aligned_bounded_and_counted, .env = "CCL4J_EMULATOR_MEMORY_MIB=1") {
    CUdeviceptr address;
    size_t bytes;
    char *device = device_memory(1000), host[4];
    EQUAL(256, AT(device) % 512);
    OK(cuMemGetInfo_v2(&bytes, NULL));
    EQUAL(MIB - 1000, bytes);
    OK(cuMemGetAddressRange_v2(&address, &bytes, AT(device + 999)));
    CHECK(address == AT(device) && bytes == 1000);
    EQUAL(2, cuMemAlloc_v2(&address, MIB));
    DENIED(1, cuMemAlloc_v2(&address, 0), "the size is 0");
    DENIED(1, cuMemcpyDtoH_v2(host, AT(device + 998), 4), "overrun");
    DENIED(1, cuMemcpyDtoD_v2(AT(device), AT(host), 4), "not device memory");
    OK(cuMemcpyDtoD_v2(0, 0, 0));
    OK(cuMemFree_v2(AT(device)));
    DENIED(1, cuMemFree_v2(AT(device)), "not the start");
}

static void raise_flag_late(void *ignored) {
    (void)ignored;
    pause_ms(20);
    raise_flag();
}

TEST(a_free_waits_for_all_streams) {
    OK(cuLaunchHostFunc(stream, raise_flag_late, NULL));
    OK(cuMemFree_v2(AT(device_memory(8))));
    CHECK(flag_raised());
}

TEST(freeing_memory_that_queued_work_uses_fails_the_context, .env = LATE) {
    char *device = device_memory(8);
    OK(cuMemsetD8Async(AT(device), 0, 8, stream));
    OK(cuMemFree_v2(AT(device)));
    VIOLATION("freed while queued work uses it");
    EQUAL(700, cuStreamQuery(stream));
}

TEST(a_pageable_source_is_read_at_once_but_arrives_late,
     .env = "CCL4J_EMULATOR_FAULTS=cuMemcpyHtoD_v2:stall-task:ms=400") {
    char *device = device_memory(2), host[] = "ab";
    OK(cuMemcpyHtoD_v2(AT(device), host, 2));
    host[0] = 'X';
    EQUAL(600, cuStreamQuery(NULL));
    CHECK(holds(device, "ab", 2));
}

TEST(pageable_memory_holds_the_caller_of_an_asynchronous_copy) {
    char *device = device_memory(2), host[2];
    OK(cuLaunchHostFunc(stream, raise_flag_late, NULL));
    OK(cuMemcpyHtoDAsync_v2(AT(device), "ab", 2, stream));
    CHECK(flag_raised());
    OK(cuMemcpyDtoHAsync_v2(host, AT(device), 2, stream));
    OK(memcmp(host, "ab", 2));
}

TEST(pinned_memory_is_used_when_the_copy_runs_and_a_device_copy_holds_nobody) {
    char *device = device_memory(4), *pinned;
    OK(cuMemAllocHost_v2((void **)&pinned, 4));
    memcpy(pinned, "ab..", 4);
    hold(NULL);
    OK(cuMemcpyHtoDAsync_v2(AT(device), pinned, 2, NULL));
    OK(cuMemcpyDtoD_v2(AT(device + 2), AT(device), 2));
    OK(cuMemcpyDtoHAsync_v2(pinned + 2, AT(device + 2), 2, NULL));
    pinned[0] = 'X';
    raise_flag();
    OK(cuMemcpyHtoD_v2(AT(device), pinned, 1));
    OK(cuStreamQuery(NULL));
    OK(memcmp(pinned, "XbXb", 4));
    OK(cuMemFreeHost(pinned));
}

TEST(pitched_copies_take_offsets_and_have_limits) {
    char *device = upload("........", 8), *wide = device_memory(1024);
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = "abcdefghi",
                          .srcXInBytes = 1,
                          .srcY = 1,
                          .srcPitch = 3,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = AT(device),
                          .dstPitch = 4,
                          .WidthInBytes = 2,
                          .Height = 2};
    OK(cuMemcpy2D_v2(&copy));
    CHECK(holds(device, "ef..hi..", 8));
    copy.srcXInBytes = 2;
    DENIED(1, cuMemcpy2DAsync_v2(&copy, stream), "exceeds the pitch");
    copy.srcPitch = (size_t)1 << 31;
    DENIED(1, cuMemcpy2DAsync_v2(&copy, stream), "exceeds the limit");

    copy = (CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = AT(device),
                           .srcPitch = 4,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = AT(wide),
                           .dstPitch = 512,
                           .WidthInBytes = 2,
                           .Height = 2};
    EQUAL(1, cuMemcpy2D_v2(&copy));
    EQUAL(1, cuMemcpy2DAsync_v2(&copy, stream));
    OK(cuMemcpy2DUnaligned_v2(&copy));
    copy.srcDevice = AT(wide);
    copy.srcPitch = 512;
    copy.dstXInBytes = 2;
    OK(cuMemcpy2DAsync_v2(&copy, NULL));
    CHECK(holds(wide + 512, "hihi", 4));
}

TEST(copies_reach_any_device_but_other_work_needs_peer_access) {
    char *near = upload("ab", 2);
    CUcontext first = use_device(0), second = use_device(1);
    CHECK(holds(near, "ab", 2));
    DENIED(1, cuMemsetD8_v2(AT(near), 'X', 1), "belongs to device 0");
    DENIED(101, cuCtxEnablePeerAccess(second, 0), "its own peer");
    DENIED(705, cuCtxDisablePeerAccess(first), "is off");
    OK(cuCtxEnablePeerAccess(first, 0));
    EQUAL(704, cuCtxEnablePeerAccess(first, 0));
    OK(cuMemsetD8_v2(AT(near), 'X', 1));
    CHECK(holds(near, "Xb", 2));
}

TEST(only_the_base_is_exported_and_only_to_other_processes) {
    char *device = device_memory(512);
    CUipcMemHandle handle, again;
    CUdeviceptr address;
    DENIED(1, cuIpcGetMemHandle(&handle, AT(device + 256)), "not the start");
    hold(stream);
    OK(cuMemsetD8Async(AT(device), 'q', 2, stream));
    OK(cuIpcGetMemHandle(&handle, AT(device)));
    OK(cuIpcGetMemHandle(&again, AT(device)));
    OK(memcmp(&handle, &again, sizeof handle));
    raise_flag();
    ENDS_AS(device, char, 'q', 'q');
    DENIED(1, cuIpcOpenMemHandle_v2(&address, handle, 0), "LAZY_ENABLE");
    DENIED(1, cuIpcOpenMemHandle_v2(&address, handle, 1), "its own export");
    handle.reserved[63]++;
    DENIED(400, cuIpcOpenMemHandle_v2(&address, handle, 1), "is not what");
    DENIED(1, cuIpcCloseMemHandle(AT(device)), "open, imported memory");
    OK(cuMemFree_v2(AT(device)));
}

/* Rank 0 makes the memory, and the others open it. */
static char *share_memory(int rank, size_t bytes, CUipcMemHandle *handle) {
    CUdeviceptr address = rank == 0 ? AT(patterned(bytes, 7)) : 0;
    if (rank == 0) OK(cuIpcGetMemHandle(handle, address));
    share(rank, handle, sizeof *handle);
    if (rank != 0) OK(cuIpcOpenMemHandle_v2(&address, *handle, 1));
    return (char *)address;
}

TEST(processes_share_the_same_bytes_and_close_once_for_each_open, .ranks = 2, .processes_only = true) {
    CUipcMemHandle handle;
    CUdeviceptr again;
    char *memory = share_memory(rank, MIB + 3, &handle);
    if (rank == 1) {
        OK(cuIpcOpenMemHandle_v2(&again, handle, 1));
        EQUAL(memory, again);
        OK(cuIpcCloseMemHandle(again));
        CHECK(holds_pattern(memory, MIB + 3, 7));
        OK(cuMemsetD8Async(AT(memory + MIB), 'i', 3, stream));
        await_stream();
        DENIED(1, cuMemFree_v2(again), "must be closed");
        OK(cuIpcCloseMemHandle(again));
        DENIED(1, cuMemsetD8_v2(again, 0, 1), "was freed");
    }
    barrier();
    if (rank == 0) {
        CHECK(holds(memory + MIB, "iii", 3));
        OK(cuMemFree_v2(AT(memory)));
    }
    barrier();
    if (rank == 1) EQUAL(400, cuIpcOpenMemHandle_v2(&again, handle, 1));
}

TEST(freeing_memory_that_an_importer_has_open_is_a_violation, .ranks = 2, .processes_only = true) {
    char *memory = share_memory(rank, 8, &(CUipcMemHandle){0});
    barrier();
    if (rank == 0) {
        OK(cuMemFree_v2(AT(memory)));
        VIOLATION("freed while another process has it open");
    }
    barrier();
}
