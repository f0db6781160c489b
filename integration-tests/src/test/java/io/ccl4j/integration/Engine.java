package io.ccl4j.integration;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.ProcessGroup;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;

/** Stands for a compute engine in a rank's process: it calls ACL or CUDA itself, on the thread that made it. */
final class Engine {
    private static final int CU_STREAM_NON_BLOCKING = 1;
    private static final int CU_STREAM_CAPTURE_MODE_GLOBAL = 0;
    private static final int NCCL_FLOAT32 = 7;
    private static final int NCCL_SUM = 0;
    private static final int ACL_MEM_MALLOC_HUGE_FIRST = 0;
    private static final int ACL_MEMCPY_DEVICE_TO_DEVICE = 3;
    private static final int ACL_HBM_MEM = 1;
    private static final int ACL_CAPTURE_MODE_RELAXED = 2;

    private final boolean cuda;
    private final int device;
    private final MemorySegment out = Arena.ofAuto().allocate(JAVA_LONG, 2);

    /** The group has loaded the vendor's libraries. */
    Engine(ProcessGroup group) {
        cuda = group.backend().equals("nccl");
        device = Integer.parseInt(group.device().toString().replaceAll("\\D", ""));
        bind();
    }

    /** Makes the device current on this thread. */
    private void bind() {
        if (cuda) call("cuCtxSetCurrent", result("cuDevicePrimaryCtxRetain", out.address(), device));
        else call("aclrtSetDevice", device);
    }

    long freeBytes() {
        long total = out.address() + Long.BYTES;
        return cuda
                ? result("cuMemGetInfo_v2", out.address(), total)
                : result("aclrtGetMemInfo", ACL_HBM_MEM, out.address(), total);
    }

    long allocate(long bytes) {
        return cuda
                ? result("cuMemAlloc_v2", out.address(), bytes)
                : result("aclrtMalloc", out.address(), bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    }

    void free(long address) {
        call(cuda ? "cuMemFree_v2" : "aclrtFree", address);
    }

    long createStream() {
        return cuda
                ? result("cuStreamCreate", out.address(), CU_STREAM_NON_BLOCKING)
                : result("aclrtCreateStream", out.address());
    }

    void synchronize(long stream) {
        call(cuda ? "cuStreamSynchronize" : "aclrtSynchronizeStream", stream);
    }

    /** Makes a stream record a graph. On a GPU that forbids many calls to every thread, as it does by default. */
    void beginCapture(long stream) {
        if (cuda) call("cuStreamBeginCapture_v2", stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        else call("aclmdlRICaptureBegin", stream, ACL_CAPTURE_MODE_RELAXED);
    }

    /** Fails if a call has spoilt the capture on this GPU's stream. */
    void endCapture(long stream) {
        call("cuStreamEndCapture", stream, out.address());
    }

    /** Sums one float32 in place, on a blocking communicator. */
    void sumWithNccl(long address, long comm, long stream) {
        call("ncclAllReduce", address, address, 1L, NCCL_FLOAT32, NCCL_SUM, comm, stream);
    }

    /** Queues a kernel that gives every byte this value. */
    void fill(long address, long bytes, int value, long stream) {
        if (cuda) call("cuMemsetD8Async", address, value, bytes, stream);
        else call("aclrtMemsetAsync", address, bytes, value, bytes, stream);
    }

    void copy(long to, long from, long bytes, long stream) {
        if (cuda) call("cuMemcpyDtoDAsync_v2", to, from, bytes, stream);
        else call("aclrtMemcpyAsync", to, bytes, from, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, stream);
    }

    /** Queues a kernel that runs until the semaphore is released. */
    Semaphore hold(long stream) throws ReflectiveOperationException {
        var gate = new Semaphore(0);
        MethodHandle wait =
                MethodHandles.publicLookup().bind(gate, "acquireUninterruptibly", MethodType.methodType(void.class));
        MemorySegment function = Linker.nativeLinker()
                .upcallStub(
                        MethodHandles.dropArguments(wait, 0, long.class),
                        FunctionDescriptor.ofVoid(JAVA_LONG),
                        Arena.global());
        call(cuda ? "cuLaunchHostFunc" : "aclrtLaunchHostFunc", stream, function.address(), 0L);
        return gate;
    }

    private long result(String function, Object... arguments) {
        call(function, arguments);
        return out.get(JAVA_LONG, 0);
    }

    /** Pointers are longs. */
    private static void call(String function, Object... arguments) {
        MemoryLayout[] layouts = Stream.of(arguments)
                .map(argument -> argument instanceof Long ? JAVA_LONG : JAVA_INT)
                .toArray(MemoryLayout[]::new);
        MethodHandle handle = Linker.nativeLinker()
                .downcallHandle(
                        SymbolLookup.loaderLookup().findOrThrow(function), FunctionDescriptor.of(JAVA_INT, layouts));
        try {
            assertThat(handle.invokeWithArguments(arguments)).isEqualTo(0);
        } catch (Throwable e) {
            throw new AssertionError(function + " has failed", e);
        }
    }
}
