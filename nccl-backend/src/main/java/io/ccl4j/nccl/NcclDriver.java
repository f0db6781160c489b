package io.ccl4j.nccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.Nvidia;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.bindings.internal.ProcessSettings;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import io.ccl4j.spi.Sharing;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/** One GPU, through its primary context, which it shares with NCCL and any engine in this process. */
final class NcclDriver implements Driver {
    private final int ordinal;
    private final long context;
    private final long totalBytes;
    private final boolean emulated;
    private final boolean castsOnDevice = !ProcessSettings.castsOnHost();
    private final boolean ownMinAndMax = NcclTypes.usesOwnMinAndMax();
    private final boolean hasBatches;
    private final RowCopies rows;

    /**
     * Carries the copies that must have finished when they return. CUDA's plain ones will not do: they wait for an
     * engine's streams, and some return while the data is still on its way.
     */
    private final long copies;

    NcclDriver(Nvidia nvidia, int ordinal) {
        this.ordinal = ordinal;
        emulated = nvidia.isEmulated();
        hasBatches = nvidia.has("cuMemcpyBatchAsync");
        Cuda.init();
        int device = Cuda.deviceGet(ordinal);
        context = Cuda.devicePrimaryCtxRetain(device);
        rows = new RowCopies(Cuda.deviceGetAttribute(cuda_h.CU_DEVICE_ATTRIBUTE_MAX_PITCH(), device));
        bind();
        totalBytes = Cuda.memGetInfo().total();
        copies = createStream();
    }

    @Override
    public String name() {
        return "cuda:" + ordinal;
    }

    @Override
    public boolean isEmulated() {
        return emulated;
    }

    @Override
    public boolean carries(DType type) {
        return NcclTypes.exists(type);
    }

    @Override
    public boolean reduces(DType type, ReduceOp op) {
        return NcclTypes.reduces(type, op, ownMinAndMax);
    }

    @Override
    public boolean needsResultOffRoot() {
        return false;
    }

    @Override
    public void bind() {
        Cuda.ctxSetCurrent(context);
    }

    @Override
    public long totalBytes() {
        return totalBytes;
    }

    @Override
    public long allocate(long bytes) {
        return Cuda.memAlloc(bytes);
    }

    @Override
    public boolean isOutOfMemory(int code) {
        return code == cuda_h.CUDA_ERROR_OUT_OF_MEMORY();
    }

    @Override
    public void free(long address) {
        Cuda.memFree(address);
    }

    @Override
    public boolean hasPinnedMemory() {
        return true;
    }

    @Override
    public long allocatePinned(long bytes) {
        return Cuda.memAllocHost(bytes);
    }

    @Override
    public void freePinned(long address) {
        Cuda.memFreeHost(address);
    }

    @Override
    public void zero(long address, long bytes) {
        Cuda.memsetD8Async(address, (byte) 0, bytes, copies);
        Cuda.streamSynchronize(copies);
    }

    @Override
    public void copy(long to, long from, long bytes) {
        Cuda.memcpyDtoDAsync(to, from, bytes, copies);
        Cuda.streamSynchronize(copies);
    }

    @Override
    public void download(MemorySegment to, long from) {
        Cuda.memcpyDtoHAsync(to, from, copies);
        Cuda.streamSynchronize(copies);
    }

    @Override
    public void upload(long to, MemorySegment from) {
        Cuda.memcpyHtoDAsync(to, from, copies);
        Cuda.streamSynchronize(copies);
    }

    @Override
    public void uploadRows(long to, long pitch, MemorySegment from, long width) {
        try {
            rows.upload(to, pitch, from, width, copies);
        } finally {
            Cuda.streamSynchronize(copies);
        }
    }

    @Override
    public boolean hasStridedCopy() {
        return castsOnDevice;
    }

    @Override
    public boolean copyStrided(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        return rows.copy(to, from, sizes, elementSize, launch);
    }

    @Override
    public boolean copyBlocks(Blocks blocks, Launch launch) {
        return hasBatches && BlockCopies.copy(blocks, launch);
    }

    /** The driver computes nothing without a kernel, and ccl4j brings none. */
    @Override
    public boolean hasArithmetic() {
        return false;
    }

    @Override
    public void convert(Buffer to, Buffer from, Launch launch) {
        throw noArithmetic();
    }

    @Override
    public void multiply(Buffer buffer, double factor, Launch launch) {
        throw noArithmetic();
    }

    @Override
    public void divide(Buffer buffer, int divisor, Launch launch) {
        throw noArithmetic();
    }

    /** By default a stream takes turns with the legacy stream, so an engine's work there would wait for our peers. */
    @Override
    public long createStream() {
        return Cuda.streamCreate(cuda_h.CU_STREAM_NON_BLOCKING());
    }

    @Override
    public boolean isCapturing(long stream) {
        return Cuda.streamIsCapturing(stream);
    }

    @Override
    public void destroyStream(long stream) {
        Cuda.streamDestroy(stream);
    }

    /** CUDA's own wait has no limit, and would never end once a peer has died. */
    @Override
    public boolean synchronize(long stream, Duration limit) {
        return BackendSupport.await(() -> Cuda.streamQuery(stream), limit);
    }

    @Override
    public long createEvent() {
        return Cuda.eventCreate(cuda_h.CU_EVENT_DISABLE_TIMING());
    }

    @Override
    public void destroyEvent(long event) {
        Cuda.eventDestroy(event);
    }

    @Override
    public void record(long event, long stream) {
        Cuda.eventRecord(event, stream);
    }

    @Override
    public boolean isReached(long event) {
        bind();
        return Cuda.eventQuery(event);
    }

    @Override
    public void waitFor(long stream, long event) {
        Cuda.streamWaitEvent(stream, event);
    }

    @Override
    public Sharing sharing() {
        return new NcclSharing(ordinal);
    }

    private UnsupportedOperationException noArithmetic() {
        return new UnsupportedOperationException(name() + " does no arithmetic outside NCCL");
    }
}
