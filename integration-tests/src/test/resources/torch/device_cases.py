"""Ranks 0 and 2 of a job on the emulator whose rank 1 is DeviceCases.java, and then the other end of two weight syncs."""
import os
import pickle
import sys
import types
from datetime import timedelta

import numpy as np
import torch.distributed as dist

import forks
import vendors
from process_groups import HcclGroup, NcclGroup

IS_NPU = os.environ["CCL4J_BACKEND"] == "hccl"
JVM, SIZE, LIMIT = 1, 3, timedelta(minutes=10)
MATRIX = (np.arange(17 * 19) % 100).astype(np.float16).reshape(17, 19)


def check(found, expected):
    np.testing.assert_array_equal(np.ravel(found), np.ravel(expected))


def values(rank, count, dtype=np.float32):
    return (np.arange(count) + 10 * rank).astype(dtype)


def blocked(matrix):
    """FRACTAL_NZ, as it is stored."""
    return np.pad(matrix, [(0, 15), (0, 13)]).reshape(2, 16, 2, 16).transpose(2, 0, 1, 3)


def messages(world, rank):
    check(world.message("Recv", np.zeros(5, np.float32), JVM), values(JVM, 5))
    check(world.message("Recv", np.zeros_like(MATRIX), JVM), MATRIX)
    check(world.message("Recv", np.zeros(3, bool), JVM), [True, False, True])
    world.message("Send", np.zeros(0, np.float32), JVM)
    for _ in ["into a plain tensor", "into format 29"]:
        world.message("Send", MATRIX + rank, JVM)
    world.message("Send", np.array([False, True]), JVM)
    check(world.message("Recv", np.zeros_like(MATRIX[:2]), JVM), MATRIX[[2, 0]])
    world.message("Send", MATRIX[:2] + rank, JVM)


def formats(world, rank):
    as_stored = blocked if IS_NPU else np.copy
    in_batch = blocked if IS_NPU and not world.GROUPS_BATCHES else np.copy
    ring = [("Send", in_batch(MATRIX + rank), (rank + 1) % SIZE), ("Recv", in_batch(0 * MATRIX), (rank - 1) % SIZE)]
    check(world.batch(ring)[1], in_batch(MATRIX + (rank - 1) % SIZE))
    for root in range(SIZE):
        check(world.broadcast(as_stored(MATRIX + rank), root), as_stored(MATRIX + root))
    check(world.reduce(as_stored(MATRIX + rank), "SUM"), as_stored(3 * MATRIX + 3))
    world.broadcast(blocked(MATRIX + rank) if IS_NPU else MATRIX[:2] + rank, 0)


def reductions(world, rank):
    own = values(rank, 4)
    for op, expected in [("SUM", [30, 33, 36, 39]), ("HALVED_SUM", [15, 16.5, 18, 19.5]),
                         ("MAX", [20, 21, 22, 23]), ("PRODUCT", [0, 231, 528, 897])]:
        check(world.reduce(own, op), expected)
    # NCCL scales each rank's values first, so the last bit depends on the order of its sum.
    np.testing.assert_allclose(world.reduce(own, "AVG"), [10, 11, 12, 13], atol=1e-5)
    check(world.reduce(np.array([rank**2, 7], np.int32), "AVG"), [1, 7])
    check(world.reduce(np.array([100, rank], np.uint8), "SUM"), [44, 3])
    check(world.reduce(np.array([True, rank == JVM, False]), "SUM").view(np.uint8), [1, 1, 0])
    for root in range(SIZE):
        result = world.reduce(own, "SUM", root)
        check(result, [30, 33, 36, 39] if rank == root else result)
    for counts in [[2, 2, 2], [1, 3, 2]]:
        check(world.reduce_scatter(values(rank, 6), counts), np.split(3 * values(1, 6), np.cumsum(counts))[rank])


def parts(world, rank):
    def gathered(counts):
        return np.concatenate([values(part, count) for part, count in enumerate(counts)])

    check(world.all_gather_into_tensor(values(rank, 2)), gathered([2, 2, 2]))
    for counts in [[2, 2, 2], [128, 128, 128], [1, 3, 2], [1, 0, 2]]:
        check(world.all_gather(values(rank, counts[rank]), counts), gathered(counts))
    for root in range(SIZE):
        result = world.gather(values(rank, 2), root)
        if rank == root:
            check(result, gathered([2, 2, 2]))
        check(world.scatter(values(rank, 6), root), values(root, 6)[2 * rank : 2 * rank + 2])
    check(world.all_to_all(values(rank, 3)), [rank, 10 + rank, 20 + rank])
    # The JVM's own splits are even, and yet it must make the call that takes splits.
    sent, received, expected = {0: ([0, 1, 2], [0, 1, 0], [10]), 2: ([0, 1, 2], [2, 1, 2], [1, 2, 12, 21, 22])}[rank]
    check(world.all_to_all(values(rank, 3), received, sent), expected)


def subgroup(world, rank):
    if rank != 2 or NcclGroup.HAS_DEVICE_ID:
        return
    pair = type(world)(world.vendor, world.group_store, "1", 1, 2)
    check(pair.message("Recv", np.zeros_like(MATRIX), 0), MATRIX)
    check(pair.reduce(values(rank, 2), "SUM"), [30, 32])
    pair.close()


def weight_sync(vendor, rank, port):
    """The handshake of vLLM's StatelessProcessGroup, whose pickle names the class by vLLM's module."""
    name = "vllm_ascend.distributed.device_communicators.pyhccl_wrapper" if IS_NPU else "vllm.distributed.device_communicators.pynccl_wrapper"
    for length in range(1, name.count(".") + 2):
        package = ".".join(name.split(".")[:length])
        sys.modules.setdefault(package, types.ModuleType(package))
    vendor.Id.__module__ = name
    setattr(sys.modules[name], vendor.Id.__name__, vendor.Id)

    store = dist.TCPStore("127.0.0.1", port, 2, rank == 0, LIMIT, use_libuv=False)
    made = vendor.new_id() if rank == 0 else pickle.loads(store.get("broadcast_from/0/0"))
    if rank == 0:
        store.set("broadcast_from/0/0", pickle.dumps(made))
    assert type(made) is vendor.Id
    comm, zero = vendor.join(made, 2, rank), vendors.Memory(vendor, np.zeros(1, np.float32))
    vendor.run("AllReduce", comm, zero.pointer, zero.pointer, zero.count, zero.type, vendor.OPS["SUM"])
    for weight in [MATRIX, values(0, 7, np.uint8)]:
        memory = vendors.Memory(vendor, weight if rank == 0 else 0 * weight)
        vendor.broadcast(comm, memory.pointer, memory.count, memory.type, 0)
        check(memory.read(), weight)
    vendor.destroy(comm)


def run(rank):
    vendor = (vendors.Ascend if IS_NPU else vendors.Nvidia)(rank)
    store = dist.PrefixStore("default_pg", dist.TCPStore("127.0.0.1", 29400, SIZE, rank == 0, LIMIT))
    world = (HcclGroup if IS_NPU else NcclGroup)(vendor, store, "0", rank, SIZE)
    for case in [messages, formats, reductions, parts, subgroup]:
        case(world, rank)
        world.barrier()
    world.close()
    if rank == 0:
        weight_sync(vendor, 0, 29401)
        weight_sync(vendor, 1, 29402)


forks.run([0, 2], run)
