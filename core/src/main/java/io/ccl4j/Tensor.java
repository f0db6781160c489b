package io.ccl4j;

import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StorageLayout;
import io.ccl4j.internal.call.Operand;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.TensorPrinter;
import io.ccl4j.internal.tensor.Values;
import io.ccl4j.internal.tensor.View;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * An n-dimensional array on a {@link Device}.
 *
 * <p>Shape, strides and offset count elements and always describe the logical tensor, whatever {@link Format} its
 * storage has. A negative dimension or index counts from the end.
 *
 * <p>Conversions make a new tensor, which the caller closes. Views are borrowed: closing one frees nothing, and closing
 * the owner invalidates them. Memory is never freed while an operation uses it, and a forgotten tensor is freed once it
 * and its views are unreachable. Tensors outlive their group. Threads may write to disjoint views of one tensor at
 * the same time, in any format.
 *
 * <p>The {@code to...Array} methods give the logical values in row-major order. They convert from any type, and throw
 * {@link CclException} if a value would change.
 */
public final class Tensor implements AutoCloseable {
    private final Device device;
    private final View view;
    private final boolean owner;
    private volatile boolean closed;

    /** Made on first use. It is immutable, so a race only makes a spare one. */
    private @Nullable Operand operand;

    /** Takes over the view's storage, which is new. */
    Tensor(Device device, View view) {
        this.device = device;
        this.view = view;
        this.owner = true;
        view.storage().closeWhenUnreachable();
    }

    private Tensor(Tensor base, Layout layout) {
        this.device = base.device;
        this.view = base.open().with(layout);
        this.owner = false;
    }

    public Device device() {
        return device;
    }

    public DType dtype() {
        return view.dtype();
    }

    public long[] shape() {
        return view.shape().clone();
    }

    /** The size of one dimension. */
    public long size(int dim) {
        return view.layout().size(dim);
    }

    public long[] strides() {
        return view.layout().strides().clone();
    }

    /** The number of elements. */
    public long numel() {
        return view.numel();
    }

    /** How many logical elements of the storage come before this tensor's first. */
    public long storageOffset() {
        return view.layout().offset();
    }

    public Format format() {
        return view.format();
    }

    /** The shape of the whole storage as it lies in memory, with its padding. */
    public long[] storageShape() {
        return view.storage().stored().storageShape().clone();
    }

    /** Whether the strides are those of row-major order. */
    public boolean isContiguous() {
        return view.layout().isContiguous();
    }

    /** A view of {@code length} indices of one dimension. */
    public Tensor narrow(int dim, long start, long length) {
        return new Tensor(this, view.layout().narrow(dim, start, length));
    }

    /** A view of one index of a dimension, without that dimension. */
    public Tensor select(int dim, long index) {
        return new Tensor(this, view.layout().select(dim, index));
    }

    /** A view with two dimensions swapped. */
    public Tensor transpose(int a, int b) {
        return new Tensor(this, view.layout().transpose(a, b));
    }

    /** A view of a contiguous tensor in another shape. One size may be -1, to be worked out. */
    public Tensor view(long... shape) {
        return new Tensor(this, view.layout().view(shape));
    }

    /** A contiguous copy, in the same format if that can hold this many dimensions. */
    public Tensor copy() {
        return to(device);
    }

    /** Like {@link #copy()}, onto any device. */
    public Tensor to(Device target) {
        return convert(target, formatOfCopies());
    }

    /**
     * Like {@link #copy()}, with the values converted to another type. Every pair of types works, with the same result
     * on every device.
     *
     * <ul>
     *   <li>A floating-point type gets the nearest value, and the even one of two. What is too large becomes infinite,
     *       or NaN in {@link DType#FLOAT8_E4M3FN}. NaN stays NaN, with any sign and payload.
     *   <li>An integer type rounds a floating-point value in the same way, stops at its limits, and takes NaN as 0. Of
     *       another integer it keeps the low bits, as a Java cast does.
     *   <li>{@link DType#BOOL} is true for everything but zero, and converts to 0 or 1.
     *   <li>A real type gets the real part of a complex value.
     * </ul>
     */
    public Tensor to(DType dtype) {
        if (Objects.requireNonNull(dtype, "dtype") == dtype()) return copy();
        return device.create(dtype, open().shape(), formatOfCopies(), to -> use(from -> Copies.convert(to, from)));
    }

    /**
     * Like {@link #copy()}, of the chosen indices of one dimension, in the order of {@code ids}. An id counts from 0,
     * is never negative, and may be repeated.
     */
    public Tensor indexSelect(int dim, long... ids) {
        View chosen = open().indexed(dim, ids, false);
        return device.create(dtype(), chosen.shape(), formatOfCopies(), to -> use(_ -> Copies.copy(to, chosen)));
    }

    /**
     * Overwrites index {@code ids[i]} of one dimension with index {@code i} of {@code source}, which may be on any
     * device and in any format. No id may be repeated.
     *
     * @return this tensor
     */
    public Tensor indexCopy(int dim, long[] ids, Tensor source) {
        return overwrite(open().indexed(dim, ids, true), source);
    }

    /** A copy in another format. A tensor with too few dimensions for a blocked format stays {@link Format#ND}. */
    public Tensor toFormat(Format format) {
        return convert(device, format);
    }

    /**
     * Overwrites this tensor with one of the same type and shape, from any device and format.
     *
     * @return this tensor
     */
    public Tensor copyFrom(Tensor source) {
        return overwrite(view, source);
    }

    /**
     * Sets every element. Floating-point types round the value; other types must hold it exactly.
     *
     * @return this tensor
     */
    public Tensor fill(Number value) {
        view.checkWritable();
        use(to -> Values.fill(to, value));
        return this;
    }

