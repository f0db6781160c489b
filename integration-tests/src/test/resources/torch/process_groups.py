"""Stand-ins for torch_npu's and PyTorch's process groups on devices, which make their vendor calls on numpy arrays.

The real ones launch kernels, and so cannot run on the emulator. Only the store is PyTorch's own.
"""
import contextlib
import ctypes
import os
import pickle
from ctypes import c_int, c_uint32, c_uint64, c_void_p

import numpy as np
import torch
import torch.distributed as dist

from vendors import Memory


# HCCL may read a call's arrays until its work has ended.
KEPT = []


def numbers(values):
    KEPT.append((c_uint64 * len(values))(*values))
    return KEPT[-1]


def starts(counts):
    return [sum(counts[:i]) for i in range(len(counts))]


class Group:
    def __init__(self, vendor, parent_store, name, rank, size):
        self.vendor, self.name, self.rank, self.size, self.comms = vendor, name, rank, size, {}
        self.group_store = dist.PrefixStore(f"{name}/", parent_store)
        self.store = dist.PrefixStore(f"{self.DEVICE}/", self.group_store)

    def comm(self, key, size, rank, name, buffer_size):
        if key not in self.comms:
            if rank == 0:
                made = self.vendor.new_id()
                self.store.set(key, bytes(made))
                self.after_writing_id()
            else:
                stored = self.store.get(key)
                assert len(stored) == ctypes.sizeof(self.vendor.Id)
                made = self.vendor.Id.from_buffer_copy(stored)
                self.after_reading_id()
            self.comms[key] = self.vendor.join(made, size, rank, name, buffer_size)
        return self.comms[key]

    def after_writing_id(self):
        pass

    def after_reading_id(self):
        pass

    def whole(self):
        return self.comm("0", self.size, self.rank, f"group_name_{self.name}", 200)

    def pair(self, peer):
        """Returns the communicator, and the peer's rank in it."""
        buffer_size = int(os.environ.get("P2P_HCCL_BUFFSIZE", 20))
        if buffer_size == 0:
            return self.whole(), peer
        low, high = sorted([self.rank, peer])
        return self.comm(f"{low}:{high}", 2, int(self.rank == high), "", buffer_size), int(peer == high)

    def run(self, function, *arguments):
        self.vendor.run(function, self.whole(), *arguments)

    def put(self, array):
        return Memory(self.vendor, array)

    @contextlib.contextmanager
    def grouped(self):
        self.whole()
        self.vendor.group("Start")
        yield
        self.vendor.group("End")

    def message(self, function, array, peer):
        comm, there = self.pair(peer)
        memory = self.put(array)
        self.vendor.run(function, comm, memory.pointer, memory.count, memory.type, there)
        return memory.read()

    def batch(self, entries):
        """An entry is "Send" or "Recv", an array and a peer."""
        memories = [self.put(array) for _, array, _ in entries]
        with self.grouped():
            for (function, _, peer), memory in zip(entries, memories):
                self.run(function, memory.pointer, memory.count, memory.type, peer)
        return [memory.read() for memory in memories]

    def broadcast(self, array, root):
        memory = self.put(array)
        self.vendor.broadcast(self.whole(), memory.pointer, memory.count, memory.type, root)
        return memory.read()

    def reduce_natively(self, array, code, root):
        memory = self.put(array)
        function, more = ("AllReduce", []) if root is None else ("Reduce", [root])
        self.run(function, memory.pointer, memory.pointer, memory.count, memory.type, code, *more)
        return memory.read()

    def barrier(self):
        self.reduce_natively(np.ones(1, np.float32), self.vendor.OPS["SUM"], None)

    def all_gather_into_tensor(self, array):
        own, out = self.put(array), self.put(np.zeros(array.size * self.size, array.dtype))
        self.run("AllGather", own.pointer, out.pointer, own.count, own.type)
        return out.read()

    def reduce_scatter(self, array, counts):
        values, out = self.put(array), self.put(np.zeros(counts[self.rank], array.dtype))
        if len(set(counts)) == 1:
            self.run("ReduceScatter", values.pointer, out.pointer, out.count, out.type, self.vendor.OPS["SUM"])
        else:
            self.reduce_scatter_uneven(values, out, counts)
        return out.read()

    def reduce_each(self, values, out, counts):
        for root, (start, count) in enumerate(zip(starts(counts), counts)):
            result = out.pointer if root == self.rank else values.at(start)
            self.run("Reduce", values.at(start), result, c_uint64(count), out.type, self.vendor.OPS["SUM"], root)

    def with_own_part(self, array, counts):
        parts = [array if part == self.rank else np.zeros(count, array.dtype) for part, count in enumerate(counts)]
        return self.put(np.concatenate(parts))

    def broadcast_each(self, out, counts):
        for root, (start, count) in enumerate(zip(starts(counts), counts)):
            self.vendor.broadcast(self.whole(), out.at(start if count else 0), c_uint64(count), out.type, root)

    def close(self):
        for comm in self.comms.values():
            self.vendor.destroy(comm)


class SendRecvItem(ctypes.Structure):
    _fields_ = [("kind", c_int), ("buffer", c_void_p), ("count", c_uint64), ("type", c_int), ("peer", c_uint32)]


