package io.ccl4j.nccl;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.generated.cuda.CUipcMemHandle;
import io.ccl4j.bindings.generated.cuda.CUuuid;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.bindings.internal.Natives;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The CUDA driver's functions, one checked method each. Handles and device addresses are longs. */
final class Cuda {
    private static final int NAME_BYTES = 256;

    /** The error for a GPU whose compute mode is exclusive or prohibited. */
    private static final int DEVICE_UNAVAILABLE = 46;

    record MemoryInfo(long free, long total) {}

    private Cuda() {}

    /**
     * Makes calls that are forbidden by default while any thread captures a graph, and would spoil that graph: those
     * that allocate, free, wait or poll. They are safe here, since ccl4j's streams never take part in a capture.
     */
    static void outsideCaptures(Runnable calls) {
        int mode = relaxCaptureMode();
        try {
            calls.run();
        } finally {
            threadExchangeStreamCaptureMode(mode);
        }
    }

    /** Returns the mode to put back, since the thread may be an engine's. */
    private static int relaxCaptureMode() {
        return threadExchangeStreamCaptureMode(cuda_h.CU_STREAM_CAPTURE_MODE_RELAXED());
    }

    private static int threadExchangeStreamCaptureMode(int mode) {
        MemorySegment out = Natives.out();
        out.set(JAVA_INT, 0, mode);
        check("cuThreadExchangeStreamCaptureMode", cuda_h.cuThreadExchangeStreamCaptureMode(out));
        return out.get(JAVA_INT, 0);
    }

    /** Returns false if the driver finds no GPU, or is the toolkit's stub. */
    static boolean init() {
        int status = cuda_h.cuInit(0);
        if (status == cuda_h.CUDA_ERROR_NO_DEVICE() || status == cuda_h.CUDA_ERROR_STUB_LIBRARY()) return false;
        check("cuInit", status);
        return true;
    }

    static String driverGetVersion() {
        MemorySegment out = Natives.out();
        check("cuDriverGetVersion", cuda_h.cuDriverGetVersion(out));
        int code = out.get(JAVA_INT, 0);
        return code / 1000 + "." + code % 1000 / 10;
    }

    static int deviceGetCount() {
        MemorySegment out = Natives.out();
        check("cuDeviceGetCount", cuda_h.cuDeviceGetCount(out));
        return out.get(JAVA_INT, 0);
    }

    static int deviceGet(int ordinal) {
        MemorySegment out = Natives.out();
        check("cuDeviceGet", cuda_h.cuDeviceGet(out, ordinal));
        return out.get(JAVA_INT, 0);
    }

