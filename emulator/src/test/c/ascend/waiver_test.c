/* Waiving rules, and changing the settings of a running process. */
#include "core/control.h"
#include "support.h"

static void race_in_a_fill(void) {
    char *bytes = device_memory(1);
    OK(aclrtMemsetAsync(bytes, 1, 0, 1, stream));
    OK(aclrtMemset(bytes, 1, 0, 1));
}

TEST(a_waiver_covers_its_rule_and_its_functions_only,
     .env = STALLED "CCL4J_EMULATOR_WAIVE=race,aclrtFree*:bad-address,") {
    char host;
    race_in_a_fill();
    FAILS(107000, aclrtFreeHost(&host), "not the start");
    REFUSED(107000, aclrtMemset(&host, 1, 0, 1), "not device memory");
    REFUSED(107000, aclrtMemset(device_memory(1), 1, 0, 0), "the count is 0");
}

TEST(a_waiver_of_no_rule_fails_every_call, .bare = true, .env = "CCL4J_EMULATOR_WAIVE=races") {
    REFUSED(100000, aclInit(NULL), "'races' is not one of the rules bad-address deadlock");
}

TEST(settings_can_be_replaced_and_brought_back, .env = "CCL4J_EMULATOR_FAULTS=aclrtMallocHost:oom") {
    void *address;
    CHECK(!emu_configure(NULL, "aclrtMalloc:oom,aclrtRecordEvent:stall-task", "bad-address"));
    FAILS(207001, aclrtMalloc(&address, 1, 0), "injected");
    FAILS(107000, aclrtFree(pinned_memory(1)), "not the start");
    record(stream);
    CHECK(!emu_configure(NULL, NULL, NULL));
    await_stream();
    FAILS(207001, aclrtMallocHost(&address, 1), "injected");
    REFUSED(107000, aclrtFreeHost(device_memory(1)), "not the start");
}
