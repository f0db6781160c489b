"""Ranks 0 and 2 of a job whose rank 1 is GlooCases.java. Each function has its counterpart there."""
import os
import signal

import torch
import torch.distributed as dist

import forks

JVM = 1


def received(count, source, tag=0, group=None):
    tensor = torch.zeros(count)
    dist.recv(tensor, source, group=group, tag=tag)
    return tensor.tolist()


def throws(call):
    try:
        call()
    except RuntimeError as error:
        assert "imed out" not in str(error), error
    else:
        raise AssertionError("no exception")


def tags_and_views(rank):
    if rank != 0:
        return
    sends = [dist.isend(torch.full((2,), float(tag)), JVM, tag=tag) for tag in (1, 2, 2**31 - 1)]
    for work in sends:
        work.wait()
    assert received(6, JVM) == [0, 3, 1, 4, 2, 5]
    assert received(17 * 19, JVM) == list(range(17 * 19))
    dist.send(torch.arange(17.0 * 19).flip(0), JVM)
    assert received(4, JVM) == [4, 5, 0, 1]
    dist.send(-torch.ones(2), JVM)


def any_source(rank):
    dist.send(torch.full((3,), float(rank)), JVM, tag=10 + rank)
    dist.barrier()
    tensor = torch.zeros(1)
    assert dist.recv(tensor, tag=5) == JVM and tensor.item() == 7
    dist.send(torch.ones(2), JVM, tag=6)


def overlapping_collectives(rank):
    tensors = [torch.full((1000,), float(rank + i)) for i in range(8)]
    for work in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
        work.wait()
    assert [tensor[-1].item() for tensor in tensors] == [3 + 3 * i for i in range(8)]


def total(rank, group):
    tensor = torch.tensor([10.0**rank])
    dist.all_reduce(tensor, group=group)
    return tensor.item()


def subgroups(rank):
    first = dist.new_group([1, 2])
    assert rank == 0 or total(rank, first) == 110
    # Under the init barrier every rank of the world must make every group.
    if "TORCH_DIST_INIT_BARRIER" not in os.environ:
        dist.new_group([0, 2])
    for _ in range(2):
        group = dist.new_group([0, 1])
        assert rank == 2 or total(rank, group) == 11


def hashed_name(rank):
    if rank != 0:
        return
    c10d = dist.distributed_c10d
    count = c10d._world.group_count
    name = c10d._process_group_name([0, 1], use_hashed_name=True)
    c10d._world.group_count = count
    dist.send(torch.tensor(list(name.encode()), dtype=torch.uint8), JVM)
    assert total(rank, dist.new_group([0, 1], use_local_synchronization=True)) == 11


def mismatches(rank):
    """Between Python ranks, the first of these aborts the process and the next two succeed."""
    calls = [
        lambda group: received(3, JVM, group=group),
        lambda group: received(5, JVM, group=group),
        lambda group: dist.send(torch.ones(3), JVM, group=group),
        lambda group: dist.send(torch.ones(5), JVM, group=group),
        lambda group: dist.all_reduce(torch.ones(400), group=group),
        lambda group: dist.barrier(group=group),
        lambda group: dist.broadcast(torch.ones(4), 0, group=group),
    ]
    for call in calls:
        group = dist.new_group([0, 1])
        if rank == 0:
            throws(lambda: call(group))


def run(rank):
    dist.init_process_group("gloo", "tcp://127.0.0.1:29400", rank=rank, world_size=3)
    for case in [tags_and_views, any_source, overlapping_collectives, subgroups, mismatches, hashed_name]:
        case(rank)
        dist.barrier()
    received(1, JVM)
    if rank == 2:
        os.kill(os.getpid(), signal.SIGKILL)


torch.set_num_threads(1)
statuses = forks.wait([forks.start(run, 0), forks.start(run, 2)])
assert statuses == [0, -signal.SIGKILL], statuses
