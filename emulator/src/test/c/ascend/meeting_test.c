/* When collectives block, and what happens to ranks that disagree or stay away. */
#include "support.h"

#define I32 HCCL_DATA_TYPE_INT32

static HcclResult reduce(uint64_t count, HcclDataType type, HcclReduceOp op, uint32_t root, HcclComm comm) {
    char *buffer = device_memory(64);
    return HcclReduce(buffer, buffer, count, type, op, root, comm, stream);
}

static HcclResult plain_reduce(HcclComm comm) { return reduce(1, I32, HCCL_REDUCE_SUM, 0, comm); }

static HcclComm join_and_link(int size, int rank) {
    HcclComm comm = join(size, rank);
    OK(plain_reduce(comm));
    OK(aclrtSynchronizeStream(stream));
    return comm;
}

TEST(the_first_use_of_each_collective_blocks_the_host, .ranks = 3) {
    HcclComm comm = join_and_link(3, rank);
    if (rank == 2) {
        pause_ms(100);
        raise_flag();
    }
    OK(HcclBroadcast(device_memory(4), 1, I32, 0, comm, stream));
    CHECK(flag_raised());
    OK(aclrtSynchronizeStream(stream));
}

TEST(a_later_collective_returns_at_once_but_ends_only_with_all_ranks, .ranks = 3) {
    HcclComm comm = join_and_link(3, rank);
    if (rank < 2) {
        OK(plain_reduce(comm));
        FAILS(507046, aclrtSynchronizeStreamWithTimeout(stream, 100), "in time");
    }
    barrier();
    if (rank == 2) OK(plain_reduce(comm));
    OK(aclrtSynchronizeStream(stream));
}

TEST(an_empty_collective_meets_nobody_but_an_empty_uneven_one_does, .ranks = 2,
     .env = "CCL4J_EMULATOR_CONNECT_TIMEOUT_MS=1000") {
    HcclComm comm = join(2, rank);
    if (rank == 1) return;
    OK(HcclAllReduce(NULL, NULL, 0, 99, 99, NULL, NULL));
    OK(HcclAlltoAll(NULL, 0, I32, NULL, 0, I32, NULL, NULL));
    if (CANN_9) OK(HcclScatter(NULL, NULL, 0, I32, 0, NULL, NULL));
    else REFUSED(HCCL_E_PTR, HcclScatter(NULL, NULL, 0, I32, 0, NULL, NULL), "not a live communicator");
    const uint64_t none[2] = {0};
    FAILS(HCCL_E_TIMEOUT, HcclAlltoAllV(NULL, none, none, I32, NULL, none, none, I32, comm, stream),
          "timed out while waiting in HcclAlltoAllV for rank 1");
}

TEST(a_mismatch_in_a_first_collective_fails_every_host, .ranks = 3) {
    HcclComm comm = join(3, rank);
    REFUSED(HCCL_E_PARA, rank == 2 ? HcclBarrier(comm, stream) : plain_reduce(comm),
            "rank 0 calls HcclReduce count=1 dataType=2 op=0 root=0, but rank 2 calls HcclBarrier");
    REFUSED(HCCL_E_PARA, reduce(rank == 1 ? 2 : 1, I32, HCCL_REDUCE_SUM, 0, comm), "rank 1 calls HcclReduce count=2");
}

TEST(any_later_mismatch_fails_every_task, .ranks = 3) {
    HcclComm comm = join_and_link(3, rank);
    OK(HcclBarrier(comm, stream));
    bool odd = rank == 1;
    OK(odd ? HcclBarrier(comm, stream) : plain_reduce(comm));
    REFUSED(507049, aclrtSynchronizeStream(stream), "rank 1 calls HcclBarrier");
    OK(reduce(odd ? 2 : 1, I32, HCCL_REDUCE_SUM, 0, comm));
    REFUSED(507049, aclrtSynchronizeStream(stream), "count=2");
    OK(reduce(1, odd ? HCCL_DATA_TYPE_FP32 : I32, HCCL_REDUCE_SUM, 0, comm));
    REFUSED(507049, aclrtSynchronizeStream(stream), "dataType=4");
    OK(reduce(1, I32, odd ? HCCL_REDUCE_MIN : HCCL_REDUCE_SUM, 0, comm));
    REFUSED(507049, aclrtSynchronizeStream(stream), "op=3");
    OK(reduce(1, I32, HCCL_REDUCE_SUM, odd, comm));
    REFUSED(507049, aclrtSynchronizeStream(stream), "root=1");
}

