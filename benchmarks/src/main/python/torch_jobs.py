"""The jobs of scripts/compare, on PyTorch: torch_jobs.py gloo|nccl RANKS WARM_UP_MILLIS MILLIS JOB...

If JVM_RANK holds a command, a word on each line, that command is rank 0 of a pair.
"""

import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import torch
import torch.distributed as dist

PASSES = 5
BLOCK = 16
WINDOW = 32
PERIOD = 61

Pass = Callable[[int], int]
"""Makes this many calls, and returns the nanoseconds that count."""


class Timing(NamedTuple):
    warm_up_millis: int
    millis: int


def back_to_back(call: Callable[[], object]) -> Pass:
    def run(calls: int) -> int:
        start = time.perf_counter_ns()
        for _ in range(calls):
            call()
        return time.perf_counter_ns() - start

    return run


def rewriting(call: Callable[[], object], *buffers: torch.Tensor) -> Pass:
    """Before each call, and outside its time, overwrites the buffers and waits for the other ranks."""
    values = itertools.cycle(range(0x38, 0x40))

    def run(calls: int) -> int:
        nanos = 0
        for value in itertools.islice(values, calls):
            for buffer in buffers:
                buffer.view(torch.uint8).fill_(value)
            dist.barrier()
            start = time.perf_counter_ns()
            call()
            nanos += time.perf_counter_ns() - start
        return nanos

    return run


def slowest(nanos: int) -> int:
    largest = torch.tensor([nanos])
    dist.all_reduce(largest, dist.ReduceOp.MAX)
    return int(largest)


def time_passes(run: Pass, timing: Timing) -> list[float]:
    """Warms up, and returns the microseconds of one call in each pass, as Passes.java does."""
    slowest(0)
    calls, spent, start = 1, 0, time.perf_counter_ns()
    while spent < timing.warm_up_millis * 1e6:
        run(calls)
        now = slowest(time.perf_counter_ns() - start)
        calls = max(1, min(round(calls * timing.millis * 1e6 / PASSES / (now - spent + 1)), 8 * calls))
        spent = now
    return [slowest(run(calls)) / 1e3 / calls for _ in range(PASSES)]


def check(right: object) -> None:
    if not right:
        raise AssertionError("wrong result")


def known(rank: int, count: int) -> torch.Tensor:
    """A rank's input in the call whose result is checked."""
    return (1 + rank + 2 * torch.arange(float(PERIOD))).repeat(count // PERIOD + 1)[:count]


def ping_pong(count: int, timing: Timing) -> list[float]:
    rank = dist.get_rank()
    sent, received = torch.empty(count), torch.empty(count)

    def call() -> None:
        if rank == 0:
            dist.send(sent, 1)
        dist.recv(received, 1 - rank)
        if rank == 1:
            dist.send(sent, 0)

    # The time is halved before the ranks compare theirs, as a JVM rank does it.
    round_trips = rewriting(call, sent, received)
    result = time_passes(lambda calls: round_trips(calls) // 2, timing)
    sent.copy_(known(rank, count))
    call()
    check(torch.equal(received, known(1 - rank, count)))
    return result


def all_reduce(count: int, timing: Timing) -> list[float]:
    values = torch.empty(count)
    result = time_passes(rewriting(lambda: dist.all_reduce(values), values), timing)
    dist.all_reduce(values.copy_(known(dist.get_rank(), count)))
    ranks = dist.get_world_size()
    check(torch.equal(values, ranks * known(0, count) + sum(range(ranks))))
    return result


def cast(direction: str, dtype: str, rows: int, columns: int, timing: Timing) -> list[float]:
    plain = torch.empty(rows, columns, dtype=getattr(torch, dtype))
    blocked = torch.empty(columns // BLOCK, rows // BLOCK, BLOCK, BLOCK, dtype=plain.dtype)
    permuted = plain.view(rows // BLOCK, BLOCK, columns // BLOCK, BLOCK).permute(2, 0, 1, 3)
    target, source = (blocked, permuted) if direction == "to-nz" else (permuted, blocked)
    result = time_passes(rewriting(lambda: target.copy_(source), plain, blocked), timing)
    plain.copy_(known(0, rows * columns).view(rows, columns))
    check(torch.equal(target.copy_(source), source))
    return result


def on_gpu(measure: str, size: int, timing: Timing) -> list[float]:
    values = torch.zeros(size // 4, device="cuda")

    def enqueue() -> None:
        dist.all_reduce(values)

    def complete() -> None:
        enqueue()
        torch.cuda.synchronize()

    def windows(calls: int) -> int:
        nanos = 0
        for done in range(0, calls, WINDOW):
            nanos += back_to_back(enqueue)(min(WINDOW, calls - done))
            torch.cuda.synchronize()
        return nanos

    result = time_passes(windows if measure == "enqueue" else back_to_back(complete), timing)
    values.fill_(1)
    complete()
    check((values == dist.get_world_size()).all())
    if str(Path(sys.prefix).resolve() / "lib" / "libnccl.so") not in Path("/proc/self/maps").read_text():
        raise RuntimeError(f"PyTorch does not use the libnccl in {sys.prefix}, as ccl4j does")
    return result


def measure(job: str, timing: Timing) -> list[float]:
    match job.split(":"):
        case ["ping-pong", size]:
            return ping_pong(int(size) // 4, timing)
        case ["all-reduce", size]:
            return all_reduce(int(size) // 4, timing)
        case ["to-nz" | "from-nz" as direction, dtype, rows, columns]:
            return cast(direction, dtype, int(rows), int(columns), timing)
        case ["enqueue" | "complete" as what, size]:
            return on_gpu(what, int(size), timing)
        case _:
            raise ValueError(f"unknown job {job}")


def run_rank(backend: str, rank: int, ranks: int, store: Path, timing: Timing, jobs: list[str]) -> None:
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
        for figure in measure(job, timing):
            if rank == 0:
                print("result", job, figure, flush=True)
    dist.all_reduce(torch.zeros(1))  # No rank leaves while another still reads from it.
    dist.destroy_process_group()


def run_beside_jvm(command: list[str], timing: Timing, job: str) -> None:
    """The JVM prints the results."""
    torch.set_num_threads(1)
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    settings = dict(RANK="0", WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(store.port))
    settings.update(CCL4J_PROTOCOL="torch", CCL4J_BACKEND="cpu", CCL4J_EXTERNAL_STORE="1")
    with subprocess.Popen([*command, *map(str, timing), job], env=os.environ | settings) as jvm:
        dist.init_process_group("gloo", None, timedelta(minutes=1), 2, 1, dist.PrefixStore("default_pg", store))
        try:
            measure(job, timing)
            check(jvm.wait() == 0)
        finally:
            dist.destroy_process_group()


def main(backend: str, ranks: str, warm_up_millis: str, millis: str, *jobs: str) -> int:
    timing = Timing(int(warm_up_millis), int(millis))
    if "JVM_RANK" in os.environ:
        for job in jobs:
            run_beside_jvm(os.environ["JVM_RANK"].splitlines(), timing, job)
        return 0
    # Forking spares each rank the import of PyTorch.
    fork = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        processes = [
            fork.Process(target=run_rank, args=(backend, rank, int(ranks), store, timing, list(jobs)))
            for rank in range(int(ranks))
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    return int(any(process.exitcode for process in processes))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
