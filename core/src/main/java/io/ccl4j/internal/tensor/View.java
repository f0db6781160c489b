package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import java.lang.foreign.MemorySegment;

/** Some of a storage's elements. Immutable. What every call asks of it is worked out once. */
public final class View {
    private final Storage storage;
    private final Layout layout;
    private final boolean internal;
    private final DType dtype;
    private final long byteSize;
    private final boolean dense;

    public View(Storage storage, Layout layout) {
        this(storage, layout, storage.stored().format().isInternal());
    }

    View(Storage storage, Layout layout, boolean internal) {
        this.storage = storage;
        this.layout = layout;
        this.internal = internal;
        dtype = storage.dtype();
        byteSize = layout.numel() * dtype.byteSize();
        dense = (!internal && layout.isContiguous() && storage.origin() != Storage.Origin.RESTRICTED) || byteSize == 0;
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
        return layout.shape();
    }

    public long numel() {
        return layout.numel();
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
        return layout.isContiguous() && layout.numel() == storage.logicalElements();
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
        if (internal && layout.offset() != 0) {
            throw new IllegalArgumentException(
                    "For a tensor of internal format, it's storage_offset must be 0, but this "
                            + format() + " tensor has " + layout.offset()
                            + ". Use a copy() of the view, or slice after toFormat(Format.ND)");
        }
    }
}
