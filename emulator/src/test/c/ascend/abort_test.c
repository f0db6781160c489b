#include "support.h"

#define FAULTS "CCL4J_EMULATOR_FAULTS="

TEST(an_abort_drops_queued_work_and_its_events_then_read_as_complete,
     .env = FAULTS "aclrtMemsetAsync:stall-task:call=1") {
    char *device = upload("..", 2);
    OK(aclrtMemsetAsync(device, 1, 'a', 1, stream));
    aclrtEvent event = record(stream);
    OK(aclrtDeviceTaskAbort(0, 0));
    CHECK(is_complete(event));
    OK(aclrtSynchronizeEvent(event));
    OK(aclrtMemsetAsync(device + 1, 1, 'b', 1, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(device, ".b", 2));
}

TEST(an_abort_restarts_a_device_that_a_failure_has_stopped, .env = FAULTS "aclrtMemsetAsync:fail-task:call=1") {
    char *device = upload(".", 1);
    OK(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE));
    OK(aclrtMemsetAsync(device, 1, 'a', 1, stream));
    FAILS(507049, aclrtSynchronizeStream(stream), "injected");
    OK(aclrtDeviceTaskAbort(0, 1000));
    OK(aclrtMemsetAsync(device, 1, 'b', 1, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(device, "b", 1));
}

TEST(a_device_takes_no_work_until_its_abort_has_ended, .env = FAULTS "aclrtDeviceTaskAbort:stall-task") {
    char *device = device_memory(1);
    REFUSED(107000, aclrtDeviceTaskAbort(0, 36 * 60 * 1000 + 1), "36 minutes");
    REFUSED(107002, aclrtDeviceTaskAbort(1, 0), "no context");
    FAILS(107019, aclrtDeviceTaskAbort(0, 1), "in time");
    FAILS(107022, aclrtMemset(device, 1, 0, 1), "being aborted");
    FAILS(107022, aclrtSynchronizeStream(stream), "being aborted");
}

TEST(an_abort_frees_a_rank_whose_peer_never_comes_and_suspends_its_communicator, .ranks = 2, .processes_only = true) {
    HcclComm comm = join(2, rank);
    char *buffer = device_memory(8);
    warm_up(comm, rank, 1, 0);
    if (rank == 0) {
        OK(receive_bytes(buffer, 8, 1, comm));
        OK(aclrtDeviceTaskAbort(0, 0));
        OK(aclrtSynchronizeStream(stream));
        FAILS(HCCL_E_SUSPENDING, receive_bytes(buffer, 8, 1, comm), "suspended");
    }
    barrier();
    OK(HcclCommDestroy(comm));
    comm = join(2, rank);
    warm_up(comm, rank, 1, 0);
    OK(HcclCommDestroy(comm));
}

TEST(an_abort_suspends_the_communicators_of_other_devices_too) {
    HcclComm comm = join(1, 0);
    OK(aclrtSetDevice(1));
    OK(aclrtDeviceTaskAbort(1, 0));
    OK(aclrtSetDevice(0));
    FAILS(HCCL_E_SUSPENDING, HcclBarrier(comm, stream), "suspended");
}
