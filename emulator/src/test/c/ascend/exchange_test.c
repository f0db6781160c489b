/* Sends, receives and batches. */
#include <sys/resource.h>

#include "support.h"

static HcclResult transfer(int rank, void *buffer, size_t count, HcclDataType type, HcclComm comm) {
    return rank == 0 ? HcclSend(buffer, count, type, 1, comm, stream) : HcclRecv(buffer, count, type, 0, comm, stream);
}

TEST(every_type_arrives_in_order_and_nothing_more, .ranks = 2) {
    const size_t element_bytes[] = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2};
    HcclComm comm = join(2, rank);
    char *buffers[12];
    for (int type = 0; type < 12; type++) {
        buffers[type] = rank == 0 ? patterned(64, type) : device_memory(64);
        if (rank == 1) OK(aclrtMemset(buffers[type], 64, '.', 64));
        OK(transfer(rank, buffers[type], 5, (HcclDataType)type, comm));
    }
    OK(aclrtSynchronizeStream(stream));
    for (int type = 0; type < 12 && rank == 1; type++) {
        CHECK(holds_pattern(buffers[type], 5 * element_bytes[type], type));
        CHECK(holds(buffers[type] + 5 * element_bytes[type], "....", 4));
    }
}

TEST(a_message_larger_than_the_buffer_arrives, .ranks = 2, .env = "HCCL_BUFFSIZE=1") {
    size_t bytes = 3 * MIB + 1;
    HcclComm comm = join(2, rank);
    char *buffer = patterned(bytes, rank);
    OK(transfer(rank, buffer, bytes, HCCL_DATA_TYPE_INT8, comm));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds_pattern(buffer, bytes, 0));
    CHECK(count_log_lines("bytes=3145729 chunks=4 status=0"));
}

TEST(sixty_four_mebibytes_need_no_real_buffer, .ranks = 2, .processes_only = true) {
    HcclComm comm = join(2, rank);
    char *buffer = device_memory(64 * MIB);
    if (rank == 0) OK(aclrtMemset(buffer, 64 * MIB, 'm', 64 * MIB));
    OK(transfer(rank, buffer, 8 * MIB, HCCL_DATA_TYPE_INT64, comm));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(buffer + 64 * MIB - 2, "mm", 2));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CHECK(usage.ru_maxrss < 150 * 1024);
}

TEST(the_first_call_in_each_direction_blocks_the_host, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 1, 0);
    if (rank == 1) {
        pause_ms(100);
        raise_flag();
    }
    OK(transfer(rank, device_memory(1), 1, HCCL_DATA_TYPE_INT8, comm));
    CHECK(flag_raised());
    OK(aclrtSynchronizeStream(stream));
}

TEST(a_later_send_returns_at_once_but_ends_only_with_its_receive, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    char *buffer = patterned(1, rank);
    if (rank == 0) {
        OK(send_bytes(buffer, 1, 1, comm));
        FAILS(507046, aclrtSynchronizeStreamWithTimeout(stream, 100), "in time");
    }
    barrier();
    if (rank == 1) OK(receive_bytes(buffer, 1, 0, comm));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds_pattern(buffer, 1, 0));
}

TEST(a_first_call_that_nobody_answers_times_out, .ranks = 2, .env = "CCL4J_EMULATOR_CONNECT_TIMEOUT_MS=1000") {
    HcclComm comm = join(2, rank);
    if (rank == 0) FAILS(HCCL_E_TIMEOUT, send_bytes(device_memory(1), 1, 1, comm), "timed out while sending");
    barrier();
    if (rank == 1) FAILS(HCCL_E_TIMEOUT, receive_bytes(device_memory(1), 1, 0, comm), "timed out while receiving");
}

TEST(a_cycle_of_first_sends_is_a_deadlock_on_the_host, .ranks = 3) {
    HcclComm comm = join(3, rank);
    FAILS(HCCL_E_TIMEOUT, send_bytes(device_memory(1), 1, (rank + 1) % 3, comm), "deadlocked");
    if (rank == 0) VIOLATION("rank 0 is sending to rank 1; rank 1 is sending to rank 2; rank 2 is sending to rank 0");
}

TEST(two_ranks_that_both_send_first_deadlock_on_the_device, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    warm_up(comm, rank, 1, 0);
    OK(send_bytes(device_memory(1), 1, 1 - rank, comm));
    FAILS(507048, aclrtSynchronizeStream(stream), "deadlocked");
    if (rank == 0) VIOLATION("deadlock");
}

