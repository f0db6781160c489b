#include <sys/resource.h>

#include "support.h"

#define TO_DEVICE ACL_MEMCPY_HOST_TO_DEVICE
#define TO_HOST ACL_MEMCPY_DEVICE_TO_HOST
#define ON_DEVICE ACL_MEMCPY_DEVICE_TO_DEVICE

TEST(new_memory_is_aligned_junk) {
    char *device = device_memory(3 * MIB + 5), *pinned = pinned_memory(100), host[100];
    EQUAL(0, (uintptr_t)device % 64);
    EQUAL(0, (uintptr_t)pinned % 64);
    OK(aclrtMemcpy(host, 100, device + 3 * MIB - 95, 100, TO_HOST));
    CHECK(!memchr(host, 0, 100));
    CHECK(!memchr(pinned, 0, 100));
}

TEST(a_large_allocation_costs_the_host_only_what_is_touched) {
    char *device = device_memory(32768 * MIB);
    OK(aclrtMemset(device + 20000 * MIB, 4, 7, 4));
    CHECK(holds(device + 20000 * MIB, "\7\7\7\7", 4));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CHECK(usage.ru_maxrss < 256 * 1024);
}

TEST(running_out_of_memory_is_no_violation, .env = "CCL4J_EMULATOR_MEMORY_MIB=10") {
    void *address;
    char *first = device_memory(6 * MIB);
    EQUAL(4 * MIB, free_device_bytes());
    FAILS(207001, aclrtMalloc(&address, 6 * MIB, 0), "out of memory");
    FAILS(207001, aclrtMalloc(&address, SIZE_MAX, 0), "out of memory");
    OK(aclrtFree(first));
    OK(aclrtMalloc(&address, 10 * MIB, 0));
}

TEST(bad_allocations_and_frees_are_refused) {
    void *address;
    char *device = device_memory(256), *pinned = pinned_memory(8);
    REFUSED(107000, aclrtMalloc(&address, 0, 0), "size is 0");
    REFUSED(107000, aclrtMallocHost(&address, 0), "size is 0");
    REFUSED(107000, aclrtMalloc(NULL, 8, 0), "null");
    REFUSED(107000, aclrtFree(NULL), "not the start");
    REFUSED(107000, aclrtFree(device + 64), "not the start");
    REFUSED(107000, aclrtFree(pinned), "not the start");
    REFUSED(107000, aclrtFreeHost(device), "not the start");
    OK(aclrtFreeHost(pinned));
    OK(aclrtFree(device));
    REFUSED(107000, aclrtFree(device), "not the start");
    device_memory(256);
    REFUSED(107000, aclrtMemset(device, 8, 0, 8), "was freed");
}

TEST(copies_are_checked_for_size_bounds_and_direction) {
    char host[64] = {0}, *device = device_memory(32);
    REFUSED(107000, aclrtMemcpy(device, 32, host, 0, TO_DEVICE), "count is 0");
    REFUSED(107000, aclrtMemcpy(device, 8, host, 9, TO_DEVICE), "exceed the capacity");
    REFUSED(107000, aclrtMemcpy(device + 1, 64, host, 32, TO_DEVICE), "overrun");
    REFUSED(107000, aclrtMemcpy(host, 64, device + 32, 1, TO_HOST), "outside every allocation");
    REFUSED(107000, aclrtMemcpy(device, 32, host, 8, TO_HOST), "not host memory");
    REFUSED(107000, aclrtMemcpy(device, 32, host, 8, ON_DEVICE), "not device memory");
    REFUSED(107000, aclrtMemcpy(device, 32, NULL, 8, TO_DEVICE), "null");
    REFUSED(107000, aclrtMemcpy(device, 32, host, 8, 9), "no kind of copy");
    REFUSED(107000, aclrtMemcpy(device, 32, device + 4, 8, ON_DEVICE), "overlap");
    REFUSED(107000, aclrtMemset(host, 64, 0, 8), "not device memory");
    REFUSED(207000, aclrtMemcpyAsync(host, 8, host + 8, 8, 0, stream), "host to host");
    OK(aclrtSetDevice(1));
    REFUSED(107000, aclrtMemcpy(device_memory(8), 8, device, 8, ON_DEVICE), "belongs to device 0");
}

