package io.ccl4j.hccl;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.generated.ascend.HcclRootInfo;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;

/** HCCL's functions, one checked method each. Handles and device addresses are longs. */
final class Hccl {
    /** By code. HcclGetErrorString is no help: in CANN 8 it throws a C++ exception for some codes. */
    private static final List<String> RESULTS = List.of(
            "success",
            "bad argument",
            "null pointer",
            "memory error",
            "internal error",
            "not supported",
            "not found",
            "resource unavailable",
            "system call failed",
            "timed out",
            "cannot open a file",
            "TCP connection failed",
            "RoCE connection failed",
            "TCP transfer failed",
            "RoCE transfer failed",
            "runtime call failed",
            "driver call failed",
            "profiling failed",
            "CCE call failed",
            "network error",
            "busy",
            "remote error",
            "suspended",
            "retry failed",
            "out of memory");

    private Hccl() {}

    static byte[] getRootInfo() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = HcclRootInfo.allocate(arena);
            check("HcclGetRootInfo", hccl_h.HcclGetRootInfo(info));
            return info.toArray(JAVA_BYTE);
        }
    }

    static long commInitRootInfo(int size, byte[] rootInfo, int rank) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment comm = arena.allocate(JAVA_LONG);
            check("HcclCommInitRootInfo", hccl_h.HcclCommInitRootInfo(size, copy(arena, rootInfo), rank, comm));
            return comm.get(JAVA_LONG, 0);
        }
    }

    static long commInitRootInfoConfig(int size, byte[] rootInfo, int rank, MemorySegment config) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment comm = arena.allocate(JAVA_LONG);
            check(
                    "HcclCommInitRootInfoConfig",
                    hccl_h.HcclCommInitRootInfoConfig(size, copy(arena, rootInfo), rank, config, comm));
            return comm.get(JAVA_LONG, 0);
        }
    }

    static long commInitClusterInfo(Path table, int rank) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment comm = arena.allocate(JAVA_LONG);
            check(
                    "HcclCommInitClusterInfo",
                    hccl_h.HcclCommInitClusterInfo(arena.allocateFrom(table.toString()), rank, comm));
            return comm.get(JAVA_LONG, 0);
        }
    }

    static long commInitClusterInfoConfig(Path table, int rank, MemorySegment config) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment comm = arena.allocate(JAVA_LONG);
            check(
                    "HcclCommInitClusterInfoConfig",
                    hccl_h.HcclCommInitClusterInfoConfig(arena.allocateFrom(table.toString()), rank, config, comm));
            return comm.get(JAVA_LONG, 0);
        }
    }

    static int getCommConfigCapability() {
        return hccl_h.HcclGetCommConfigCapability();
    }

    static String getCommName(long comm) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(hccl_h.COMM_NAME_MAX_LENGTH() + 1);
            check("HcclGetCommName", hccl_h.HcclGetCommName(ofAddress(comm), name));
            return name.getString(0);
        }
    }

    /** Throws what HCCL knows of a failure of the communicator's queued work. */
    static void getCommAsyncError(long comm) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment error = arena.allocate(JAVA_INT);
            check("HcclGetCommAsyncError", hccl_h.HcclGetCommAsyncError(ofAddress(comm), error));
            check("HcclGetCommAsyncError", error.get(JAVA_INT, 0));
        }
    }

    static void commDestroy(long comm) {
        check("HcclCommDestroy", hccl_h.HcclCommDestroy(ofAddress(comm)));
    }

    static void send(long buffer, long count, int type, int to, long comm, long stream) {
        check("HcclSend", hccl_h.HcclSend(ofAddress(buffer), count, type, to, ofAddress(comm), ofAddress(stream)));
    }

    static void recv(long buffer, long count, int type, int from, long comm, long stream) {
        check("HcclRecv", hccl_h.HcclRecv(ofAddress(buffer), count, type, from, ofAddress(comm), ofAddress(stream)));
    }

    static void batchSendRecv(MemorySegment items, int count, long comm, long stream) {
        check("HcclBatchSendRecv", hccl_h.HcclBatchSendRecv(items, count, ofAddress(comm), ofAddress(stream)));
    }

    /** The group ends even if a call in it fails, since the thread's later calls would otherwise only be collected. */
    static void group(Runnable calls) {
        check("HcclGroupStart", hccl_h.HcclGroupStart());
        try {
            calls.run();
        } catch (RuntimeException | Error e) {
            var _ = hccl_h.HcclGroupEnd();
            throw e;
        }
        check("HcclGroupEnd", hccl_h.HcclGroupEnd());
    }

    static void broadcast(long buffer, long count, int type, int root, long comm, long stream) {
        check(
                "HcclBroadcast",
                hccl_h.HcclBroadcast(ofAddress(buffer), count, type, root, ofAddress(comm), ofAddress(stream)));
    }

    static void allReduce(long in, long out, long count, int type, int op, long comm, long stream) {
        check(
                "HcclAllReduce",
                hccl_h.HcclAllReduce(
                        ofAddress(in), ofAddress(out), count, type, op, ofAddress(comm), ofAddress(stream)));
    }

    static void reduce(long in, long out, long count, int type, int op, int root, long comm, long stream) {
        check(
                "HcclReduce",
                hccl_h.HcclReduce(
                        ofAddress(in), ofAddress(out), count, type, op, root, ofAddress(comm), ofAddress(stream)));
    }

    static void allGather(long in, long out, long count, int type, long comm, long stream) {
        check(
                "HcclAllGather",
                hccl_h.HcclAllGather(ofAddress(in), ofAddress(out), count, type, ofAddress(comm), ofAddress(stream)));
    }

    static void reduceScatter(long in, long out, long count, int type, int op, long comm, long stream) {
        check(
                "HcclReduceScatter",
                hccl_h.HcclReduceScatter(
                        ofAddress(in), ofAddress(out), count, type, op, ofAddress(comm), ofAddress(stream)));
    }

    static void scatter(long in, long out, long count, int type, int root, long comm, long stream) {
        check(
                "HcclScatter",
                hccl_h.HcclScatter(
                        ofAddress(in), ofAddress(out), count, type, root, ofAddress(comm), ofAddress(stream)));
    }

    static void allGatherV(
            long in,
            long count,
            long out,
            MemorySegment counts,
            MemorySegment offsets,
            int type,
            long comm,
            long stream) {
        check(
                "HcclAllGatherV",
                hccl_h.HcclAllGatherV(
                        ofAddress(in),
                        count,
                        ofAddress(out),
                        counts,
                        offsets,
                        type,
                        ofAddress(comm),
                        ofAddress(stream)));
    }

    static void reduceScatterV(
            long in,
            MemorySegment counts,
            MemorySegment offsets,
            long out,
            long count,
            int type,
            int op,
            long comm,
            long stream) {
        check(
                "HcclReduceScatterV",
                hccl_h.HcclReduceScatterV(
                        ofAddress(in),
                        counts,
                        offsets,
                        ofAddress(out),
                        count,
                        type,
                        op,
                        ofAddress(comm),
                        ofAddress(stream)));
    }

    static void alltoAll(long in, long out, long count, int type, long comm, long stream) {
        check(
                "HcclAlltoAll",
                hccl_h.HcclAlltoAll(
                        ofAddress(in), count, type, ofAddress(out), count, type, ofAddress(comm), ofAddress(stream)));
    }

    static void alltoAllV(
            long in,
            MemorySegment inCounts,
            MemorySegment inOffsets,
            long out,
            MemorySegment outCounts,
            MemorySegment outOffsets,
            int type,
            long comm,
            long stream) {
        check(
                "HcclAlltoAllV",
                hccl_h.HcclAlltoAllV(
                        ofAddress(in),
                        inCounts,
                        inOffsets,
                        type,
                        ofAddress(out),
                        outCounts,
                        outOffsets,
                        type,
                        ofAddress(comm),
                        ofAddress(stream)));
    }

    private static MemorySegment copy(Arena arena, byte[] rootInfo) {
        return HcclRootInfo.allocate(arena).copyFrom(MemorySegment.ofArray(rootInfo));
    }

    private static void check(String function, int status) {
        if (status == hccl_h.HCCL_SUCCESS()) return;
        String meaning = status > 0 && status < RESULTS.size() ? RESULTS.get(status) + ". " : "";
        throw new NativeCallException(function, status, (meaning + Acl.recentError()).strip());
    }
}
