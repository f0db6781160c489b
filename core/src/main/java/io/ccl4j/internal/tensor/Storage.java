package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StorageLayout;
import io.ccl4j.internal.util.Log;
import io.ccl4j.kernels.MappedFiles;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The memory behind a tensor and its views, and the format in which it holds their elements. */
public final class Storage implements AutoCloseable {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final Thread OTHER_THREAD =
            Thread.ofPlatform().name("never started").unstarted(() -> {});

    /** Whose memory it is. */
    public enum Origin {
        OWN,
        WRAPPED,
        /** Another device's, which nothing but strided copies may touch. */
        RESTRICTED
    }

    private final Memory memory;
    private final DType dtype;
    private final Layout logical;
    private final StorageLayout stored;
    private final Allocation allocation;
    private final Origin origin;

    /** Changes only while nobody else has the storage pinned. */
    private MemorySegment segment;

    private boolean addressFixed;
    private @Nullable LongFunction<byte[]> keys;
    private Cleaner.@Nullable Cleanable cleanable;

    private Storage(
            Memory memory,
            DType dtype,
            Layout logical,
            StorageLayout stored,
            Block block,
            @Nullable Pool pool,
            Origin origin) {
        this.memory = memory;
        this.dtype = dtype;
        this.logical = logical;
        this.stored = stored;
        this.segment = memory instanceof HostMemory ? block.memory().asSlice(0, byteSize()) : block.memory();
        this.allocation = new Allocation(block, pool);
        this.origin = origin;
        if (segment.isMapped() && isConfined()) MappedFiles.note(segment);
        if (memory instanceof HostMemory) HostWarmUp.expect(segment.byteSize(), stored.format());
    }

    /** New memory, in which only the padding is initialised. */
    public static Storage allocate(Memory memory, DType dtype, long[] shape, Format format) {
        return allocate(memory, memory.pool(), dtype, shape, format);
    }

    static Storage allocate(Memory memory, Pool pool, DType dtype, long[] shape, Format format) {
        Layout logical = Layout.dense(shape, dtype.byteSize());
        StorageLayout stored = StorageLayout.of(format, logical.shape(), dtype.byteSize());
        Block block = pool.take(stored.storageElements() * dtype.byteSize());
        var storage = new Storage(memory, dtype, logical, stored, block, pool, Origin.OWN);
        try {
            if (stored.isPadded()) storage.zero();
            return storage;
        } catch (RuntimeException e) {
            storage.close();
            throw e;
        }
    }

    /** Wraps host memory of the right size, which stays the caller's to free. */
    public static Storage wrap(MemorySegment segment, DType dtype, long[] shape) {
        return wrap(
                HostMemory.INSTANCE,
                dtype,
                shape,
                Format.ND,
                Origin.WRAPPED,
                _ -> new Block(segment, 0, Block.NOTHING));
    }

    /** Wraps memory of an engine or another rank. Once the shape has passed, {@code block} gets the size in bytes. */
    public static Storage wrap(
            Memory memory, DType dtype, long[] shape, Format format, Origin origin, LongFunction<Block> block) {
        Layout logical = Layout.dense(shape, dtype.byteSize());
        StorageLayout stored = StorageLayout.of(format, logical.shape(), dtype.byteSize());
        return new Storage(
                memory, dtype, logical, stored, block.apply(stored.storageElements() * dtype.byteSize()), null, origin);
    }

    /** Frees the memory if the user drops the tensor without closing it. Calling this again does nothing. */
    public void closeWhenUnreachable() {
        Allocation counted = allocation;
        if (cleanable != null || counted.block().free().equals(Block.NOTHING)) return;
        cleanable = CLEANER.register(
                this, () -> Log.ifFails("Freeing a forgotten tensor has failed", () -> counted.close(false)));
    }

    public Memory memory() {
        return memory;
    }

    public DType dtype() {
        return dtype;
    }

    public StorageLayout stored() {
        return stored;
    }

    public long byteSize() {
        return stored.storageElements() * dtype.byteSize();
    }

    /** The bytes as stored, on the host. */
    public MemorySegment segment() {
        return segment;
    }

    /** Like {@link #segment()}, for a user. The block is never reused, so a segment that is kept too long throws. */
    public MemorySegment expose() {
        allocation.preventReuse();
        return segment;
    }

    /** Keeps the memory where it is from now on, since a user has its address. */
    public synchronized void fixAddress() {
        addressFixed = true;
    }

    /** Returns the function that makes an importer's key. The first call gets it from {@code export}. */
    public synchronized LongFunction<byte[]> keys(Supplier<LongFunction<byte[]>> export) {
        if (keys == null) keys = export.get();
        return keys;
    }

    public long capacity() {
        return allocation.block().capacity();
    }

    /** Has the memory go back to the system in the end, after {@code action}. */
    public void beforeFree(Runnable action) {
        Block block = allocation.block();
        allocation.replaceFree(new Block(block.memory(), block.capacity(), () -> {
            action.run();
            block.free().run();
        }));
    }

    /** Moves host memory, with its views, into a new block. The caller has pinned the storage. */
    synchronized void moveTo(Supplier<Block> target) {
        if (addressFixed) {
            throw new IllegalStateException(
                    "the first share moves a tensor on the cpu, so it must come before address()");
        }
        boolean moved = allocation.tryMove(() -> {
            Block block = target.get();
            segment = block.memory().asSlice(0, byteSize()).copyFrom(segment);
            return block;
        });
        if (!moved) {
            throw new IllegalStateException(
                    "the first share moves a tensor on the cpu, but it is in use; await the work on it first");
        }
    }

    public Origin origin() {
        return origin;
    }

    public long address() {
        return segment.address();
    }

    /** All the logical elements. */
    public View whole() {
        return new View(this, logical);
    }

    /** All the stored elements, padding included, as a plain vector. */
    public View raw() {
        return new View(this, Layout.dense(new long[] {stored.storageElements()}, 1), false);
    }

    long logicalElements() {
        return logical.numel();
    }

    public void zero() {
        if (byteSize() > 0) memory.zero(this);
    }

    /** Whether only one thread may touch it. */
    public boolean isConfined() {
        return origin != Origin.OWN && !segment.isAccessibleBy(OTHER_THREAD);
    }

    public boolean isClosed() {
        return allocation.isClosed()
                || (origin != Origin.OWN && !segment.scope().isAlive());
    }

    /** Keeps the memory alive until {@link #unpin()}, even if it is closed meanwhile. */
    public void pin() {
        if (origin != Origin.OWN && !segment.isAccessibleBy(Thread.currentThread())) {
            throw new IllegalArgumentException("the tensor wraps memory that is confined to another thread");
        }
        if (isClosed() || !allocation.tryPin()) throw new IllegalStateException("the tensor is closed");
    }

    /** Like {@link #pin()}, for memory that the caller has pinned already. */
    public void pinAgain() {
        allocation.pinAgain();
    }

    /** Returns the blocks that the caller must now {@linkplain Block#freeAll free}. Mostly there are none. */
    public List<Block> unpin() {
        return allocation.unpin();
    }

    @Override
    public void close() {
        try {
            allocation.close(true);
        } finally {
            if (cleanable != null) cleanable.clean();
        }
    }
}