TEST(a_2d_copy_moves_rows_and_leaves_the_gaps) {
    char *device = upload("........", 8), host[] = "-----";
    OK(aclrtMemcpy2d(device, 3, "abXXcdXXef", 4, 2, 3, TO_DEVICE));
    CHECK(holds(device, "ab.cd.ef", 8));
    OK(aclrtMemcpy2d(host, 2, device + 1, 3, 1, 3, TO_HOST));
    OK(strcmp("b-d-f", host));
    REFUSED(107000, aclrtMemcpy2d(host, 2, device, 4, 1, 3, TO_HOST), "overrun");
    REFUSED(107000, aclrtMemcpy2d(host, 1, device, 2, 2, 2, TO_HOST), "exceeds a pitch");
    REFUSED(107000, aclrtMemcpy2d(host, 1, device, 1, 1, 0, TO_HOST), "height 0");
    REFUSED(107000, aclrtMemcpy2d(host, 1, device, 1, 1, 5242881, TO_HOST), "height 5242881");
    REFUSED(107000, aclrtMemcpy2d(host, 5000001, device, 5000001, 5000001, 1, TO_HOST), "width 5000001");
    REFUSED(107000, aclrtMemcpy2d(host, 1, device, SIZE_MAX, 1, 3, TO_HOST), "overflows");
    REFUSED(207000, aclrtMemcpy2d(device, 1, device + 4, 1, 1, 1, ON_DEVICE), "between host and device");
}

TEST(copy_memset_and_free_wait_for_no_stream, .env = STALLED) {
    char *device = upload("old.more", 8);
    OK(aclrtMemsetAsync(device, 4, 'x', 4, stream));
    CHECK(holds(device + 4, "more", 4));
    CHECK(holds(device, "old.", 4));
    VIOLATION("aclrtMemcpy: races for its memory with a queued aclrtMemsetAsync");
    OK(aclrtMemset(device, 4, 0, 4));
    VIOLATION("aclrtMemset: races");
    OK(aclrtFree(device));
    VIOLATION("freed while queued work uses it");
}

TEST(reading_what_queued_work_only_reads_is_no_race, .env = STALLED) {
    char *source = upload("same", 4);
    OK(aclrtMemcpyAsync(device_memory(4), 4, source, 4, ON_DEVICE, stream));
    CHECK(holds(source, "same", 4));
}

TEST(pinned_memory_is_read_and_written_when_the_copy_runs, .env = LATE) {
    char *in = pinned_memory(6), *out = pinned_memory(6), *device = device_memory(6);
    strcpy(in, "early");
    strcpy(out, "blank");
    OK(aclrtMemcpyAsync(device, 6, in, 6, TO_DEVICE, stream));
    OK(aclrtMemcpyAsync(out, 6, device, 6, TO_HOST, stream));
    strcpy(in, "later");
    OK(strcmp("blank", out));
    OK(aclrtSynchronizeStream(stream));
    OK(strcmp("later", out));
}

TEST(pageable_memory_holds_the_caller_until_earlier_work_is_done, .env = LATE) {
    char *device = device_memory(3), host[4] = "";
    OK(aclrtMemsetAsync(device, 3, 'z', 3, stream));
    OK(aclrtMemcpyAsync(host, 3, device, 3, TO_HOST, stream));
    OK(strcmp("zzz", host));
}

TEST(the_alignment_switch_refuses_unaligned_stream_copies, .env = "CCL4J_EMULATOR_ALIGNED_COPIES=1") {
    char *device = device_memory(256);
    OK(aclrtMemcpyAsync(device, 8, device + 64, 8, ON_DEVICE, stream));
    REFUSED(107008, aclrtMemcpyAsync(device, 8, device + 32, 8, ON_DEVICE, stream), "aligned");
}
