#include "support.h"

static int32_t stream_status(aclrtStream of) {
    aclrtStreamStatus status;
    OK(aclrtStreamQuery(of, &status));
    return status;
}

static void queue_failing_task(aclrtStream on) {
    char *doomed = device_memory(8);
    OK(aclrtMemsetAsync(doomed, 8, 0, 8, on));
    OK(aclrtFree(doomed));
    VIOLATION("freed while queued work uses it");
}

TEST(streams_and_events_encode_completion_in_opposite_ways, .env = LATE) {
    aclrtEvent event = new_event();
    CHECK(is_complete(event));
    EQUAL(0, stream_status(stream));
    OK(aclrtRecordEvent(event, stream));
    CHECK(!is_complete(event));
    EQUAL(1, stream_status(stream));
    OK(aclrtSynchronizeEvent(event));
    CHECK(is_complete(event));
    EQUAL(0, stream_status(stream));
    OK(aclrtRecordEvent(event, stream));
    CHECK(!is_complete(event));
    OK(aclrtDestroyEvent(event));
    REFUSED(107000, aclrtSynchronizeEvent(event), "not a live event");
}

TEST(an_expired_wait_leaves_the_work_queued, .env = LATE) {
    char *device = device_memory(2);
    OK(aclrtMemsetAsync(device, 2, 'a', 2, stream));
#if CANN_9
    FAILS(507047, aclrtSynchronizeEventWithTimeout(record(stream), 1), "in time");
#endif
    FAILS(507046, aclrtSynchronizeStreamWithTimeout(stream, 1), "in time");
    REFUSED(107000, aclrtSynchronizeStreamWithTimeout(stream, 0), "positive or -1");
    OK(aclrtSynchronizeStreamWithTimeout(stream, -1));
    CHECK(holds(device, "aa", 2));
}

TEST(a_stream_wait_orders_work_through_a_chain_of_streams, .env = LATE) {
    aclrtStream middle = new_stream(), last = new_stream();
    char *large = device_memory(16 * MIB), *end = large + 16 * MIB - 2, *result = device_memory(2);
    OK(aclrtMemsetAsync(large, 16 * MIB, 'b', 16 * MIB, stream));
    OK(aclrtStreamWaitEvent(middle, record(stream)));
    OK(aclrtStreamWaitEvent(last, record(middle)));
    OK(aclrtMemcpyAsync(result, 2, end, 2, ACL_MEMCPY_DEVICE_TO_DEVICE, last));
    OK(aclrtSynchronizeStream(last));
    CHECK(holds(result, "bb", 2));
}

TEST(a_wait_covers_only_the_record_before_it, .env = STALLED) {
    aclrtStream other = new_stream();
    char *device = device_memory(8);
    aclrtEvent event = record(stream);
    OK(aclrtStreamWaitEvent(other, event));
    OK(aclrtMemsetAsync(device, 8, 1, 8, stream));
    OK(aclrtRecordEvent(event, stream));
    OK(aclrtMemsetAsync(device, 8, 2, 8, other));
    VIOLATION("races for its memory");
}

TEST(event_flags_are_enforced) {
    aclrtEvent event;
    REFUSED(107000, aclrtCreateEventExWithFlag(&event, 0x100), "flags");
    OK(aclrtCreateEventExWithFlag(&event, 8));
    REFUSED(207000, aclrtStreamWaitEvent(stream, event), "ACL_EVENT_SYNC");
    REFUSED(107000, aclrtRecordEvent(event, event), "not a live stream");
    REFUSED(107000, aclrtRecordEvent(stream, stream), "not a live event");
}

TEST(streams_and_events_run_out) {
    aclrtStream another;
    aclrtEvent event = NULL;
    for (int made = 1; made < 1984; made++) new_stream();
    FAILS(207008, aclrtCreateStream(&another), "1984");
    OK(aclrtDestroyStream(stream));
    OK(aclrtCreateStream(&another));
    for (int made = 0; made < 65536; made++) event = new_event();
    FAILS(207007, aclrtCreateEventExWithFlag(&another, ACL_EVENT_SYNC), "65536");
    OK(aclrtDestroyEvent(event));
    new_event();
}

