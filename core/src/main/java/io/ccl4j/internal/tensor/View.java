package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StorageLayout;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Some of a storage's elements. Immutable. What every call asks of it is worked out once.
 *
 * <p>An <em>indexed</em> view has only chosen indices of one dimension of its layout. Its shape and size are those of
 * the chosen part. It is never dense, so it is staged and copied like any strided view.
 */
public final class View {
    private final Storage storage;
    private final Layout layout;
    private final boolean internal;
    private final @Nullable Selection selection;
    private final DType dtype;
    private final long numel;
    private final long byteSize;
    private final boolean dense;

    public View(Storage storage, Layout layout) {
        this(storage, layout, storage.stored().format().isInternal());
    }

    View(Storage storage, Layout layout, boolean internal) {
        this(storage, layout, internal, null);
    }

    private View(Storage storage, Layout layout, boolean internal, @Nullable Selection selection) {
        this.storage = storage;
        this.layout = layout;
        this.internal = internal;
        this.selection = selection;
        dtype = storage.dtype();
        numel = selection == null
                ? layout.numel()
                : Layout.dense(selection.shape(), 1).numel();
        byteSize = numel * dtype.byteSize();
        boolean plain = !internal && selection == null && storage.origin() != Storage.Origin.RESTRICTED;
        dense = (plain && layout.isContiguous()) || byteSize == 0;
    }

    public Storage storage() {
        return storage;
    }

    public Layout layout() {
        return layout;
    }

    /** Whether the layout describes logical elements that the storage keeps in another order. */
    public boolean internal() {
        return internal;
    }

    public View with(Layout other) {
        return new View(storage, other, internal);
    }

    /** The chosen indices of a dimension. Throws if one is out of range, or is repeated in a view to be written. */
    public View indexed(int dim, long[] ids, boolean written) {
        var chosen = new Selection(layout, dim, ids, written, dtype.byteSize());
        return new View(storage, layout, internal, chosen);
    }

    /** Like {@link #indexed}, for the blocks of a pool. */
    public View blocks(long[] ids, boolean written) {
        if (layout.shape().length == 0)
            throw new IllegalArgumentException(
                    "a pool needs a dimension 0 that counts its blocks, but this tensor is a scalar");
        if (internal
                && layout.size(0) > 1
                && layout.strides()[0] % storage.stored().batchElements() != 0) {
            throw new IllegalArgumentException("dimension 0 of a pool must be a batch dimension, but in this "
                    + format()
                    + " tensor of shape " + Arrays.toString(layout.shape()) + " its entries share tiles. Give the pool"
                    + " a leading dimension, as in FRACTAL_NZ [blocks, rows, columns], or send an indexSelect(0, ids)");
        }
        return indexed(0, ids, written);
    }

    public boolean isIndexed() {
        return selection != null;
    }

    Selection selection() {
        return Objects.requireNonNull(selection);
    }

    /** The blocks of an indexed view, if a device can move them in one call. */
    public @Nullable StoredBlocks storedBlocks() {
        return selection == null ? null : StoredBlocks.of(this);
    }

    public Memory memory() {
        return storage.memory();
    }

    public DType dtype() {
        return dtype;
    }

    public Format format() {
        return storage.stored().format();
    }

    public long[] shape() {
        return selection == null ? layout.shape() : selection.shape();
    }

    public long numel() {
        return numel;
    }

    public long byteSize() {
        return byteSize;
    }

    /** Whether its elements are one run of bytes in row-major order, which is all that a backend handles. */
    public boolean isDense() {
        return dense;
    }

    /** Whether it is all of the storage's logical elements, in their order. */
    public boolean isWhole() {
        return selection == null && layout.isContiguous() && numel == storage.logicalElements();
    }

    /** Whether it is internal, and has all the elements of some {@linkplain StorageLayout#batchElements batches} in a row. */
    public boolean coversBatches() {
        if (!internal || selection != null || numel == 0 || layout.span() != numel) return false;
        long batch = storage.stored().batchElements();
        return layout.offset() % batch == 0 && numel % batch == 0;
    }

    /** Whether two internal views of one shape have their elements at the same places in their {@link #slots()}. */
    boolean isStoredLike(View other) {
        return coversBatches()
                && other.coversBatches()
                && layout.hasStridesOf(other.layout)
                && storage.stored().hasBatchesLike(other.storage.stored());
    }

    /** The slots of a view that has no gaps, as a plain vector. If it is internal, it covers batches. */
    public View slots() {
        return new View(storage, Layout.dense(new long[] {slotsIn(numel)}, 1).at(slotsIn(layout.offset())), false);
    }

    /** The slots that so many logical elements take, if they are whole batches. */
    long slotsIn(long elements) {
        return internal
                ? elements / storage.stored().batchElements() * storage.stored().batchSlots()
                : elements;
    }

    /** The bytes of a dense view on the host. */
    public MemorySegment segment() {
        if (byteSize() == storage.segment().byteSize()) return storage.segment();
        return storage.segment().asSlice(numel() == 0 ? 0 : layout.offset() * dtype().byteSize(), byteSize());
    }

    /**
     * Like {@link #segment()}, for any thread. Only blocking calls take confined memory, so its owner cannot close it
     * while another thread moves the bytes.
     */
    public MemorySegment sharedSegment() {
        MemorySegment bytes = segment();
        return storage.isConfined() ? HostMemory.INSTANCE.at(bytes.address(), bytes.byteSize()) : bytes;
    }

    /** The address of the first element of a view that is not internal. */
    public long address() {
        return storage.address() + layout.offset() * dtype().byteSize();
    }

    /** False if writing to one view cannot affect the other. */
    public boolean mayOverlap(View other) {
        return start() < other.end()
                && other.start() < end()
                && numel() > 0
                && other.numel() > 0
                && addressSpace().equals(other.addressSpace());
    }

    /** What its addresses are relative to: a Java array, or else the memory of its device. */
    Object addressSpace() {
        return storage.segment().heapBase().orElse(memory());
    }

    long start() {
        return internal ? storage.address() : address();
    }

    long end() {
        return start() + (internal ? storage.byteSize() : layout.span() * dtype().byteSize());
    }

    public void checkWritable() {
        if (storage.segment().isReadOnly()) throw new IllegalArgumentException("the tensor wraps read-only memory");
    }

    /** Refuses an internal format with an offset: the offset counts logical elements, not stored bytes. */
    public void checkStorageOffset() {
        if (internal && layout.offset() != 0 && selection == null) {
            throw new IllegalArgumentException(
                    "For a tensor of internal format, it's storage_offset must be 0, but this "
                            + format() + " tensor has " + layout.offset()
                            + ". Use a copy() of the view, or slice after toFormat(Format.ND). For blocks of a pool,"
                            + " use sendBlocks and recvBlocks");
        }
    }
}