    public float[] toFloatArray() {
        return toArray(DType.FLOAT32, float[]::new, MemorySegment::ofArray);
    }

    public double[] toDoubleArray() {
        return toArray(DType.FLOAT64, double[]::new, MemorySegment::ofArray);
    }

    /** The values as signed bytes. For the bits of any type there is {@link #toRawBytes()}. */
    public byte[] toByteArray() {
        return toArray(DType.INT8, byte[]::new, MemorySegment::ofArray);
    }

    public short[] toShortArray() {
        return toArray(DType.INT16, short[]::new, MemorySegment::ofArray);
    }

    public int[] toIntArray() {
        return toArray(DType.INT32, int[]::new, MemorySegment::ofArray);
    }

    public long[] toLongArray() {
        return toArray(DType.INT64, long[]::new, MemorySegment::ofArray);
    }

    public boolean[] toBooleanArray() {
        byte[] bytes = toArray(DType.BOOL, byte[]::new, MemorySegment::ofArray);
        boolean[] values = new boolean[bytes.length];
        for (int i = 0; i < bytes.length; i++) values[i] = bytes[i] != 0;
        return values;
    }

    /** The bits of the logical elements in row-major order, little-endian. */
    public byte[] toRawBytes() {
        return bytesOf(view);
    }

    /** The whole storage as it lies in memory, with its padding. */
    public byte[] storageBytes() {
        return bytesOf(view.storage().raw());
    }

    /** Writes what {@link #toRawBytes()} gives to the start of a segment, which may be larger. */
    public void copyTo(MemorySegment target) {
        if (target.byteSize() < view.byteSize() || target.isReadOnly()) {
            throw new IllegalArgumentException("copyTo needs a writable segment of at least " + view.byteSize()
                    + " bytes, but got " + (target.isReadOnly() ? "a read-only one" : target.byteSize()));
        }
        use(from -> Values.read(from, dtype(), target.asSlice(0, from.byteSize())));
    }

    /**
     * The memory of a tensor on the CPU, from its first element to its last, or the whole storage if the format is
     * internal. It is valid while this tensor is open and reachable, and throws once it is freed.
     */
    public MemorySegment segment() {
        if (!(open().memory() instanceof HostMemory)) {
            throw new CclException("the host cannot read the memory of " + device + "; use to(Device.cpu())");
        }
        view.checkStorageOffset();
        MemorySegment all = view.storage().expose();
        if (view.internal()) return all;
        int size = dtype().byteSize();
        return all.asSlice(
                numel() == 0 ? 0 : storageOffset() * size, view.layout().span() * size);
    }

    /**
     * Where the first element is, for an engine: a device address, or a host address on the CPU. With an internal
     * format it is the start of the storage. It is valid while this tensor is open and reachable.
     *
     * @throws CclException if the tensor wraps a Java array, which has no address
     */
    public long address() {
        Storage storage = open().storage();
        view.checkStorageOffset();
        if (!storage.segment().isNative())
            throw new CclException("a tensor that wraps a Java array has no address; use a copy()");
        storage.fixAddress();
        storage.memory().noteEngine();
        return view.address();
    }

    /** Frees the memory once no operation uses it, unless this is a view. Closing twice is harmless. */
    @Override
    public void close() {
        closed = true;
        if (owner) view.storage().close();
    }

    /** Type, shape, format, device and values, such as {@code FLOAT32[2] ND on cpu: [1.0, 2.0]}. */
    @Override
    public String toString() {
        String header = TensorPrinter.describe(dtype(), view.shape()) + " " + format() + " on " + device + ": ";
        try (var held = new MemoryScope()) {
            held.pin(open().storage());
            return header + TensorPrinter.values(view);
        } catch (IllegalStateException | IllegalArgumentException | CclException unreadable) {
            return header + unreadable.getMessage();
        }
    }

    View open() {
        if (closed || view.storage().isClosed()) {
            throw new IllegalStateException(
                    closed ? "the tensor is closed" : "the tensor is closed: the owner of its memory has closed it");
        }
        return view;
    }

    /** Like {@link #open()}, as the whole input or output of a collective. */
    Operand operand() {
        View open = open();
        Operand known = operand;
        if (known == null) {
            known = Operand.of(open);
            operand = known;
        }
        return known;
    }

    private void use(Consumer<View> action) {
        Storage storage = open().storage();
        storage.pin();
        try {
            action.accept(view);
        } finally {
            Block.freeAll(storage.unpin());
        }
    }

    private Tensor overwrite(View target, Tensor source) {
        if (source.dtype() != dtype() || !Arrays.equals(source.view.shape(), target.shape())) {
            throw new IllegalArgumentException("cannot copy " + TensorPrinter.describe(source.dtype(), source.shape())
                    + " into " + TensorPrinter.describe(dtype(), target.shape()));
        }
        target.checkWritable();
        try (var pinned = new MemoryScope()) {
            pinned.pin(open().storage());
            pinned.pin(source.open().storage());
            Copies.copy(target, source.view);
        }
        return this;
    }

    private Format formatOfCopies() {
        return StorageLayout.accepts(format(), view.shape().length) ? format() : Format.ND;
    }

    private Tensor convert(Device target, Format format) {
        return target.create(dtype(), open().shape(), format, to -> use(from -> Copies.copy(to, from)));
    }

    private <A> A toArray(DType type, IntFunction<A> allocate, Function<A, MemorySegment> asSegment) {
        A array = allocate.apply(Values.arrayLength(open().numel()));
        use(from -> Values.read(from, type, asSegment.apply(array)));
        return array;
    }

    private byte[] bytesOf(View part) {
        byte[] bytes = new byte[Values.arrayLength(part.byteSize())];
        use(_ -> Values.read(part, dtype(), MemorySegment.ofArray(bytes)));
        return bytes;
    }
}
