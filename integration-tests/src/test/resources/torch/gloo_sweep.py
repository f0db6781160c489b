"""Makes each Gloo call with Python ranks alone, and again with some of them left to a JVM. GlooTest compares the two.

An argument is a job: SIZE:PORT:JVM_RANK,... This script writes the plan and the values, and each rank its checksums.
"""
import os
import sys
import zlib

import torch
import torch.distributed as dist

import forks

TYPES = ["float32", "float64", "float16", "bfloat16", "int8", "uint8", "int32", "int64", "bool", "complex64"]
ROOTED = ["send", "broadcast", "reduce", "gather", "scatter"]
WHOLE = ["send", "broadcast", "reduce", "allReduce", "allReduceList", "ring"]
IS_RECENT = tuple(int(part) for part in torch.__version__.split(".")[:2]) > (2, 7)
OFFSETS = 4096


def plan(size):
    calls = WHOLE + ["gather", "scatter", "allGather", "allGatherList", "reduceScatter", "allToAll", "allToAllSplits"]
    calls += ["reduceScatterList", "allToAllList"] if IS_RECENT else []
    # Past 2 MiB for each rank, Gloo gives a rank more than two segments.
    large = ((2 * size + 1) << 18) + 3
    for call in calls:
        for count in [0, 1, 7, 1001, 70001, large if call in WHOLE else large // size]:
            for root in range(size if call in ROOTED else 1):
                yield call, "float32", "SUM", root, count, "plain"
    yield "barrier", "float32", "SUM", 0, 0, "plain"
    yield "monitoredBarrier", "float32", "SUM", 0, 0, "plain"
    for name in TYPES:
        dtype = getattr(torch, name)
        ops = ["SUM"] if dtype.is_complex else ["SUM", "PRODUCT", "MIN", "MAX"]
        if dtype.is_floating_point or dtype.is_complex:
            ops += ["AVG"] if IS_RECENT else []
        elif dtype != torch.bool or IS_RECENT:
            ops += ["BAND", "BOR", "BXOR"]
        for op in ops:
            calls = ["allReduce"] if dtype.is_complex else ["allReduce", "reduce"]
            # The reduce_scatter_tensor of PyTorch 2.4 and 2.7 sums, whatever it is asked to do.
            calls += ["reduceScatter"] if not dtype.is_complex and (op == "SUM" or IS_RECENT) else []
            for call in calls:
                yield call, name, op, size - 1, 1001, "plain"
            if dtype.is_floating_point:
                yield "allReduce", name, op, 0, 1001, "special"
        yield "send", name, "SUM", 0, 33, "plain"
        yield "allGatherList", name, "SUM", 0, 33, "plain"


def make_values():
    torch.manual_seed(17)
    for name in TYPES:
        dtype = getattr(torch, name)
        length = OFFSETS + (6 << 20 if name == "float32" else 1 << 14)
        if dtype.is_floating_point or dtype.is_complex:
            yield name, "plain", torch.randn(length, dtype=dtype)
        else:
            yield name, "plain", torch.randint(-(1 << 40), 1 << 40, (length,)).remainder(3 if name == "bool" else 1 << 41).to(dtype)
        if dtype.is_floating_point:
            limits = torch.finfo(dtype)
            special = [float("nan"), float("inf"), -float("inf"), 0.0, -0.0, limits.max, -limits.max, limits.tiny / 4, 1, -3]
            yield name, "special", torch.tensor(special, dtype=dtype)[torch.randint(len(special), (1 << 14,))]


def raw(tensor):
    if tensor.numel() == 0:
        return b""
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return tensor.contiguous().view(torch.uint8).numpy()


def canonical(tensor):
    """A bool is any byte but 0. Which NaN an operation gives depends on how PyTorch was compiled."""
    if tensor.dtype == torch.bool:
        return tensor.view(torch.uint8) != 0
    return torch.nan_to_num(tensor, 12345.0, float("inf"), -float("inf")) if tensor.is_floating_point() else tensor


def carry_out(call, op, root, count, values, rank, size):
    """Returns the outputs."""
    def new(length):
        return torch.zeros(length, dtype=values.dtype)

    def parts():
        return list(values[: count * size].clone().view(size, count))

    own, out = values[:count].clone(), new(count)
    outs = [new(count) for _ in range(size)] if call not in WHOLE else []
    others = [peer for peer in range(size) if peer != rank]
    if call == "send":
        for peer in others if rank == root else []:
            dist.send(own, peer, tag=count)
        if rank != root:
            dist.recv(out, root, tag=count)
        return [out]
    if call == "ring":
        batch = [dist.P2POp(dist.isend, own, (rank + 1) % size), dist.P2POp(dist.irecv, out, (rank - 1) % size)]
        for work in dist.batch_isend_irecv(batch):
            work.wait()
        return [out]
    if call == "broadcast":
        dist.broadcast(own, root)
        return [own]
    if call == "reduce":
        dist.reduce(own, root, op)
        return [own] if rank == root else []
    if call == "allReduce":
        dist.all_reduce(own, op)
        return [own]
    if call == "allReduceList":
        both = [own, values[5:10].clone()]
        dist.all_reduce_coalesced(both, op)
        return both
    if call == "gather":
        dist.gather(own, outs if rank == root else None, root)
        return outs if rank == root else []
    if call == "scatter":
        dist.scatter(out, parts() if rank == root else None, root)
        return [out]
    if call == "allGather":
        out = new(count * size)
        dist.all_gather_into_tensor(out, own)
        return [out]
    if call == "allGatherList":
        dist.all_gather(outs, own)
        return outs
    if call == "reduceScatter":
        dist.reduce_scatter_tensor(out, torch.cat(parts()), op)
        return [out]
    if call == "reduceScatterList":
        dist.reduce_scatter(out, parts(), op)
        return [out]
    if call == "allToAll":
        out = new(count * size)
        dist.all_to_all_single(out, torch.cat(parts()))
        return [out]
    if call == "allToAllList":
        dist.all_to_all(outs, parts())
        return outs
    if call == "allToAllSplits":
        sent = [(2 * rank + peer) % 3 * count for peer in range(size)]
        received = [(2 * peer + rank) % 3 * count for peer in range(size)]
        out = new(sum(received))
        dist.all_to_all_single(out, values[: sum(sent)].clone(), received, sent)
        return [out]
    {"barrier": dist.barrier, "monitoredBarrier": dist.monitored_barrier}[call]()
    return []


def sweep(rank, size, port, label):
    if size == 3:
        dist.init_process_group("gloo", f"tcp://127.0.0.1:{port}", rank=rank, world_size=size)
    else:
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(size), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
        dist.init_process_group("gloo")
    with open(f"{label}-{size}-{rank}.txt", "w") as results:
        for index, case in enumerate(plan(size)):
            call, name, op, root, count, kind = case
            values = VALUES[name, kind][(31 * index + 1009 * rank) % OFFSETS :]
            checksum = 0
            for output in carry_out(call, getattr(dist.ReduceOp, op), root, count, values, rank, size):
                checksum = zlib.crc32(raw(canonical(output)), checksum)
            print(*case, checksum, file=results)
    # A rank that exits resets its connections, and what it has sent last may be lost.
    dist.barrier()


torch.set_num_threads(1)
VALUES = {(name, kind): values for name, kind, values in make_values()}
for (name, kind), values in VALUES.items():
    with open(f"{name}-{kind}.bin", "wb") as file:
        file.write(raw(values))
for job in sys.argv[1:]:
    size, port, jvms = job.split(":")
    size, port = int(size), int(port)
    with open(f"plan-{size}.txt", "w") as file:
        file.writelines(" ".join(map(str, case)) + "\n" for case in plan(size))
    forks.run(range(size), sweep, size, port + 100, "python")
    forks.run([rank for rank in range(size) if str(rank) not in jvms.split(",")], sweep, size, port, "mixed")
