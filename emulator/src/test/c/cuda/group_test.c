/* Groups, sends and receives. */
#include "support.h"

TEST(a_group_exchanges_with_every_rank_in_order_and_with_itself, .ranks = 3) {
    ncclComm_t comm = join_without_blocking(3, rank);
    size_t large = MIB / 2 + 1;
    char *out = patterned(large, rank), *in[3];
    OK(ncclGroupStart());
    for (int peer = 0; peer < 3; peer++) {
        in[peer] = device_memory(large + 2);
        OK(ncclGroupStart());
        OK(send_bytes(out, 2, peer, comm));
        OK(send_bytes(NULL, 0, peer, comm));
        OK(send_bytes(out, large, peer, comm));
        OK(receive_bytes(in[peer] + large, 2, peer, comm));
        OK(receive_bytes(NULL, 0, peer, comm));
        OK(receive_bytes(in[peer], large, peer, comm));
        OK(ncclGroupEnd());
    }
    OK(cuStreamQuery(stream));
    EQUAL(ncclInProgress, ncclGroupEnd());
    OK(settled(comm));
    await_stream();
    for (int peer = 0; peer < 3; peer++)
        CHECK(holds_pattern(in[peer], large, peer) && holds_pattern(in[peer] + large, 2, peer));
}

static void connect_all(int size, ncclComm_t comm) {
    OK(ncclGroupStart());
    for (int peer = 0; peer < size; peer++) OK(send_bytes(NULL, 0, peer, comm) ?: receive_bytes(NULL, 0, peer, comm));
    OK(ncclGroupEnd());
    await_stream();
}

/* Whichever of its sends rank 0 tried first, in one of the rounds that one could not end before the other. */
TEST(the_messages_of_a_group_do_not_wait_for_one_another, .ranks = 3) {
    ncclComm_t comm = join(3, rank);
    char *value = UPLOAD(char, (char)rank);
    connect_all(3, comm);
    for (int late = 1; late <= 2; late++) {
        int early = 3 - late;
        if (rank == 0) {
            OK(ncclGroupStart());
            OK(send_bytes(value, 1, 1, comm) ?: send_bytes(value, 1, 2, comm));
            OK(ncclGroupEnd());
            continue;
        }
        if (rank == late) OK(receive_bytes(value, 1, early, comm));
        OK(receive_bytes(value, 1, 0, comm));
        if (rank == early) OK(send_bytes(value, 1, late, comm));
    }
    ENDS_AS(value, char, 0);
}

static void await_failure(ncclComm_t comm) {
    while (state_of(comm) == 0) pause_ms(1);
    barrier();
    OK(ncclCommAbort(comm));
}

TEST(ranks_that_both_send_first_deadlock, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    connect_all(2, comm);
    OK(send_bytes(device_memory(1), 1, !rank, comm));
    await_failure(comm);
    if (rank == 0) VIOLATION("deadlock: rank 0 is sending to rank 1");
}

TEST(a_message_of_another_size_is_a_violation, .ranks = 2) {
    ncclComm_t comm = join(2, rank);
    OK(rank == 0 ? send_bytes(NULL, 0, 1, comm) : receive_bytes(device_memory(1), 1, 0, comm));
    await_failure(comm);
    if (rank == 0) VIOLATION("count 1 of type 1 meets count 0");
}

TEST(a_rejected_call_fails_its_group_and_nothing_of_it_runs) {
    ncclComm_t comm = join(1, 0);
    char *in = UPLOAD(int, 1), *out = UPLOAD(int, 0);
    OK(ncclGroupStart());
    OK(ncclAllReduce(in, out, 1, ncclInt32, ncclSum, comm, stream));
    REFUSED(4, sum_ints(&rank, 1, comm), "not device memory");
    EQUAL(4, ncclGroupEnd());
    ENDS_AS(out, int, 0);
    OK(ncclGroupStart() ?: ncclGroupEnd());
    REFUSED(5, send_bytes(in, 4, 0, comm), "do not pair up");
    FAILS(5, sum_ints(in, 1, comm), "must be aborted");
}

TEST(a_group_cannot_mix_kinds_or_overlap_its_buffers) {
    ncclComm_t comm = join(1, 0), other = join(1, 0), polled = join_without_blocking(1, 0);
    char *value = device_memory(4);
    OK(ncclGroupStart());
    OK(sum_ints(value, 1, comm));
    REFUSED(4, sum_ints(value, 1, polled), "blocking and non-blocking");
    REFUSED(5, ncclCommInitRank(&(ncclComm_t){0}, 1, share_id(0), 0), "cannot mix init");
    EQUAL(4, ncclGroupEnd());
    OK(ncclGroupStart());
    OK(sum_ints(value, 1, other) ?: sum_ints(value, 1, other));
    REFUSED(5, ncclGroupEnd(), "side by side");
}

static void *intrude(void *argument) {
    ncclComm_t *comms = argument;
    REFUSED(5, ncclGroupEnd(), "no open group");
    REFUSED(5, sum_ints(NULL, 0, comms[0]), "another thread is using");
    OK(sum_ints(NULL, 0, comms[1]));
    VIOLATION("another thread is issuing work on this device");
    OK(state_of(comms[0]));
    OK(ncclCommAbort(comms[1]));
    return NULL;
}

TEST(a_group_belongs_to_its_thread_and_keeps_others_off_the_device) {
    ncclComm_t comms[] = {join(1, 0), join(1, 0)};
    OK(ncclGroupStart());
    OK(sum_ints(device_memory(4), 1, comms[0]));
    on_other_thread(intrude, comms);
    OK(ncclGroupEnd());
}

TEST(one_thread_drives_two_devices_through_groups) {
    ncclComm_t comms[2];
    char *values[2];
    ncclUniqueId id = share_id(0);
    OK(ncclGroupStart());
    for (int i = 0; i < 2; i++) {
        use_device(i);
        values[i] = UPLOAD(int, i + 1);
        OK(ncclCommInitRank(&comms[i], 2, id, i));
    }
    OK(ncclGroupEnd());
    OK(ncclGroupStart());
    for (int i = 0; i < 2; i++) OK(ncclAllReduce(values[i], values[i], 1, ncclInt32, ncclSum, comms[i], NULL));
    OK(ncclGroupEnd());
    CHECK(holds(values[1], ARRAY(int, 3), 4));
    REFUSED(1, sum_ints(values[1], 1, comms[1]), "the stream belongs to device 0");
}

TEST(the_work_of_a_communicator_keeps_its_order_across_streams) {
    ncclComm_t comm = join(1, 0);
    CUstream second = new_stream(CU_STREAM_NON_BLOCKING), third = new_stream(CU_STREAM_NON_BLOCKING);
    char *values = UPLOAD(int, 7, 0, 0);
    hold(stream);
    OK(ncclBroadcast(values, values + 4, 1, ncclInt32, 0, comm, stream));
    OK(ncclGroupStart());
    OK(ncclSend(values + 4, 1, ncclInt32, 0, comm, second) ?: ncclRecv(values + 8, 1, ncclInt32, 0, comm, third));
    OK(ncclGroupEnd());
    EQUAL(600, cuStreamQuery(third));
    raise_flag();
    OK(cuStreamSynchronize(third));
    CHECK(holds(values, ARRAY(int, 7, 7, 7), 12));
}
