package io.ccl4j.spi;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/**
 * One accelerator's memory, streams and events, each named by a {@code long}.
 *
 * <p>Vendor calls are made on platform threads, after {@link #bind()} on that thread. Sizes are in bytes and above 0,
 * and host segments are native. Copies have finished when they return, unless they take a {@link Launch}.
 */
public interface Driver {
    /** As users see it, such as {@code npu:0}. */
    String name();

    boolean isEmulated();

    /** Whether communicators take this type. Other types are sent as one that they do take. */
    boolean carries(DType type);

    /**
     * Whether communicators do this reduction with the result that {@link ReduceOp} defines, apart from rounding. Other
     * reductions are built from those that they do.
     */
    boolean reduces(DType type, ReduceOp op);

    /** Whether {@link Communicator#reduce} needs room for a result on the ranks that get none. */
    default boolean needsResultOffRoot() {
        return true;
    }

    /** All of the device's memory, or 0 if that is not known. Needs no {@link #bind()}. */
    default long totalBytes() {
        return 0;
    }

    /** Makes the device current on this thread. */
    void bind();

    long allocate(long bytes);

    /** Whether a failure of {@link #allocate} with this code is worth another try once memory has been freed. */
    boolean isOutOfMemory(int code);

    void free(long address);

    /** Whether {@link #allocatePinned} works. */
    default boolean hasPinnedMemory() {
        return false;
    }

    /** Allocates page-locked host memory, through which data crosses to ranks of other backends. */
    default long allocatePinned(long bytes) {
        throw new UnsupportedOperationException(name() + " has no pinned memory");
    }

    default void freePinned(long address) {
        throw new UnsupportedOperationException(name() + " has no pinned memory");
    }

    void zero(long address, long bytes);

    void copy(long to, long from, long bytes);

    void download(MemorySegment to, long from);

    void upload(long to, MemorySegment from);

    /** Cuts {@code from} into rows of {@code width} and writes them {@code pitch} apart. */
    void uploadRows(long to, long pitch, MemorySegment from, long width);

    /** Whether {@link #copyStrided} may be called. Without it, casts and packing go through the host. */
    boolean hasStridedCopy();

    /**
     * Queues a copy of elements of 1, 2, 4, 8 or 16 bytes, as opaque bits. It returns false if the device cannot do
     * this one well, and the host then does all of it. A copy between two unbroken runs of elements is never declined.
     */
    boolean copyStrided(Strided to, Strided from, long[] sizes, int elementSize, Launch launch);

    /**
     * Queues a gather or a scatter of blocks, in a number of vendor calls that does not depend on how many there are.
     * It returns false if the device cannot, and each run of blocks is then copied on its own.
     */
    default boolean copyBlocks(Blocks blocks, Launch launch) {
        return false;
    }

    /** Whether {@link #convert} gives the values that {@link io.ccl4j.Tensor#to(DType)} defines for these two types. */
    default boolean converts(DType from, DType to) {
        return false;
    }

    /** Whether {@link #convert}, {@link #multiply} and {@link #divide} work, and strided copies too. */
    boolean hasArithmetic();

    /**
     * Queues a widening of UINT8 or a signed integer type, a conversion between FLOAT32 and a 16-bit float type, or one
     * that the driver {@linkplain #converts offers}.
     */
    void convert(Buffer to, Buffer from, Launch launch);

    /** Queues a multiplication of floating-point values, in place. */
    void multiply(Buffer buffer, double factor, Launch launch);

    /** Queues a division of floating-point values, in place. */
    void divide(Buffer buffer, int divisor, Launch launch);

    /** Queues a copy of bytes on a device that has no strided copy. If it returns false, the host waits and copies. */
    default boolean tryCopy(long to, long from, long bytes, Launch launch) {
        return false;
    }

    /** Whether an engine's stream is recording a graph, so that what is queued on it does not run. */
    default boolean isCapturing(long stream) {
        return false;
    }

    /** Whether {@link #abortWork} may be called. It is for a vendor whose communicators cannot end their queued work. */
    default boolean canAbortWork() {
        return false;
    }

    /**
     * Drops all the work of the device, an engine's too, and clears its failures. That work may then read as finished.
     * All the communicators of the process, on any device, serve for nothing but {@link Communicator#destroy()}
     * afterwards. None is being made or destroyed meanwhile.
     */
    default void abortWork(Duration limit) {
        throw new UnsupportedOperationException(name() + " cannot abort its work");
    }

    /** Whether other code of this process had begun to use the vendor's runtime before ccl4j did. */
    default boolean hasEngine() {
        return false;
    }

    /** Says that the program has begun to share memory, a stream or a communicator of this device with other code. */
    default void noteEngine() {}

    long createStream();

    void destroyStream(long stream);

    /** Waits for the work on a stream. Returns false if it is still running, and throws if it has failed. */
    boolean synchronize(long stream, Duration limit);

    /** Makes an event that can be recorded again and again. */
    long createEvent();

    void destroyEvent(long event);

    void record(long event, long stream);

    /** Whether the work before the event's latest record is over. Throws if it has failed. Needs no {@link #bind()}. */
    boolean isReached(long event);

    /** Makes later work on a stream wait for the event's latest record, even if it is then recorded again. */
    void waitFor(long stream, long event);

    /**
     * How other ranks get at this device's memory.
     *
     * @throws CclException if they cannot, saying why
     */
    default Sharing sharing() {
        throw new CclException(name() + " cannot share memory");
    }

    /** One side of a strided copy: an allocation of {@code elements}, and a place in it, counted in elements. */
    @SuppressWarnings("ArrayRecordComponent") // handed over for one call, and never compared
    record Strided(long address, long elements, long offset, long[] strides) {}

    /**
     * A copy between some blocks of a pool, and the same blocks packed together in the order of {@code ids}. There is
     * at least one id, all are below {@code poolBlocks}, and none is repeated if the copy goes into the pool.
     */
    @SuppressWarnings("ArrayRecordComponent") // handed over for one call, and never compared
    record Blocks(long pool, long poolBlocks, long blockBytes, long[] ids, long packed, boolean intoPool) {
        /** The index just past the ids that count up by one from {@code ids[first]}. */
        public int endOfRun(int first) {
            int end = first + 1;
            while (end < ids.length && ids[end] == ids[end - 1] + 1) end++;
            return end;
        }
    }
}
