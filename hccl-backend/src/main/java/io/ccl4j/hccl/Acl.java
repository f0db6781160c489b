package io.ccl4j.hccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.internal.Natives;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The runtime's functions, one checked method each. Handles and device addresses are longs. */
final class Acl {
    private static final int IPC_KEY_BYTES = 65;

    private Acl() {}

    /** Returns false if an engine in this process has come first, which is harmless. */
    static boolean init() {
        int status = acl_h.aclInit(NULL);
        if (status == acl_h.ACL_ERROR_REPEAT_INITIALIZE()) recentError();
        else check("aclInit", status);
        return status == acl_h.ACL_SUCCESS();
    }

    static void finalizeAll() {
        check("aclFinalize", acl_h.aclFinalize());
    }

    static void finalizeReference() {
        check("aclFinalizeReference", acl_h.aclFinalizeReference(NULL));
    }

    /** The version of one of CANN's packages, or nothing if the installation does not record it. */
    static String packageVersion(String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment version = arena.allocate(acl_h.ACL_PKG_VERSION_MAX_SIZE());
            if (acl_h.aclsysGetVersionStr(arena.allocateFrom(name), version) == acl_h.ACL_SUCCESS())
                return version.getString(0).strip();
            recentError();
            return "";
        }
    }

    static String getVersion() {
        MemorySegment out = Natives.out();
        check("aclrtGetVersion", acl_h.aclrtGetVersion(out, out.asSlice(4), out.asSlice(8)));
        return out.get(JAVA_INT, 0) + "." + out.get(JAVA_INT, 4) + "." + out.get(JAVA_INT, 8);
    }

    static String getSocName() {
        return Natives.text(acl_h.aclrtGetSocName());
    }

    static int getDeviceCount() {
        MemorySegment out = Natives.out();
        check("aclrtGetDeviceCount", acl_h.aclrtGetDeviceCount(out));
        return out.get(JAVA_INT, 0);
    }

    static void setDevice(int device) {
        check("aclrtSetDevice", acl_h.aclrtSetDevice(device));
    }

    static void deviceTaskAbort(int device, int milliseconds) {
        check("aclrtDeviceTaskAbort", acl_h.aclrtDeviceTaskAbort(device, milliseconds));
    }

    static void resetDevice(int device) {
        check("aclrtResetDevice", acl_h.aclrtResetDevice(device));
    }

    static long getCurrentContext() {
        MemorySegment out = Natives.out();
        check("aclrtGetCurrentContext", acl_h.aclrtGetCurrentContext(out));
        return out.get(JAVA_LONG, 0);
    }

    static void setCurrentContext(long context) {
        check("aclrtSetCurrentContext", acl_h.aclrtSetCurrentContext(ofAddress(context)));
    }

    static boolean deviceCanAccessPeer(int device, int peer) {
        MemorySegment out = Natives.out();
        check("aclrtDeviceCanAccessPeer", acl_h.aclrtDeviceCanAccessPeer(out, device, peer));
        return out.get(JAVA_INT, 0) != 0;
    }

    static void deviceEnablePeerAccess(int peer) {
        check("aclrtDeviceEnablePeerAccess", acl_h.aclrtDeviceEnablePeerAccess(peer, 0));
    }

    static long createStream() {
        MemorySegment out = Natives.out();
        check("aclrtCreateStream", acl_h.aclrtCreateStream(out));
        return out.get(JAVA_LONG, 0);
    }

    static void destroyStream(long stream) {
        check("aclrtDestroyStream", acl_h.aclrtDestroyStream(ofAddress(stream)));
    }

    static void setStreamFailureMode(long stream, int mode) {
        check("aclrtSetStreamFailureMode", acl_h.aclrtSetStreamFailureMode(ofAddress(stream), mode));
    }

    /** Returns false if the time runs out. */
    static boolean synchronizeStreamWithTimeout(long stream, int milliseconds) {
        int status = acl_h.aclrtSynchronizeStreamWithTimeout(ofAddress(stream), milliseconds);
        if (status == acl_h.ACL_ERROR_RT_STREAM_SYNC_TIMEOUT()) recentError();
        else check("aclrtSynchronizeStreamWithTimeout", status);
        return status == acl_h.ACL_SUCCESS();
    }

    static boolean isStreamIdle(long stream) {
        MemorySegment out = Natives.out();
        check("aclrtStreamQuery", acl_h.aclrtStreamQuery(ofAddress(stream), out));
        return out.get(JAVA_INT, 0) == acl_h.ACL_STREAM_STATUS_COMPLETE();
    }

    /** A chip or a driver that has no graph capture says so. */
    static boolean isCapturing(long stream) {
        MemorySegment out = Natives.out();
        int status = acl_h.aclmdlRICaptureGetInfo(ofAddress(stream), out, out.asSlice(Long.BYTES));
        if (status == acl_h.ACL_ERROR_RT_FEATURE_NOT_SUPPORT()) recentError();
        else check("aclmdlRICaptureGetInfo", status);
        return status == acl_h.ACL_SUCCESS() && out.get(JAVA_INT, 0) != acl_h.ACL_MODEL_RI_CAPTURE_STATUS_NONE();
    }

    static void streamWaitEvent(long stream, long event) {
        check("aclrtStreamWaitEvent", acl_h.aclrtStreamWaitEvent(ofAddress(stream), ofAddress(event)));
    }

    static long createEventExWithFlag(int flags) {
        MemorySegment out = Natives.out();
        check("aclrtCreateEventExWithFlag", acl_h.aclrtCreateEventExWithFlag(out, flags));
        return out.get(JAVA_LONG, 0);
    }

    static void destroyEvent(long event) {
        check("aclrtDestroyEvent", acl_h.aclrtDestroyEvent(ofAddress(event)));
    }

    static void recordEvent(long event, long stream) {
        check("aclrtRecordEvent", acl_h.aclrtRecordEvent(ofAddress(event), ofAddress(stream)));
    }

    static int queryEventStatus(long event) {
        MemorySegment out = Natives.out();
        check("aclrtQueryEventStatus", acl_h.aclrtQueryEventStatus(ofAddress(event), out));
        return out.get(JAVA_INT, 0);
    }

    static void synchronizeEvent(long event) {
        check("aclrtSynchronizeEvent", acl_h.aclrtSynchronizeEvent(ofAddress(event)));
    }

    static long malloc(long bytes, int policy) {
        MemorySegment out = Natives.out();
        int status = acl_h.aclrtMalloc(out, bytes, policy);
        if (status == acl_h.ACL_ERROR_RT_MEMORY_ALLOCATION()) {
            String detail = "out of device memory for " + bytes + " bytes. " + recentError();
            throw new NativeCallException("aclrtMalloc", status, detail.strip());
        }
        check("aclrtMalloc", status);
        return out.get(JAVA_LONG, 0);
    }

    static void free(long address) {
        check("aclrtFree", acl_h.aclrtFree(ofAddress(address)));
    }

    static long mallocHost(long bytes) {
        MemorySegment out = Natives.out();
        check("aclrtMallocHost", acl_h.aclrtMallocHost(out, bytes));
        return out.get(JAVA_LONG, 0);
    }

    static void freeHost(long address) {
        check("aclrtFreeHost", acl_h.aclrtFreeHost(ofAddress(address)));
    }

    static void memset(long address, int value, long bytes) {
        check("aclrtMemset", acl_h.aclrtMemset(ofAddress(address), bytes, value, bytes));
    }

    static void memcpy(MemorySegment to, MemorySegment from, long bytes, int kind) {
        check("aclrtMemcpy", acl_h.aclrtMemcpy(to, bytes, from, bytes, kind));
    }

    /** Within the device. */
    static void memcpyAsync(long to, long from, long bytes, long stream) {
        check(
                "aclrtMemcpyAsync",
                acl_h.aclrtMemcpyAsync(
                        ofAddress(to),
                        bytes,
                        ofAddress(from),
                        bytes,
                        acl_h.ACL_MEMCPY_DEVICE_TO_DEVICE(),
                        ofAddress(stream)));
    }

    static void memcpy2d(
            MemorySegment to, long toPitch, MemorySegment from, long fromPitch, long width, long height, int kind) {
        check("aclrtMemcpy2d", acl_h.aclrtMemcpy2d(to, toPitch, from, fromPitch, width, height, kind));
    }

    static int deviceGetBareTgid() {
        MemorySegment out = Natives.out();
        check("aclrtDeviceGetBareTgid", acl_h.aclrtDeviceGetBareTgid(out));
        return out.get(JAVA_INT, 0);
    }

    static byte[] ipcMemGetExportKey(long address, long bytes, int flags) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment key = arena.allocate(IPC_KEY_BYTES);
            check(
                    "aclrtIpcMemGetExportKey",
                    acl_h.aclrtIpcMemGetExportKey(ofAddress(address), bytes, key, IPC_KEY_BYTES, flags));
            return key.toArray(JAVA_BYTE);
        }
    }

    static void ipcMemSetImportPid(byte[] key, int pid) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment list = arena.allocateFrom(JAVA_INT, pid);
            check("aclrtIpcMemSetImportPid", acl_h.aclrtIpcMemSetImportPid(copy(arena, key), list, 1));
        }
    }

    static long ipcMemImportByKey(byte[] key, int flags) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = Natives.out();
            check("aclrtIpcMemImportByKey", acl_h.aclrtIpcMemImportByKey(out, copy(arena, key), flags));
            return out.get(JAVA_LONG, 0);
        }
    }

    static void ipcMemClose(byte[] key) {
        try (Arena arena = Arena.ofConfined()) {
            check("aclrtIpcMemClose", acl_h.aclrtIpcMemClose(copy(arena, key)));
        }
    }

    /** The byte after the key ends the string, whatever a peer has sent. */
    private static MemorySegment copy(Arena arena, byte[] key) {
        return arena.allocate(IPC_KEY_BYTES + 1).copyFrom(MemorySegment.ofArray(key));
    }

    /** The text belongs to this OS thread and is cleared by reading, so it is read after every call that fails. */
    static String recentError() {
        return Natives.text(acl_h.aclGetRecentErrMsg());
    }

    static void check(String function, int status) {
        if (status != acl_h.ACL_SUCCESS()) throw new NativeCallException(function, status, recentError());
    }
}
