"""The jobs of scripts/compare, on PyTorch: torch_jobs.py gloo|nccl RANKS MILLIS JOB..."""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

BATCHES = 5
BLOCK = 16
WINDOW = 32

Batch = Callable[[int], int]
"""Makes this many runs, and returns the nanoseconds that count."""


def repeated(work: Callable[[], object]) -> Batch:
    def batch(repeats: int) -> int:
        start = time.perf_counter_ns()
        for _ in range(repeats):
            work()
        return time.perf_counter_ns() - start

    return batch


def micros(batch: Batch, millis: int) -> float:
    """Times work as ccl4j's Stopwatch does."""

    def slowest(repeats: int) -> int:
        nanos = torch.tensor([batch(repeats)])
        dist.all_reduce(nanos, dist.ReduceOp.MAX)
        return max(1, int(nanos))

    limit = millis * 10**6
    repeats, spent = 1, 0
    slowest(repeats)
    while spent < limit:
        took = slowest(repeats)
        repeats = max(1, min(round(repeats * limit / BATCHES / took), 8 * repeats))
        spent += took
    return statistics.median(slowest(repeats) for _ in range(BATCHES)) / 1e3 / repeats


def check(right: object) -> None:
    if not right:
        raise AssertionError("wrong result")


def ping_pong(size: int, millis: int) -> float:
    rank = dist.get_rank()
    sent, received = torch.full((size // 4,), rank + 1.0), torch.zeros(size // 4)

    def run() -> None:
        if rank == 0:
            dist.send(sent, 1)
        dist.recv(received, 1 - rank)
        if rank == 1:
            dist.send(sent, 0)

    result = micros(repeated(run), millis) / 2
    check((received == 2 - rank).all())
    return result


def all_reduce(size: int, millis: int) -> float:
    values = torch.zeros(size // 4)
    result = micros(repeated(lambda: dist.all_reduce(values)), millis)
    dist.all_reduce(values.fill_(dist.get_rank() + 1))
    check((values == sum(range(dist.get_world_size() + 1))).all())
    return result


def cast(direction: str, dtype: str, rows: int, columns: int, millis: int) -> float:
    plain = torch.ones(rows, columns, dtype=getattr(torch, dtype))
    blocked = torch.zeros(columns // BLOCK, rows // BLOCK, BLOCK, BLOCK, dtype=plain.dtype)
    permuted = plain.view(rows // BLOCK, BLOCK, columns // BLOCK, BLOCK).permute(2, 0, 1, 3)
    target, source = (blocked, permuted) if direction == "to-nz" else (permuted, blocked)
    result = micros(repeated(lambda: target.copy_(source)), millis)
    check(torch.equal(target, source))
    return result


def on_gpu(measure: str, size: int, millis: int) -> float:
    values = torch.zeros(size // 4, device="cuda")

    def enqueue() -> None:
        dist.all_reduce(values)

    def complete() -> None:
        enqueue()
        torch.cuda.synchronize()

    def windows(repeats: int) -> int:
        nanos = 0
        for done in range(0, repeats, WINDOW):
            nanos += repeated(enqueue)(min(WINDOW, repeats - done))
            torch.cuda.synchronize()
        return nanos

    result = micros(windows if measure == "enqueue" else repeated(complete), millis)
    values.fill_(1)
    complete()
    check((values == dist.get_world_size()).all())
    if str(Path(sys.prefix).resolve() / "lib" / "libnccl.so") not in Path("/proc/self/maps").read_text():
        raise RuntimeError(f"PyTorch does not use the libnccl in {sys.prefix}, as ccl4j does")
    return result


def measure(job: str, millis: int) -> float:
    match job.split(":"):
        case ["ping-pong", size]:
            return ping_pong(int(size), millis)
        case ["all-reduce", size]:
            return all_reduce(int(size), millis)
        case ["to-nz" | "from-nz" as direction, dtype, rows, columns]:
            return cast(direction, dtype, int(rows), int(columns), millis)
        case ["enqueue" | "complete" as what, size]:
            return on_gpu(what, int(size), millis)
        case _:
            raise ValueError(f"unknown job {job}")


def run_rank(backend: str, rank: int, ranks: int, store: Path, millis: int, jobs: list[str]) -> None:
    torch.set_num_threads(1)
    if backend == "nccl":
        gpus = torch.cuda.device_count()
        if gpus == 1:
            # NCCL lets ranks share a GPU if they seem to be on different hosts.
            os.environ.update(NCCL_HOSTID=f"rank-{rank}", NCCL_IB_DISABLE="1", NCCL_NVLS_ENABLE="0")
        torch.cuda.set_device(rank % gpus)
    backends = "cpu:gloo,cuda:nccl" if backend == "nccl" else backend
    dist.init_process_group(backends, store.as_uri(), timedelta(minutes=1), ranks, rank)
    for job in jobs:
        figure = measure(job, millis)
        if rank == 0:
            print("result", job, figure, flush=True)
    dist.all_reduce(torch.zeros(1))  # No rank leaves while another still reads from it.
    dist.destroy_process_group()


def main(backend: str, ranks: str, millis: str, *jobs: str) -> int:
    # Forking spares each rank the import of PyTorch.
    fork = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        processes = [
            fork.Process(target=run_rank, args=(backend, rank, int(ranks), store, int(millis), list(jobs)))
            for rank in range(int(ranks))
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    return int(any(process.exitcode for process in processes))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
