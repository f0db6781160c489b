package io.ccl4j.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.generated.cuda.ncclUniqueId;
import io.ccl4j.bindings.generated.cuda.nccl_h;
import io.ccl4j.bindings.internal.Natives;
import io.ccl4j.bindings.internal.SignalHandlers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * NCCL's functions, one checked method each. Handles and device addresses are longs. A method that returns a boolean
 * says whether its call is over, rather than still in progress on a thread of NCCL's.
 */
final class Nccl {
    private Nccl() {}

    static NcclVersion getVersion() {
        MemorySegment out = Natives.out();
        check("ncclGetVersion", nccl_h.ncclGetVersion(out));
        return new NcclVersion(out.get(JAVA_INT, 0));
    }

    static byte[] getUniqueId() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment id = ncclUniqueId.allocate(arena);
            // Some releases load their network plugins as early as this.
            SignalHandlers.guard("NCCL", () -> check("ncclGetUniqueId", nccl_h.ncclGetUniqueId(id)));
            return id.toArray(JAVA_BYTE);
        }
    }

    /** NCCL may use {@code comm} and {@code config} until the communicator is ready or aborted. */
    static boolean commInitRankConfig(MemorySegment comm, int size, byte[] id, int rank, MemorySegment config) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment copy = ncclUniqueId.allocate(arena).copyFrom(MemorySegment.ofArray(id));
            return check("ncclCommInitRankConfig", nccl_h.ncclCommInitRankConfig(comm, size, copy, rank, config));
        } catch (NativeCallException e) {
            // An early failure leaves a group open on this thread, which would swallow all its later calls.
            nccl_h.ncclGroupEnd();
            throw e;
        }
    }

    /** A failure is reported under the name of {@code latest}, the call that NCCL was working on. */
    static boolean commGetAsyncError(long comm, String latest) {
        MemorySegment out = Natives.out();
        check("ncclCommGetAsyncError", nccl_h.ncclCommGetAsyncError(ofAddress(comm), out));
        return check(latest, out.get(JAVA_INT, 0));
    }

    static int commCount(long comm) {
        MemorySegment out = Natives.out();
        check("ncclCommCount", nccl_h.ncclCommCount(ofAddress(comm), out));
        return out.get(JAVA_INT, 0);
    }

    /** The device memory that the communicator holds now. */
    static long commMemStats(long comm) {
        MemorySegment out = Natives.out();
        check("ncclCommMemStats", nccl_h.ncclCommMemStats(ofAddress(comm), nccl_h.ncclStatGpuMemTotal(), out));
        return out.get(JAVA_LONG, 0);
    }

    static boolean commFinalize(long comm) {
        return check("ncclCommFinalize", nccl_h.ncclCommFinalize(ofAddress(comm)));
    }

    static void commDestroy(long comm) {
        check("ncclCommDestroy", nccl_h.ncclCommDestroy(ofAddress(comm)));
    }

    static void commAbort(long comm) {
        check("ncclCommAbort", nccl_h.ncclCommAbort(ofAddress(comm)));
    }

    /** The factor is the low bytes of {@code factorBits}, which both supported processors store first. */
    static int redOpCreatePreMulSum(long factorBits, int type, long comm) {
        MemorySegment out = Natives.out();
        MemorySegment factor = out.asSlice(Long.BYTES);
        factor.set(JAVA_LONG, 0, factorBits);
        check(
                "ncclRedOpCreatePreMulSum",
                nccl_h.ncclRedOpCreatePreMulSum(out, factor, type, nccl_h.ncclScalarHostImmediate(), ofAddress(comm)));
        return out.get(JAVA_INT, 0);
    }

    static boolean redOpDestroy(int op, long comm) {
        return check("ncclRedOpDestroy", nccl_h.ncclRedOpDestroy(op, ofAddress(comm)));
    }

    /** Makes calls between ncclGroupStart and ncclGroupEnd. The group ends even if one of them fails. */
    static boolean group(Runnable calls) {
        check("ncclGroupStart", nccl_h.ncclGroupStart());
        try {
            calls.run();
        } catch (RuntimeException | Error e) {
            nccl_h.ncclGroupEnd();
            throw e;
        }
        return check("ncclGroupEnd", nccl_h.ncclGroupEnd());
    }

    static boolean send(long buffer, long count, int type, int to, long comm, long stream) {
        return check(
                "ncclSend", nccl_h.ncclSend(ofAddress(buffer), count, type, to, ofAddress(comm), ofAddress(stream)));
    }

    static boolean recv(long buffer, long count, int type, int from, long comm, long stream) {
        return check(
                "ncclRecv", nccl_h.ncclRecv(ofAddress(buffer), count, type, from, ofAddress(comm), ofAddress(stream)));
    }

    static boolean broadcast(long in, long out, long count, int type, int root, long comm, long stream) {
        return check(
                "ncclBroadcast",
                nccl_h.ncclBroadcast(
                        ofAddress(in), ofAddress(out), count, type, root, ofAddress(comm), ofAddress(stream)));
    }

    static boolean allReduce(long in, long out, long count, int type, int op, long comm, long stream) {
        return check(
                "ncclAllReduce",
                nccl_h.ncclAllReduce(
                        ofAddress(in), ofAddress(out), count, type, op, ofAddress(comm), ofAddress(stream)));
    }

    static boolean reduce(long in, long out, long count, int type, int op, int root, long comm, long stream) {
        return check(
                "ncclReduce",
                nccl_h.ncclReduce(
                        ofAddress(in), ofAddress(out), count, type, op, root, ofAddress(comm), ofAddress(stream)));
    }

    static boolean allGather(long in, long out, long count, int type, long comm, long stream) {
        return check(
                "ncclAllGather",
                nccl_h.ncclAllGather(ofAddress(in), ofAddress(out), count, type, ofAddress(comm), ofAddress(stream)));
    }

    static boolean reduceScatter(long in, long out, long count, int type, int op, long comm, long stream) {
        return check(
                "ncclReduceScatter",
                nccl_h.ncclReduceScatter(
                        ofAddress(in), ofAddress(out), count, type, op, ofAddress(comm), ofAddress(stream)));
    }

    private static boolean check(String function, int status) {
        if (status == nccl_h.ncclSuccess()) return true;
        if (status == nccl_h.ncclInProgress()) return false;
        throw new NativeCallException(function, status, describe(status));
    }

    /** NCCL keeps one text for the whole process and never clears it, so it may be about another call. */
    private static String describe(int status) {
        String latest = Natives.text(nccl_h.ncclGetLastError(NULL));
        String meaning = Natives.text(nccl_h.ncclGetErrorString(status));
        return latest.isEmpty() ? meaning : meaning + ". NCCL's latest warning: " + latest + remedy(latest);
    }

    private static String remedy(String warning) {
        if (warning.contains("driver version is insufficient")) {
            return ". Update the driver, or install an NCCL that was built for the driver's CUDA version";
        }
        if (warning.contains("libnvidia-ml")) {
            return ". NCCL needs the driver's NVML; in a container, add utility to NVIDIA_DRIVER_CAPABILITIES";
        }
        return warning.contains("/dev/shm") ? ". Give /dev/shm more room, as with Docker's --shm-size" : "";
    }
}