TEST(destroy_waits_for_queued_work_and_the_force_form_drops_it, .env = LATE) {
    aclrtStream forced = new_stream();
    char *device = upload("....", 4);
    OK(aclrtMemsetAsync(device, 2, 'f', 2, forced));
    aclrtEvent dropped = record(forced);
    OK(aclrtMemsetAsync(device + 2, 2, 'd', 2, stream));
    OK(aclrtDestroyStreamForce(forced));
    OK(aclrtDestroyStream(stream));
    CHECK(holds(device, "..dd", 4));
    FAILS(107023, aclrtSynchronizeEvent(dropped), "destroyed");
}

TEST(memory_of_dropped_work_may_be_freed_at_once, .env = STALLED) {
    char *device = device_memory(8);
    OK(aclrtMemsetAsync(device, 8, 0, 8, stream));
    OK(aclrtDestroyStreamForce(stream));
    OK(aclrtFree(device));
}

TEST(a_reset_that_drops_work_is_a_violation, .env = STALLED) {
    record(stream);
    OK(aclrtResetDevice(0));
    VIOLATION("drops a queued aclrtRecordEvent");
}

TEST(a_stream_carries_on_after_a_failed_task_and_only_a_wait_tells, .env = LATE) {
    char *device = device_memory(2);
    aclrtEvent before = record(stream);
    queue_failing_task(stream);
    OK(aclrtMemsetAsync(device, 2, 'c', 2, stream));
    aclrtEvent after = record(stream);
    FAILS(507053, aclrtSynchronizeEvent(after), "aclrtMemsetAsync: its memory was freed");
    CHECK(is_complete(after));
    OK(aclrtSynchronizeEvent(before));
    FAILS(507053, aclrtSynchronizeStream(stream), "freed");
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(device, "cc", 2));
}

TEST(stop_on_failure_stops_the_whole_context_until_it_is_reset, .env = LATE) {
    aclrtStream other = new_stream();
    char *device = upload("....", 4);
    OK(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE));
    REFUSED(107000, aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE), "only once");
    REFUSED(107000, aclrtSetStreamFailureMode(other, 2), "no failure mode");
    queue_failing_task(stream);
    OK(aclrtMemsetAsync(device, 2, 's', 2, stream));
    aclrtEvent after = record(stream);
    FAILS(507053, aclrtSynchronizeEvent(after), "freed");
    CHECK(!is_complete(after));
    FAILS(507053, aclrtSynchronizeStream(stream), "freed");
    FAILS(507053, aclrtSynchronizeStream(stream), "freed");
    OK(aclrtMemsetAsync(device + 2, 2, 'o', 2, other));
    FAILS(507053, aclrtSynchronizeStream(other), "freed");
    CHECK(holds(device, "....", 4));
    OK(aclrtResetDevice(0));
    OK(aclrtSetDevice(0));
    OK(aclrtSynchronizeStream(new_stream()));
}

#if CANN_9
static void call_the_runtime(void *ignored) {
    (void)ignored;
    REFUSED(507000, aclrtSynchronizeStream(stream), "a function that a stream runs");
}

TEST(a_host_function_holds_up_its_stream_and_those_that_wait_for_it) {
    aclrtStream consumer = new_stream(), bystander = new_stream();
    char *produced = upload("..", 2), *consumed = device_memory(2);
    OK(aclrtLaunchHostFunc(stream, await_flag, NULL));
    OK(aclrtMemsetAsync(produced, 2, 'p', 2, stream));
    OK(aclrtStreamWaitEvent(consumer, record(stream)));
    OK(aclrtMemcpyAsync(consumed, 2, produced, 2, ACL_MEMCPY_DEVICE_TO_DEVICE, consumer));
    OK(aclrtSynchronizeEvent(record(bystander)));
    FAILS(507046, aclrtSynchronizeStreamWithTimeout(consumer, 5), "in time");
    raise_flag();
    OK(aclrtSynchronizeStream(consumer));
    CHECK(holds(consumed, "pp", 2));
    OK(aclrtLaunchHostFunc(stream, call_the_runtime, NULL));
    await_stream();
}
#endif