    static String deviceGetName(int device) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(NAME_BYTES + 1);
            check("cuDeviceGetName", cuda_h.cuDeviceGetName(name, NAME_BYTES, device));
            return Natives.text(name);
        }
    }

    /** A slice of a partitioned GPU has a UUID of its own. */
    static byte[] deviceGetUuid(int device) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment uuid = CUuuid.allocate(arena);
            check("cuDeviceGetUuid_v2", cuda_h.cuDeviceGetUuid_v2(uuid, device));
            return uuid.toArray(JAVA_BYTE);
        }
    }

    static int deviceGetAttribute(int attribute, int device) {
        MemorySegment out = Natives.out();
        check("cuDeviceGetAttribute", cuda_h.cuDeviceGetAttribute(out, attribute, device));
        return out.get(JAVA_INT, 0);
    }

    static boolean deviceCanAccessPeer(int device, int peer) {
        MemorySegment out = Natives.out();
        check("cuDeviceCanAccessPeer", cuda_h.cuDeviceCanAccessPeer(out, device, peer));
        return out.get(JAVA_INT, 0) != 0;
    }

    static long devicePrimaryCtxRetain(int device) {
        MemorySegment out = Natives.out();
        int status = cuda_h.cuDevicePrimaryCtxRetain(out, device);
        if (status == DEVICE_UNAVAILABLE) {
            throw new NativeCallException(
                    "cuDevicePrimaryCtxRetain",
                    status,
                    "the GPU is busy or closed to this process."
                            + " End the process that holds it, or allow several with nvidia-smi --compute-mode=DEFAULT");
        }
        check("cuDevicePrimaryCtxRetain", status);
        return out.get(JAVA_LONG, 0);
    }

    static long ctxGetCurrent() {
        MemorySegment out = Natives.out();
        check("cuCtxGetCurrent", cuda_h.cuCtxGetCurrent(out));
        return out.get(JAVA_LONG, 0);
    }

    static void ctxSetCurrent(long context) {
        check("cuCtxSetCurrent", cuda_h.cuCtxSetCurrent(ofAddress(context)));
    }

    /** NCCL or an engine may have come first, which is harmless. */
    static void ctxEnablePeerAccess(long peerContext) {
        int status = cuda_h.cuCtxEnablePeerAccess(ofAddress(peerContext), 0);
        if (status != cuda_h.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED()) check("cuCtxEnablePeerAccess", status);
    }

    static long streamCreate(int flags) {
        MemorySegment out = Natives.out();
        check("cuStreamCreate", cuda_h.cuStreamCreate(out, flags));
        return out.get(JAVA_LONG, 0);
    }

    /** Makes a stream whose kernels start before those of ordinary streams. */
    static long streamCreateWithHighestPriority(int flags) {
        MemorySegment out = Natives.out();
        check("cuCtxGetStreamPriorityRange", cuda_h.cuCtxGetStreamPriorityRange(out, out.asSlice(Integer.BYTES)));
        int highest = out.get(JAVA_INT, Integer.BYTES);
        check("cuStreamCreateWithPriority", cuda_h.cuStreamCreateWithPriority(out, flags, highest));
        return out.get(JAVA_LONG, 0);
    }

    /** The legacy default stream counts as capturing while a stream that takes turns with it does. */
    static boolean streamIsCapturing(long stream) {
        MemorySegment out = Natives.out();
        int status = cuda_h.cuStreamIsCapturing(ofAddress(stream), out);
        if (status == cuda_h.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT()) return true;
        check("cuStreamIsCapturing", status);
        return out.get(JAVA_INT, 0) != cuda_h.CU_STREAM_CAPTURE_STATUS_NONE();
    }

    static void streamDestroy(long stream) {
        check("cuStreamDestroy_v2", cuda_h.cuStreamDestroy_v2(ofAddress(stream)));
    }

    static boolean streamQuery(long stream) {
        int mode = relaxCaptureMode();
        int status = cuda_h.cuStreamQuery(ofAddress(stream));
        threadExchangeStreamCaptureMode(mode);
        return isReady("cuStreamQuery", status);
    }

    static void streamSynchronize(long stream) {
        outsideCaptures(() -> check("cuStreamSynchronize", cuda_h.cuStreamSynchronize(ofAddress(stream))));
    }

    static void streamWaitEvent(long stream, long event) {
        check("cuStreamWaitEvent", cuda_h.cuStreamWaitEvent(ofAddress(stream), ofAddress(event), 0));
    }

    static long eventCreate(int flags) {
        MemorySegment out = Natives.out();
        check("cuEventCreate", cuda_h.cuEventCreate(out, flags));
        return out.get(JAVA_LONG, 0);
    }

    static void eventDestroy(long event) {
        check("cuEventDestroy_v2", cuda_h.cuEventDestroy_v2(ofAddress(event)));
    }

    static void eventRecord(long event, long stream) {
        check("cuEventRecord", cuda_h.cuEventRecord(ofAddress(event), ofAddress(stream)));
    }

    static boolean eventQuery(long event) {
        int mode = relaxCaptureMode();
        int status = cuda_h.cuEventQuery(ofAddress(event));
        threadExchangeStreamCaptureMode(mode);
        return isReady("cuEventQuery", status);
    }

    static MemoryInfo memGetInfo() {
        MemorySegment out = Natives.out();
        check("cuMemGetInfo_v2", cuda_h.cuMemGetInfo_v2(out, out.asSlice(Long.BYTES)));
        return new MemoryInfo(out.get(JAVA_LONG, 0), out.get(JAVA_LONG, Long.BYTES));
    }

    static long memAlloc(long bytes) {
        MemorySegment out = Natives.out();
        int mode = relaxCaptureMode();
        int status = cuda_h.cuMemAlloc_v2(out, bytes);
        long address = out.get(JAVA_LONG, 0);
        threadExchangeStreamCaptureMode(mode);
        if (status == cuda_h.CUDA_ERROR_OUT_OF_MEMORY()) {
            throw new NativeCallException("cuMemAlloc_v2", status, "out of device memory for " + bytes + " bytes");
        }
        check("cuMemAlloc_v2", status);
        return address;
    }

    static void memFree(long address) {
        outsideCaptures(() -> check("cuMemFree_v2", cuda_h.cuMemFree_v2(address)));
    }

    static long memAllocHost(long bytes) {
        MemorySegment out = Natives.out();
        int mode = relaxCaptureMode();
        int status = cuda_h.cuMemAllocHost_v2(out, bytes);
        long address = out.get(JAVA_LONG, 0);
        threadExchangeStreamCaptureMode(mode);
        check("cuMemAllocHost_v2", status);
        return address;
    }

    static void memFreeHost(long address) {
        outsideCaptures(() -> check("cuMemFreeHost", cuda_h.cuMemFreeHost(ofAddress(address))));
    }

    static void memsetD8Async(long address, byte value, long bytes, long stream) {
        check("cuMemsetD8Async", cuda_h.cuMemsetD8Async(address, value, bytes, ofAddress(stream)));
    }

    static void memcpyHtoDAsync(long to, MemorySegment from, long stream) {
        outsideCaptures(() -> check(
                "cuMemcpyHtoDAsync_v2", cuda_h.cuMemcpyHtoDAsync_v2(to, from, from.byteSize(), ofAddress(stream))));
    }

    static void memcpyDtoHAsync(MemorySegment to, long from, long stream) {
        outsideCaptures(() ->
                check("cuMemcpyDtoHAsync_v2", cuda_h.cuMemcpyDtoHAsync_v2(to, from, to.byteSize(), ofAddress(stream))));
    }

    static void memcpyDtoDAsync(long to, long from, long bytes, long stream) {
        check("cuMemcpyDtoDAsync_v2", cuda_h.cuMemcpyDtoDAsync_v2(to, from, bytes, ofAddress(stream)));
    }

    /** Returns false if it is refused, as it may be within a device for a pitch that the driver did not choose. */
    static boolean memcpy2DAsync(MemorySegment copy, long stream) {
        int status = cuda_h.cuMemcpy2DAsync_v2(copy, ofAddress(stream));
        if (status == cuda_h.CUDA_ERROR_INVALID_VALUE()) return false;
        check("cuMemcpy2DAsync_v2", status);
        return true;
    }

    /** Gives all the copies one set of attributes. Returns false if the driver does not support it on this system. */
    static boolean memcpyBatchAsync(
            MemorySegment to,
            MemorySegment from,
            MemorySegment bytes,
            long count,
            MemorySegment attributes,
            long stream) {
        MemorySegment out = Natives.out();
        out.set(JAVA_LONG, 0, 0);
        int status = cuda_h.cuMemcpyBatchAsync(
                to, from, bytes, count, attributes, out, 1, out.asSlice(Long.BYTES), ofAddress(stream));
        if (status == cuda_h.CUDA_ERROR_NOT_SUPPORTED()) return false;
        check("cuMemcpyBatchAsync", status);
        return true;
    }

    static byte[] ipcGetMemHandle(long base) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = CUipcMemHandle.allocate(arena);
            check("cuIpcGetMemHandle", cuda_h.cuIpcGetMemHandle(handle, base));
            return handle.toArray(JAVA_BYTE);
        }
    }

    static long ipcOpenMemHandle(byte[] handle, int flags) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG);
            MemorySegment copy = CUipcMemHandle.allocate(arena).copyFrom(MemorySegment.ofArray(handle));
            outsideCaptures(() -> check("cuIpcOpenMemHandle_v2", cuda_h.cuIpcOpenMemHandle_v2(out, copy, flags)));
            return out.get(JAVA_LONG, 0);
        }
    }

    static void ipcCloseMemHandle(long base) {
        outsideCaptures(() -> check("cuIpcCloseMemHandle", cuda_h.cuIpcCloseMemHandle(base)));
    }

    private static boolean isReady(String function, int status) {
        if (status == cuda_h.CUDA_ERROR_NOT_READY()) return false;
        check(function, status);
        return true;
    }

    private static void check(String function, int status) {
        if (status != cuda_h.CUDA_SUCCESS()) throw new NativeCallException(function, status, describe(status));
    }

    private static String describe(int status) {
        MemorySegment out = Natives.out();
        if (cuda_h.cuGetErrorName(status, out) != cuda_h.CUDA_SUCCESS()) return "";
        String name = Natives.text(out.get(cuda_h.C_POINTER, 0));
        if (cuda_h.cuGetErrorString(status, out) != cuda_h.CUDA_SUCCESS()) return name;
        return name + ", " + Natives.text(out.get(cuda_h.C_POINTER, 0));
    }
}