static HcclResult batch_of_one(int rank, HcclComm comm) {
    HcclSendRecvItem only = item(rank == 0 ? HCCL_SEND : HCCL_RECV, device_memory(1), 1, 1 - rank);
    return HcclBatchSendRecv(&only, 1, comm, stream);
}

TEST(a_batch_never_matches_a_plain_call, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 1, 0);
    FAILS(HCCL_E_TIMEOUT, rank ? receive_bytes(device_memory(1), 1, 0, comm) : batch_of_one(0, comm), "deadlocked");
    if (rank == 0) VIOLATION("deadlock");
    barrier();

    warm_up(comm, rank, 0, 1);
    OK(batch_of_one(rank, comm));
    OK(rank ? receive_bytes(device_memory(1), 1, 0, comm) : batch_of_one(0, comm));
    FAILS(507048, aclrtSynchronizeStream(stream), "deadlocked");
    if (rank == 0) VIOLATION("rank 0 is sending to rank 1 in a batch; rank 1 is receiving from rank 0 [deadlock]");
}

TEST(a_mismatch_fails_the_first_call_on_the_host, .ranks = 2) {
    HcclComm comm = join(2, rank);
    REFUSED(HCCL_E_PARA, transfer(rank, device_memory(32), rank ? 4 : 6, HCCL_DATA_TYPE_FP32, comm), "count 6");
}

TEST(a_later_mismatch_fails_both_tasks_and_moves_nothing, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    char *buffer = patterned(32, rank);
    OK(transfer(rank, buffer, rank ? 8 : 6, HCCL_DATA_TYPE_FP32, comm));
    FAILS(507049, aclrtSynchronizeStream(stream), "count");
    if (rank == 1) VIOLATION("count 8 of type 4 meets count 6 of type 4");
    OK(transfer(rank, buffer, 8, rank ? HCCL_DATA_TYPE_INT32 : HCCL_DATA_TYPE_FP32, comm));
    FAILS(507049, aclrtSynchronizeStream(stream), "type");
    if (rank == 1) VIOLATION("count 8 of type 2 meets count 8 of type 4");
    CHECK(holds_pattern(buffer, 32, rank));
}

TEST(a_batch_exchanges_with_every_rank_whatever_the_order_of_peers, .ranks = 4) {
    const size_t bytes[] = {MIB + 3, 5};
    HcclComm comm = join(4, rank);
    for (int round = 0; round < 2; round++) {
        HcclSendRecvItem items[16];
        for (int i = 0; i < 8; i++) {
            int peer = round ? i % 4 : 3 - i % 4, second = i / 4;
            items[i] = item(HCCL_SEND, patterned(bytes[second], 16 * second + 4 * rank + peer), bytes[second], peer);
            items[8 + i] = item(HCCL_RECV, device_memory(bytes[second]), bytes[second], peer);
        }
        OK(HcclBatchSendRecv(items, 16, comm, stream));
        OK(aclrtSynchronizeStream(stream));
        for (int i = 8; i < 16; i++)
            CHECK(holds_pattern(items[i].buf, items[i].count, 16 * (i >= 12) + 4 * (int)items[i].remoteRank + rank));
    }
}

TEST(a_batch_blocks_for_a_new_peer_and_needs_no_other_rank, .ranks = 3) {
    HcclComm comm = join(3, rank);
    if (rank == 2) return;
    if (rank == 1) {
        pause_ms(100);
        raise_flag();
    }
    OK(batch_of_one(rank, comm));
    CHECK(flag_raised());
    OK(aclrtSynchronizeStream(stream));
}

TEST(bad_sends_are_refused_before_anything_blocks, .ranks = 2) {
    HcclComm comm = join(2, rank);
    char host[8], *buffer = device_memory(8);
    int peer = 1 - rank;
    OK(HcclSend(NULL, 0, 99, 99, NULL, NULL));
    OK(HcclBatchSendRecv(NULL, 0, NULL, NULL));
    REFUSED(HCCL_E_PTR, send_bytes(NULL, 8, peer, comm), "buffer is null");
    REFUSED(HCCL_E_PTR, send_bytes(buffer, 8, peer, NULL), "not a live communicator");
    REFUSED(HCCL_E_PTR, HcclRecv(buffer, 8, 0, (uint32_t)peer, comm, NULL), "stream is null");
    REFUSED(HCCL_E_PTR, send_bytes(host, 8, peer, comm), "not device memory");
    REFUSED(HCCL_E_PTR, send_bytes(pinned_memory(8), 8, peer, comm), "not device memory");
    REFUSED(HCCL_E_PTR, receive_bytes(buffer, 9, peer, comm), "overrun");
    REFUSED(HCCL_E_PARA, send_bytes(buffer, 0x800000000, peer, comm), "too large");
    REFUSED(HCCL_E_PARA, send_bytes(buffer, 8, 2, comm), "no rank 2");
    REFUSED(HCCL_E_PARA, send_bytes(buffer, 8, rank, comm), "itself");
    REFUSED(HCCL_E_NOT_SUPPORT, HcclSend(buffer, 1, 12, (uint32_t)peer, comm, stream), "type 12");
}