class HcclGroup(Group):
    DEVICE = "npu"
    IS_CANN_9 = os.environ.get("CCL4J_EMULATOR_PROFILE") == "cann-9"
    GROUPS_BATCHES = IS_CANN_9 and os.environ.get("CCL4J_TORCH_NPU_BATCH") != "list"

    def after_writing_id(self):
        self.store.set("version_key", "2.10.0")

    def after_reading_id(self):
        self.store.get("version_key")

    def batch(self, entries):
        if self.GROUPS_BATCHES:
            return super().batch(entries)
        memories = [self.put(array) for _, array, _ in entries]
        items = [SendRecvItem(function == "Recv", memory.pointer, memory.count, memory.type, peer)
                 for (function, _, peer), memory in zip(entries, memories)]
        KEPT.append((SendRecvItem * len(items))(*items))
        self.run("BatchSendRecv", KEPT[-1], len(items))
        return [memory.read() for memory in memories]

    def reduce(self, array, op, root=None):
        wide = array.astype(np.int32) if array.dtype in (bool, np.uint8) else array
        wide = wide * np.float32(0.5) if op == "HALVED_SUM" else wide
        result = self.reduce_natively(wide, self.vendor.OPS.get(op, self.vendor.OPS["SUM"]), root)
        return (result / self.size if op == "AVG" else result).astype(array.dtype)

    def all_gather(self, array, counts):
        if len(set(counts)) == 1:
            padded = np.concatenate([array, np.zeros(-array.nbytes % 512 // array.itemsize, array.dtype)])
            return self.all_gather_into_tensor(padded).reshape(self.size, -1)[:, : array.size].ravel()
        own, out = self.put(array), self.with_own_part(array, counts)
        if all(counts) and hasattr(self.vendor.library, "HcclAllGatherV"):
            self.run("AllGatherV", own.pointer, own.count, out.pointer, numbers(counts), numbers(starts(counts)), own.type)
        else:
            self.broadcast_each(out, counts)
        return out.read()

    def reduce_scatter_uneven(self, values, out, counts):
        if not hasattr(self.vendor.library, "HcclReduceScatterV"):
            return self.reduce_each(values, out, counts)
        parts = numbers(counts), numbers(starts(counts))
        self.run("ReduceScatterV", values.pointer, *parts, out.pointer, out.count, out.type, self.vendor.OPS["SUM"])

    def gather(self, array, root):
        pickles = [pickle.dumps(torch.Size(array.shape) if self.rank == root else None)] * self.size
        lengths = self.broadcast(np.array([len(each) for each in pickles], np.int64), root)
        joined = np.frombuffer(b"".join(pickles), np.uint8) if self.rank == root else np.zeros(lengths.sum(), np.uint8)
        shapes = [pickle.loads(part.tobytes()) for part in np.split(self.broadcast(joined, root), lengths.cumsum()[:-1])]
        return self.all_gather(array, [torch.empty(shape).numel() for shape in shapes])

    def scatter(self, array, root):
        values, out = self.put(array), self.put(np.zeros(array.size // self.size, array.dtype))
        self.run("Scatter", values.pointer, out.pointer, out.count, out.type, root)
        return out.read()

    def all_to_all(self, array, received=None, sent=None):
        values, out = self.put(array), self.put(np.zeros(sum(received) if received else array.size, array.dtype))
        if received:
            self.run("AlltoAllV", values.pointer, numbers(sent), numbers(starts(sent)), out.type,
                     out.pointer, numbers(received), numbers(starts(received)), out.type)
        else:
            count = c_uint64(array.size // self.size)
            self.run("AlltoAll", values.pointer, count, out.type, out.pointer, count, out.type)
        return out.read()


class NcclGroup(Group):
    DEVICE = "cuda"
    HAS_DEVICE_ID = os.environ.get("CCL4J_NCCL_PAIRS") == "off"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        if self.HAS_DEVICE_ID:
            self.whole()

    def pair(self, peer):
        return (self.whole(), peer) if self.HAS_DEVICE_ID else super().pair(peer)

    def reduce(self, array, op, root=None):
        if op != "HALVED_SUM":
            return self.reduce_natively(array, self.vendor.OPS["MAX" if array.dtype == bool and op == "SUM" else op], root)
        code, factor = c_int(), ctypes.c_float(0.5)
        assert not self.vendor.library.ncclRedOpCreatePreMulSum(ctypes.byref(code), ctypes.byref(factor), 7, 1, self.whole())
        result = self.reduce_natively(array, code, root)
        assert not self.vendor.library.ncclRedOpDestroy(code, self.whole())
        return result

    def all_gather(self, array, counts):
        if len(set(counts)) == 1:
            return self.all_gather_into_tensor(array)
        out = self.with_own_part(array, counts)
        with self.grouped():
            self.broadcast_each(out, counts)
        return out.read()

    def reduce_scatter_uneven(self, values, out, counts):
        with self.grouped():
            self.reduce_each(values, out, counts)

    def others(self):
        return [peer for peer in range(self.size) if peer != self.rank]

    def gather(self, array, root):
        if self.rank != root:
            return self.batch([("Send", array, root)])
        parts = self.batch([("Recv", np.zeros_like(array), peer) for peer in self.others()])
        return np.concatenate(parts[:root] + [array] + parts[root:])

    def scatter(self, array, root):
        parts = np.split(array, self.size)
        if self.rank != root:
            return self.batch([("Recv", np.zeros_like(parts[0]), root)])[0]
        self.batch([("Send", parts[peer], peer) for peer in self.others()])
        return parts[root]

    def all_to_all(self, array, received=None, sent=None):
        even = [array.size // self.size] * self.size
        parts, entries = np.split(array, starts(sent or even)[1:]), []
        for peer, count in enumerate(received or even):
            entries += [("Send", parts[peer], peer), ("Recv", np.zeros(count, array.dtype), peer)]
        entries = [entry for entry in entries if entry[1].size]
        return np.concatenate([part for entry, part in zip(entries, self.batch(entries)) if entry[0] == "Recv"])
