"""ACL with HCCL, and CUDA with NCCL, through ctypes. The libraries are the emulator's, in the folder $EMULATOR."""
import ctypes
import os
from ctypes import byref, c_char, c_int, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np


def load(name):
    return ctypes.CDLL(os.path.join(os.environ["EMULATOR"], "lib64", name), ctypes.RTLD_GLOBAL)


def call(library, function, *arguments):
    status = getattr(library, function)(*arguments)
    assert status == 0, f"{function} has returned {status}"


def host(array):
    return c_void_p(array.ctypes.data)


class Memory:
    """A copy of an array on the device. It is never freed, since the process is short."""

    def __init__(self, vendor, array):
        self.vendor, self.array = vendor, np.ascontiguousarray(array).copy()
        self.pointer = vendor.allocate(max(self.array.nbytes, 1))
        self.count, self.type = c_uint64(self.array.size), vendor.TYPES[self.array.dtype.name]
        if self.array.size:
            vendor.upload(self.pointer, self.array)

    def at(self, element):
        return c_void_p(self.pointer.value + int(element) * self.array.itemsize)

    def read(self):
        self.vendor.synchronize()
        if self.array.size:
            self.vendor.download(self.array, self.pointer)
        return self.array


class hcclUniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_byte * 4108)]


class ncclUniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_byte * 128)]


class HcclCommConfig(ctypes.Structure):
    _fields_ = [
        ("size", c_uint64), ("magic", c_uint32), ("version", c_uint32), ("reserved", c_uint64),
        ("buffer_size", c_uint32), ("deterministic", c_uint32), ("name", c_char * 128), ("udi", c_char * 128),
        ("expansion_mode", c_uint32), ("traffic_class", c_uint32), ("service_level", c_uint32),
    ]


class Ascend:
    Id = hcclUniqueId
    TYPES = {"int32": 2, "float16": 3, "float32": 4, "int64": 5, "uint8": 7, "bool": 7}
    OPS = {"SUM": 0, "PRODUCT": 1, "MAX": 2, "MIN": 3}

    def __init__(self, device):
        self.acl, self.library, self.stream = load("libascendcl.so"), load("libhccl.so"), c_void_p()
        call(self.acl, "aclInit", None)
        call(self.acl, "aclrtSetDevice", device)
        call(self.acl, "aclrtCreateStream", byref(self.stream))

    def allocate(self, size):
        pointer = c_void_p()
        call(self.acl, "aclrtMalloc", byref(pointer), c_size_t(size), 0)
        return pointer

    def upload(self, pointer, array):
        call(self.acl, "aclrtMemcpy", pointer, c_size_t(array.nbytes), host(array), c_size_t(array.nbytes), 1)

    def download(self, array, pointer):
        call(self.acl, "aclrtMemcpy", host(array), c_size_t(array.nbytes), pointer, c_size_t(array.nbytes), 2)

    def synchronize(self):
        call(self.acl, "aclrtSynchronizeStream", self.stream)

    def new_id(self):
        made = self.Id()
        call(self.library, "HcclGetRootInfo", byref(made))
        return made

    def join(self, made, size, rank, name=None, buffer_size=200):
        comm, unset = c_void_p(), 0xFFFFFFFF
        if name is None:
            call(self.library, "HcclCommInitRootInfo", size, byref(made), rank, byref(comm))
        else:
            config = HcclCommConfig(ctypes.sizeof(HcclCommConfig), 0xF0F0F0F0, 5, 0, buffer_size, unset, name.encode(), b"", 0, unset, unset)
            call(self.library, "HcclCommInitRootInfoConfig", size, byref(made), rank, byref(config), byref(comm))
        return comm

    def run(self, function, comm, *arguments):
        call(self.library, "Hccl" + function, *arguments, comm, self.stream)

    def group(self, step):
        call(self.library, "HcclGroup" + step)

    def broadcast(self, comm, pointer, count, data_type, root):
        self.run("Broadcast", comm, pointer, count, data_type, root)

    def destroy(self, comm):
        call(self.library, "HcclCommDestroy", comm)


class Nvidia:
    Id = ncclUniqueId
    TYPES = {"uint8": 1, "bool": 1, "int32": 2, "int64": 4, "float16": 6, "float32": 7}
    OPS = {"SUM": 0, "PRODUCT": 1, "MAX": 2, "MIN": 3, "AVG": 4}

    def __init__(self, device):
        self.cuda, self.library, self.stream = load("libcuda.so.1"), load("libnccl.so.2"), c_void_p()
        context, handle = c_void_p(), c_int()
        call(self.cuda, "cuInit", 0)
        call(self.cuda, "cuDeviceGet", byref(handle), device)
        call(self.cuda, "cuDevicePrimaryCtxRetain", byref(context), handle)
        call(self.cuda, "cuCtxSetCurrent", context)
        call(self.cuda, "cuStreamCreate", byref(self.stream), 1)

    def allocate(self, size):
        pointer = c_void_p()
        call(self.cuda, "cuMemAlloc_v2", byref(pointer), c_size_t(size))
        return pointer

    def upload(self, pointer, array):
        call(self.cuda, "cuMemcpyHtoDAsync_v2", pointer, host(array), c_size_t(array.nbytes), self.stream)
        self.synchronize()

    def download(self, array, pointer):
        call(self.cuda, "cuMemcpyDtoHAsync_v2", host(array), pointer, c_size_t(array.nbytes), self.stream)
        self.synchronize()

    def synchronize(self):
        call(self.cuda, "cuStreamSynchronize", self.stream)

    def new_id(self):
        made = self.Id()
        call(self.library, "ncclGetUniqueId", byref(made))
        return made

    def join(self, made, size, rank, name=None, buffer_size=None):
        comm = c_void_p()
        call(self.library, "ncclCommInitRankConfig", byref(comm), size, made, rank, None)
        return comm

    def run(self, function, comm, *arguments):
        call(self.library, "nccl" + function, *arguments, comm, self.stream)

    def group(self, step):
        call(self.library, "ncclGroup" + step)

    def broadcast(self, comm, pointer, count, data_type, root):
        self.run("Broadcast", comm, pointer, pointer, count, data_type, root)

    def destroy(self, comm):
        call(self.library, "ncclCommDestroy", comm)