TEST(bad_batches_are_refused) {
    HcclComm comm = join(1, 0);
    char *buffer = device_memory(16);
    HcclSendRecvItem items[] = {item(HCCL_SEND, buffer, 8, 0), item(HCCL_RECV, buffer + 8, 4, 0)};
    REFUSED(HCCL_E_PTR, HcclBatchSendRecv(NULL, 1, comm, stream), "list of items");
    REFUSED(HCCL_E_PARA, HcclBatchSendRecv(items, 1, comm, stream), "pair up");
    REFUSED(HCCL_E_PARA, HcclBatchSendRecv(items, 2, comm, stream), "pair up");
    items[1] = item(HCCL_RECV, buffer + 4, 8, 0);
    REFUSED(HCCL_E_PARA, HcclBatchSendRecv(items, 2, comm, stream), "overlap");
    items[1] = item(HCCL_RECV, NULL, 0, 0);
    REFUSED(HCCL_E_PTR, HcclBatchSendRecv(items, 2, comm, stream), "buffer is null");
}

TEST(a_communicator_moves_to_another_stream_only_behind_its_work, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    char *buffer = device_memory(1);
    if (rank == 0) {
        OK(send_bytes(buffer, 1, 1, comm));
        aclrtEvent sent = record(stream);
        stream = new_stream();
        REFUSED(HCCL_E_PARA, send_bytes(buffer, 1, 1, comm), "another stream");
        OK(aclrtStreamWaitEvent(stream, sent));
        OK(send_bytes(buffer, 1, 1, comm));
    }
    barrier();
    for (int i = 0; i < 2 && rank == 1; i++) OK(receive_bytes(buffer, 1, 0, comm));
    OK(aclrtSynchronizeStream(stream));
}

TEST(freeing_the_buffer_of_a_waiting_receive_fails_it, .ranks = 2) {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    if (rank == 0) return;
    char *buffer = device_memory(8);
    OK(receive_bytes(buffer, 8, 0, comm));
    pause_ms(20);
    OK(aclrtFree(buffer));
    VIOLATION("freed while queued work uses it");
    FAILS(507053, aclrtSynchronizeStream(stream), "freed");
}

TEST(after_a_peer_exits_work_sleeps_until_the_execution_timeout, .ranks = 2, .processes_only = true,
     .env = "HCCL_EXEC_TIMEOUT=2") {
    HcclComm comm = join(2, rank);
    warm_up(comm, rank, 0, 1);
    if (rank == 0) _exit(0);
    struct rusage before, after;
    HcclResult error = HCCL_E_INTERNAL;
    getrusage(RUSAGE_SELF, &before);
    OK(receive_bytes(device_memory(8), 8, 0, comm));
    FAILS(507046, aclrtSynchronizeStreamWithTimeout(stream, 300), "in time");
    FAILS(507048, aclrtSynchronizeStream(stream), "timed out while receiving from rank 0");
    getrusage(RUSAGE_SELF, &after);
    CHECK(after.ru_nvcsw - before.ru_nvcsw < 200);
    OK(HcclGetCommAsyncError(comm, &error));
    OK(error);
    OK(HcclCommDestroy(comm));
}

TEST(the_messages_of_a_group_do_not_wait_for_each_other, .ranks = 2) {
    HcclComm comm = join(2, rank);
    char *out = patterned(8, rank), *in = device_memory(8);
    HcclSendRecvItem batch = item(HCCL_SEND, out, 8, 1 - rank);
    REFUSED(HCCL_E_NOT_SUPPORT, HcclGroupEnd(), "no group");
    OK(HcclGroupStart());
    OK(send_bytes(out, 8, 1 - rank, comm));
    REFUSED(HCCL_E_NOT_SUPPORT, HcclBatchSendRecv(&batch, 1, comm, stream), "cannot hold a batch");
    OK(receive_bytes(in, 8, 1 - rank, comm));
    OK(HcclGroupEnd());
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds_pattern(in, 8, 1 - rank));
}
