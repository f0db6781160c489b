package io.ccl4j.hccl;

import static java.lang.foreign.MemorySegment.ofAddress;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.internal.ProcessSettings;
import io.ccl4j.bindings.internal.SignalHandlers;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import io.ccl4j.spi.Sharing;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/** One NPU, through its default context, which it shares with any engine in this process. */
final class HcclDriver implements Driver {
    /** The most bytes in a row, and the most rows, that one two-dimensional copy takes. */
    private static final long LARGEST_2D = 5_000_000;

    /** What the operators of the old chips write at a time. */
    private static final int BLOCK_BYTES = 32;

    /** The manual of CANN 8.5 asks this of both addresses in an asynchronous copy. */
    private static final int COPY_ALIGNMENT = 64;

    /** An idle stream is synchronised at once, unless another thread has just added to it. */
    private static final int IDLE_SYNC_MILLIS = 100;

    private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(30);

    private static final int LONGEST_ABORT_MILLIS = 36 * 60 * 1000;

    private final int device;
    private final long context;
    private final boolean emulated;
    private final boolean hasOperators;
    private final boolean hasIndexing;
    private final boolean hasIpc;
    private final boolean canCapture;
    private final boolean canAbort;
    private final Chip chip;
    private final Sharing sharing;

    /** When a wait first found a stream busy, with no work seen to end since, or 0. */
    private volatile long stalledSince;

    HcclDriver(Cann cann, Chip chip, int device) {
        this.device = device;
        SignalHandlers.guard("CANN", () -> Acl.setDevice(device));
        context = Acl.getCurrentContext();
        CannShutdown.DEVICES.put(device, context);
        canCapture = cann.has("aclmdlRICaptureGetInfo");
        emulated = cann.isEmulated();
        hasOperators = cann.hasOperators() && !ProcessSettings.castsOnHost();
        hasIndexing = hasOperators && cann.has("aclnnIndexSelect") && cann.has("aclnnInplaceIndexCopy");
        hasIpc = cann.hasIpc();
        canAbort = cann.has("aclrtDeviceTaskAbort") && !chip.isOld();
        this.chip = chip;
        sharing = new HcclSharing(device);
    }

    @Override
    public String name() {
        return "npu:" + device;
    }

    @Override
    public boolean isEmulated() {
        return emulated;
    }

    @Override
    public boolean carries(DType type) {
        return chip.carries(type);
    }

    @Override
    public boolean reduces(DType type, ReduceOp op) {
        return chip.reduces(type, op);
    }

    @Override
    public void bind() {
        try (var _ = CannGate.enter()) {
            Acl.setCurrentContext(context);
        }
    }

    @Override
    public long allocate(long bytes) {
        try (var _ = CannGate.enter()) {
            return Acl.malloc(bytes, acl_h.ACL_MEM_MALLOC_HUGE_FIRST());
        }
    }

    @Override
    public boolean isOutOfMemory(int code) {
        return code == acl_h.ACL_ERROR_RT_MEMORY_ALLOCATION();
    }

    @Override
    public void free(long address) {
        try (var _ = CannGate.enter()) {
            Acl.free(address);
        }
    }

    @Override
    public boolean hasPinnedMemory() {
        return true;
    }

    @Override
    public long allocatePinned(long bytes) {
        try (var _ = CannGate.enter()) {
            return Acl.mallocHost(bytes);
        }
    }

    @Override
    public void freePinned(long address) {
        try (var _ = CannGate.enter()) {
            Acl.freeHost(address);
        }
    }

    @Override
    public void zero(long address, long bytes) {
        try (var _ = CannGate.enter()) {
            Acl.memset(address, 0, bytes);
        }
    }

    @Override
    public void copy(long to, long from, long bytes) {
        try (var _ = CannGate.enter()) {
            Acl.memcpy(ofAddress(to), ofAddress(from), bytes, acl_h.ACL_MEMCPY_DEVICE_TO_DEVICE());
        }
    }

    @Override
    public void download(MemorySegment to, long from) {
        try (var _ = CannGate.enter()) {
            Acl.memcpy(to, ofAddress(from), to.byteSize(), acl_h.ACL_MEMCPY_DEVICE_TO_HOST());
        }
    }

