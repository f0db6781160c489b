package io.ccl4j.hccl;

import static java.lang.foreign.MemorySegment.ofAddress;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.internal.ProcessSettings;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import io.ccl4j.spi.Sharing;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/** One NPU, through its default context, which it shares with any engine in this process. */
final class HcclDriver implements Driver {
    /** The most bytes in a row, and the most rows, that one two-dimensional copy takes. */
    private static final long LARGEST_2D = 5_000_000;

    private final int device;
    private final long context;
    private final boolean emulated;
    private final boolean hasOperators;
    private final boolean hasIndexing;
    private final boolean hasIpc;
    private final Chip chip;
    private final Sharing sharing;

    HcclDriver(Cann cann, int device) {
        this.device = device;
        Acl.setDevice(device);
        context = Acl.getCurrentContext();
        emulated = cann.isEmulated();
        hasOperators = cann.hasOperators() && !ProcessSettings.castsOnHost();
        hasIndexing = hasOperators && cann.has("aclnnIndexSelect") && cann.has("aclnnInplaceIndexCopy");
        hasIpc = cann.hasIpc();
        chip = Chip.named(Acl.getSocName());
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
        Acl.setCurrentContext(context);
    }

    @Override
    public long allocate(long bytes) {
        return Acl.malloc(bytes, acl_h.ACL_MEM_MALLOC_HUGE_FIRST());
    }

    @Override
    public boolean isOutOfMemory(int code) {
        return code == acl_h.ACL_ERROR_RT_MEMORY_ALLOCATION();
    }

    @Override
    public void free(long address) {
        Acl.free(address);
    }

    @Override
    public void zero(long address, long bytes) {
        Acl.memset(address, 0, bytes);
    }

    @Override
    public void copy(long to, long from, long bytes) {
        Acl.memcpy(ofAddress(to), ofAddress(from), bytes, acl_h.ACL_MEMCPY_DEVICE_TO_DEVICE());
    }

    @Override
    public void download(MemorySegment to, long from) {
        Acl.memcpy(to, ofAddress(from), to.byteSize(), acl_h.ACL_MEMCPY_DEVICE_TO_HOST());
    }

    @Override
    public void upload(long to, MemorySegment from) {
        Acl.memcpy(ofAddress(to), from, from.byteSize(), acl_h.ACL_MEMCPY_HOST_TO_DEVICE());
    }

    @Override
    public void uploadRows(long to, long pitch, MemorySegment from, long width) {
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

    @Override
    public boolean hasStridedCopy() {
        return hasOperators;
    }

    @Override
    public boolean copyStrided(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        Operators.copy(to, from, sizes, elementSize, launch);
        return true;
    }

    @Override
    public boolean copyBlocks(Blocks blocks, Launch launch) {
        if (!hasIndexing || (blocks.intoPool() && !chip.scatters())) return false;
        Operators.copyBlocks(blocks, launch);
        return true;
    }

    @Override
    public boolean converts(DType from, DType to) {
        return hasOperators && Operators.converts(from, to, chip.castsFloats());
    }

    @Override
    public boolean hasArithmetic() {
        return hasOperators && chip.divides();
    }

    @Override
    public void convert(Buffer to, Buffer from, Launch launch) {
        Operators.convert(to, from, launch);
    }

    @Override
    public void multiply(Buffer buffer, double factor, Launch launch) {
        Operators.multiply(buffer, factor, launch);
    }

    @Override
    public void divide(Buffer buffer, int divisor, Launch launch) {
        Operators.divide(buffer, divisor, launch);
    }

    /** By default a stream carries on after a failed task, and would unpack what never arrived. */
    @Override
    public long createStream() {
        long stream = Acl.createStream();
        try {
            Acl.setStreamFailureMode(stream, acl_h.ACL_STOP_ON_FAILURE());
            return stream;
        } catch (RuntimeException e) {
            Acl.destroyStream(stream);
            throw e;
        }
    }

    @Override
    public void destroyStream(long stream) {
        Acl.destroyStream(stream);
    }

    @Override
    public boolean synchronize(long stream, Duration limit) {
        return Acl.synchronizeStreamWithTimeout(stream, Math.clamp(limit.toMillis(), 1, Integer.MAX_VALUE));
    }

    @Override
    public long createEvent() {
        return Acl.createEventExWithFlag(acl_h.ACL_EVENT_SYNC());
    }

    @Override
    public void destroyEvent(long event) {
        Acl.destroyEvent(event);
    }

    @Override
    public void record(long event, long stream) {
        Acl.recordEvent(event, stream);
    }

    @Override
    public boolean isReached(long event) {
        if (Acl.queryEventStatus(event) != acl_h.ACL_EVENT_RECORDED_STATUS_COMPLETE()) return false;
        // Complete does not mean successful. Failures surface from the synchronising calls, and this one cannot block.
        Acl.synchronizeEvent(event);
        return true;
    }

    @Override
    public void waitFor(long stream, long event) {
        Acl.streamWaitEvent(stream, event);
    }

    @Override
    public Sharing sharing() {
        if (!hasIpc)
            throw new CclException(
                    "this CANN has no IPC, so " + name() + " cannot share memory; it takes CANN 8.3 or later");
        if (!hasOperators) {
            throw new CclException(
                    name()
                            + " cannot share memory, since only CANN's operators (aclnn) can copy another NPU's, and they are missing or turned off by CCL4J_CASTS=host");
        }
        return sharing;
    }
}