TEST(uneven_counts_that_do_not_pair_up_fail_every_rank, .ranks = 3) {
    HcclComm comm = join(3, rank);
    const uint64_t sent[] = {1, 1, 1}, received[] = {1, rank == 2 ? 2 : 1, 1}, offsets[] = {0, 2, 4};
    REFUSED(
        HCCL_E_PARA,
        HcclAlltoAllV(device_memory(32), sent, offsets, I32, device_memory(32), received, offsets, I32, comm, stream),
        "rank 1 sends 4 bytes to rank 2, which expects 8");
}

TEST(a_first_collective_that_meets_a_later_one_is_refused, .ranks = 2) {
    HcclComm comm = join_and_link(2, rank);
    if (rank == 0) REFUSED(HCCL_E_PARA, HcclBarrier(comm, stream), "rank 1 has called another collective");
    OK(plain_reduce(comm));
    OK(aclrtSynchronizeStream(stream));
}

TEST(a_rank_whose_task_was_lost_does_not_pass_for_being_in_step, .ranks = 2, .env = LATE) {
    HcclComm comm = join(2, rank);
    char *buffer = device_memory(4);
    OK(HcclReduce(buffer, buffer, 1, I32, HCCL_REDUCE_SUM, 0, comm, stream));
    if (rank == 1) {
        OK(aclrtFree(buffer));
        VIOLATION("freed while queued work uses it");
        FAILS(507053, aclrtSynchronizeStream(stream), "freed");
        OK(plain_reduce(comm));
    }
    REFUSED(507049, aclrtSynchronizeStream(stream), "collective 0 of rank 0 meets collective 1 of rank 1");
}

TEST(a_collective_that_meets_a_send_is_a_deadlock, .ranks = 2) {
    HcclComm comm = join_and_link(2, rank);
    warm_up(comm, rank, 1, 0);
    OK(rank ? send_bytes(device_memory(1), 1, 0, comm) : plain_reduce(comm));
    FAILS(507048, aclrtSynchronizeStream(stream), "deadlocked");
    if (rank == 0) VIOLATION("rank 0 is waiting in HcclReduce for rank 1; rank 1 is sending to rank 0");
}

TEST(without_a_peer_a_collective_times_out_but_a_barrier_never_does, .ranks = 2, .processes_only = true,
     .env = "HCCL_EXEC_TIMEOUT=1") {
    HcclComm comm = join_and_link(2, rank), other = join(2, rank);
    aclrtStream side = new_stream();
    OK(HcclBarrier(other, side));
    OK(aclrtSynchronizeStream(side));
    if (rank == 1) _exit(0);
    OK(HcclBarrier(other, side));
    OK(plain_reduce(comm));
    FAILS(507048, aclrtSynchronizeStream(stream), "timed out while waiting in HcclReduce for rank 1");
    OK(plain_reduce(comm));
    FAILS(507048, aclrtSynchronizeStream(stream), "an earlier collective");
    FAILS(507046, aclrtSynchronizeStreamWithTimeout(side, 200), "in time");
    OK(aclrtDestroyStreamForce(side));
}

static void *destroy_once_it_blocks(void *comm) {
    OK(aclrtSetDevice(0));
    while (!flag_raised()) pause_ms(1);
    pause_ms(300);
    OK(HcclCommDestroy(comm));
    return NULL;
}

TEST(destroying_the_communicator_breaks_a_first_collective, .ranks = 2) {
    HcclComm comm = join(2, rank);
    if (rank == 1) return;
    pthread_t thread;
    OK(pthread_create(&thread, NULL, destroy_once_it_blocks, comm));
    raise_flag();
    FAILS(HCCL_E_INTERNAL, HcclBarrier(comm, stream), "destroyed");
    OK(pthread_join(thread, NULL));
}
