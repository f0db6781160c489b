/* The default stream, and the old kinds of event. */
#include "support.h"

static aclrtEvent plain_event(void) {
    aclrtEvent event;
    OK(aclrtCreateEvent(&event));
    return event;
}

static aclrtEvent latch_event(void) {
    aclrtEvent event;
    OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_SYNC));
    return event;
}

static void check_held_up(aclrtStream held) { FAILS(507046, aclrtSynchronizeStreamWithTimeout(held, 20), "in time"); }

TEST(a_null_stream_is_the_default_one_of_the_context) {
    aclrtStream named, of_another_context;
    aclrtContext context;
    char *bytes = device_memory(2);
    OK(aclrtMemsetAsync(bytes, 2, 7, 2, NULL));
    OK(aclrtSynchronizeStream(NULL));
    ENDS_AS(bytes, char, 7, 7);
    OK(aclrtCtxGetCurrentDefaultStream(&named));
    REFUSED(107000, aclrtDestroyStream(named), "default stream");
    REFUSED(107000, aclrtDestroyStream(NULL), "default stream");
    OK(aclrtCreateContext(&context, 0));
    OK(aclrtCtxGetCurrentDefaultStream(&of_another_context));
    CHECK(named != of_another_context);
}

TEST(the_default_stream_is_not_ordered_with_the_others, .env = STALLED) {
    char *bytes = device_memory(2);
    OK(aclrtMemsetAsync(bytes, 2, 7, 2, stream));
    OK(aclrtMemsetAsync(bytes, 2, 8, 2, NULL));
    VIOLATION("[race]");
}

TEST(only_the_new_kind_of_event_is_complete_before_its_first_record) {
    CHECK(is_complete(new_event()));
    CHECK(!is_complete(latch_event()));
    aclrtEvent event = plain_event();
    CHECK(!is_complete(event));
    OK(aclrtSynchronizeEvent(event));
    OK(aclrtRecordEvent(event, stream));
    await_stream();
    CHECK(is_complete(event));
}

TEST(a_wait_for_a_plain_event_needs_a_record_that_was_not_reset) {
    aclrtEvent event = plain_event();
    aclrtStream other = new_stream();
    REFUSED(107000, aclrtStreamWaitEvent(stream, event), "must be recorded");
    for (int round = 0; round < 2; round++) {
        OK(aclrtRecordEvent(event, other));
        OK(aclrtStreamWaitEvent(stream, event));
        OK(aclrtResetEvent(event, stream));
    }
    await_stream();
    REFUSED(107000, aclrtStreamWaitEvent(stream, event), "never end");
    REFUSED(207000, aclrtResetEvent(new_event(), stream), "cannot be reset");
}

TEST(a_flagged_event_holds_up_a_stream_until_it_is_recorded_in_each_round) {
    aclrtEvent event = latch_event();
    aclrtStream other = new_stream();
    char *from = device_memory(1), *to = device_memory(1);
    for (char round = 1; round <= 3; round++) {
        OK(aclrtStreamWaitEvent(stream, event));
        OK(aclrtResetEvent(event, stream));
        OK(aclrtMemcpyAsync(to, 1, from, 1, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
        check_held_up(stream);
        OK(aclrtMemsetAsync(from, 1, round, 1, other));
        OK(aclrtRecordEvent(event, other));
        ENDS_AS(to, char, round);
    }
}

TEST(a_flagged_event_that_was_not_reset_does_not_wait_for_its_next_record) {
    aclrtEvent event = latch_event();
    aclrtStream other = new_stream();
    OK(aclrtRecordEvent(event, other));
    OK(aclrtLaunchHostFunc(other, await_flag, NULL));
    OK(aclrtRecordEvent(event, other));
    OK(aclrtStreamWaitEvent(stream, event));
    await_stream();
    CHECK(!is_complete(event));
    raise_flag();
    OK(aclrtSynchronizeStream(other));
}

TEST(a_wait_that_no_record_can_end_is_a_deadlock) {
    aclrtEvent event = latch_event();
    aclrtStream behind = new_stream();
    OK(aclrtStreamWaitEvent(stream, event));
    OK(aclrtStreamWaitEvent(behind, record(stream)));
    REFUSED(107000, aclrtRecordEvent(event, behind), "itself waits");
    OK(aclrtDestroyEvent(event));
    VIOLATION("still waits for the event to be recorded [deadlock]");
    OK(aclrtSynchronizeDevice());
}

TEST(elapsed_time_needs_two_records_that_have_run) {
    aclrtEvent start = plain_event(), end = plain_event();
    float milliseconds;
    OK(aclrtRecordEvent(start, stream));
    await_stream();
    REFUSED(507000, aclrtEventElapsedTime(&milliseconds, start, end), "not been recorded");
    OK(aclrtLaunchHostFunc(stream, await_flag, NULL));
    OK(aclrtRecordEvent(end, stream));
    REFUSED(107006, aclrtEventElapsedTime(&milliseconds, start, end), "has not run");
    pause_ms(20);
    raise_flag();
    await_stream();
    OK(aclrtEventElapsedTime(&milliseconds, start, end));
    CHECK(milliseconds >= 20 && milliseconds < 60000);
    REFUSED(107006, aclrtEventElapsedTime(&milliseconds, start, record(stream)), "ACL_EVENT_TIME_LINE");
}