    @Override
    public void upload(long to, MemorySegment from) {
        try (var _ = CannGate.enter()) {
            Acl.memcpy(ofAddress(to), from, from.byteSize(), acl_h.ACL_MEMCPY_HOST_TO_DEVICE());
        }
    }

    @Override
    public void uploadRows(long to, long pitch, MemorySegment from, long width) {
        try (var _ = CannGate.enter()) {
            long rows = from.byteSize() / width;
            long rowsAtOnce = pitch <= LARGEST_2D ? LARGEST_2D : 1;
            for (long row = 0; row < rows; row += rowsAtOnce) {
                long height = Math.min(rowsAtOnce, rows - row);
                MemorySegment part = from.asSlice(row * width, height * width);
                if (height == 1) upload(to + row * pitch, part);
                else
                    Acl.memcpy2d(
                            ofAddress(to + row * pitch),
                            pitch,
                            part,
                            width,
                            width,
                            height,
                            acl_h.ACL_MEMCPY_HOST_TO_DEVICE());
            }
        }
    }

    @Override
    public boolean hasStridedCopy() {
        return hasOperators;
    }

    @Override
    public boolean copyStrided(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        try (var _ = CannGate.enter()) {
            long count = LongStream.of(sizes).reduce(1, Math::multiplyExact);
            long start = to.address() + to.offset() * elementSize;
            boolean isRun = sizes.length == 1 && (count == 1 || (to.strides()[0] == 1 && from.strides()[0] == 1));
            if (isRun && tryCopy(start, from.address() + from.offset() * elementSize, count * elementSize, launch))
                return true;
            long span = 1;
            for (int d = 0; d < sizes.length; d++) span += (sizes[d] - 1) * to.strides()[d];
            // An operator writes straight into a target only if that has no gaps, and ends where its storage ends.
            if (chip.isOld() && span == count && to.offset() + span == to.elements()) {
                writeExactly(
                        start,
                        count * elementSize,
                        launch,
                        at -> Operators.copy(
                                new Strided(at, count, 0, to.strides()), from, sizes, elementSize, launch));
            } else {
                Operators.copy(to, from, sizes, elementSize, launch);
            }
            return true;
        }
    }

    /** The old chips have no other exact copy, so there it relies on later manuals, which ask for no alignment. */
    @Override
    public boolean tryCopy(long to, long from, long bytes, Launch launch) {
        try (var _ = CannGate.enter()) {
            if ((to | from) % COPY_ALIGNMENT != 0 && !chip.isOld()) return false;
            Acl.memcpyAsync(to, from, bytes, launch.stream());
            return true;
        }
    }

    /** Runs an operator on the address that it should write to. An old chip would spoil the rest of the last block. */
    private void writeExactly(long address, long bytes, Launch launch, LongConsumer operator) {
        if (!chip.isOld() || bytes % BLOCK_BYTES == 0) {
            operator.accept(address);
            return;
        }
        long padded = launch.deviceScratch(bytes + BLOCK_BYTES);
        operator.accept(padded);
        Acl.memcpyAsync(address, padded, bytes, launch.stream());
    }

    @Override
    public boolean copyBlocks(Blocks blocks, Launch launch) {
        try (var _ = CannGate.enter()) {
            if (!hasIndexing || (blocks.intoPool() && !chip.scatters())) return false;
            if (chip.isOld() && blocks.blockBytes() % BLOCK_BYTES != 0) return false;
            Operators.copyBlocks(blocks, launch);
            return true;
        }
    }

    @Override
    public boolean converts(DType from, DType to) {
        return hasOperators && Operators.converts(from, to, chip.castsFloats());
    }

    @Override
    public boolean hasArithmetic() {
        return hasOperators && !chip.isOld();
    }

    @Override
    public void convert(Buffer to, Buffer from, Launch launch) {
        try (var _ = CannGate.enter()) {
            writeExactly(
                    to.address(),
                    to.byteSize(),
                    launch,
                    at -> Operators.convert(new Buffer(at, to.count(), to.type()), from, launch));
        }
    }

    @Override
    public void multiply(Buffer buffer, double factor, Launch launch) {
        try (var _ = CannGate.enter()) {
            Operators.multiply(buffer, factor, launch);
        }
    }

