package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StorageLayout;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import org.jspecify.annotations.Nullable;

/** The memory behind a tensor and its views, and the format in which it holds their elements. */
public final class Storage implements AutoCloseable {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final Thread STRANGER =
            Thread.ofPlatform().name("never started").unstarted(() -> {});

    private final Memory memory;
    private final DType dtype;
    private final Layout logical;
    private final StorageLayout stored;
    private final MemorySegment segment;
    private final Allocation allocation;
    private final boolean wrapped;
    private Cleaner.@Nullable Cleanable cleanable;

    private Storage(Memory memory, DType dtype, Layout logical, StorageLayout stored, Block block, boolean wrapped) {
        this.memory = memory;
        this.dtype = dtype;
        this.logical = logical;
        this.stored = stored;
        this.segment = memory instanceof HostMemory ? block.memory().asSlice(0, byteSize()) : block.memory();
        this.allocation = new Allocation(exposed -> {
            if (!wrapped) memory.pool().give(block, !exposed);
        });
        this.wrapped = wrapped;
    }

    /** New memory, in which only the padding is initialised. */
    public static Storage allocate(Memory memory, DType dtype, long[] shape, Format format) {
        Layout logical = Layout.dense(shape, dtype.byteSize());
        StorageLayout stored = StorageLayout.of(format, logical.shape(), dtype.byteSize());
        Block block = memory.pool().take(stored.storageElements() * dtype.byteSize());
        var storage = new Storage(memory, dtype, logical, stored, block, false);
        try {
            if (stored.isPadded()) storage.zero();
            return storage;
        } catch (RuntimeException e) {
            storage.close();
            throw e;
        }
    }

    /** Host memory of the right size, which stays its giver's. */
    public static Storage wrap(MemorySegment segment, DType dtype, long[] shape) {
        Layout logical = Layout.dense(shape, dtype.byteSize());
        StorageLayout stored = StorageLayout.of(Format.ND, logical.shape(), dtype.byteSize());
        var block = new Block(segment, segment.byteSize(), () -> {});
        return new Storage(HostMemory.INSTANCE, dtype, logical, stored, block, true);
    }

    /** For memory that a user owns, and may forget to close. */
    public void closeWhenUnreachable() {
        if (!wrapped) cleanable = CLEANER.register(this, allocation::close);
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

    /** Like {@link #segment()}, for a user, who may keep it too long. It then throws, since its block is not reused. */
    public MemorySegment expose() {
        allocation.expose();
        return segment;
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
        return wrapped && !segment.isAccessibleBy(STRANGER);
    }

    public boolean isClosed() {
        return allocation.isClosed() || (wrapped && !segment.scope().isAlive());
    }

    /** Keeps the memory until {@link #release()}, even if it is closed meanwhile. */
    public void hold() {
        if (wrapped && !segment.isAccessibleBy(Thread.currentThread())) {
            throw new IllegalArgumentException("the tensor wraps memory that is confined to another thread");
        }
        if (isClosed() || !allocation.tryHold()) throw new IllegalStateException("the tensor is closed");
    }

    /** Like {@link #hold()}, for memory that is known to be held. */
    public void holdAgain() {
        allocation.holdAgain();
    }

    public void release() {
        allocation.release();
    }

    @Override
    public void close() {
        if (cleanable != null) cleanable.clean();
        else allocation.close();
    }
}