    @Override
    public void divide(Buffer buffer, int divisor, Launch launch) {
        try (var _ = CannGate.enter()) {
            Operators.divide(buffer, divisor, launch);
        }
    }

    /** By default a stream carries on after a failed task, and would unpack what never arrived. */
    @Override
    public long createStream() {
        try (var _ = CannGate.enter()) {
            long stream = Acl.createStream();
            try {
                Acl.setStreamFailureMode(stream, acl_h.ACL_STOP_ON_FAILURE());
                CannShutdown.STREAMS.put(stream, context);
                return stream;
            } catch (RuntimeException e) {
                Acl.destroyStream(stream);
                throw e;
            }
        }
    }

    @Override
    public boolean canAbortWork() {
        return canAbort;
    }

    @Override
    public void abortWork(Duration limit) {
        try (var _ = CannGate.enter()) {
            Acl.deviceTaskAbort(device, Math.clamp(limit.toMillis(), 1, LONGEST_ABORT_MILLIS));
        }
    }

    @Override
    public boolean hasEngine() {
        return CannShutdown.hasEngine();
    }

    @Override
    public void noteEngine() {
        CannShutdown.leaveToEngine();
    }

    @Override
    public void destroyStream(long stream) {
        try (var _ = CannGate.enter()) {
            CannShutdown.STREAMS.remove(stream);
            Acl.destroyStream(stream);
        }
    }

    /**
     * Polls, because CANN logs every synchronise that expires as an error, and spends its one snapshot of the device on
     * the first. Only a synchronise is sure to report a failed task, so one follows an idle stream or a long stall.
     */
    @Override
    public boolean synchronize(long stream, Duration limit) {
        boolean idle = BackendSupport.await(() -> isIdle(stream), limit);
        if (!idle && !isStalled()) return false;
        try (var _ = CannGate.enter()) {

            return Acl.synchronizeStreamWithTimeout(stream, idle ? IDLE_SYNC_MILLIS : 1);
        }
    }

    private static boolean isIdle(long stream) {
        try (var _ = CannGate.enter()) {
            return Acl.isStreamIdle(stream);
        }
    }

    private boolean isStalled() {
        long now = System.nanoTime();
        long since = stalledSince;
        if (since != 0 && now - since < STALL_NANOS) return false;
        stalledSince = now;
        return since != 0;
    }

    /** The default stream cannot be captured. */
    @Override
    public boolean isCapturing(long stream) {
        try (var _ = CannGate.enter()) {
            return canCapture && stream != 0 && Acl.isCapturing(stream);
        }
    }

    @Override
    public long createEvent() {
        try (var _ = CannGate.enter()) {
            return Acl.createEventExWithFlag(acl_h.ACL_EVENT_SYNC());
        }
    }

    @Override
    public void destroyEvent(long event) {
        try (var _ = CannGate.enter()) {
            Acl.destroyEvent(event);
        }
    }

    @Override
    public void record(long event, long stream) {
        try (var _ = CannGate.enter()) {
            Acl.recordEvent(event, stream);
        }
    }

    @Override
    public boolean isReached(long event) {
        try (var _ = CannGate.enter()) {
            if (Acl.queryEventStatus(event) != acl_h.ACL_EVENT_RECORDED_STATUS_COMPLETE()) return false;
            // Complete does not mean successful. Failures surface from the synchronising calls, and this one cannot
            // block.
            Acl.synchronizeEvent(event);
            if (stalledSince != 0) stalledSince = 0;
            return true;
        }
    }

    @Override
    public void waitFor(long stream, long event) {
        try (var _ = CannGate.enter()) {
            Acl.streamWaitEvent(stream, event);
        }
    }

    @Override
    public Sharing sharing() {
        if (chip == Chip.ASCEND_310P) {
            throw new CclException(name()
                    + " cannot share memory, since an Ascend 310P shares only its scarce P2P memory, which HCCL needs");
        }
        if (!hasIpc)
            throw new CclException(
                    "this CANN has no IPC, so " + name() + " cannot share memory; it takes CANN 8.3 or later");
        if (!hasOperators) {
            throw new CclException(
                    name()
                            + " cannot share memory, since views of another NPU's are copied with CANN's operators (aclnn), and they are missing or turned off by CCL4J_CASTS=host");
        }
        return sharing;
    }
}
