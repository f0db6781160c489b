package io.ccl4j;

import io.ccl4j.format.Format;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.TensorPrinter;
import io.ccl4j.internal.tensor.Values;
import io.ccl4j.internal.tensor.View;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Where tensors live: the CPU, or one accelerator, which {@link ProcessGroup#device()} gives. Any thread may use it,
 * for the life of the process.
 *
 * <p>Methods that take values read them in row-major order, and make a 1-D tensor when no shape is given.
 * {@code tensor} copies them. {@code wrap} does not, and works on the CPU alone.
 */
public final class Device {
    private static final Map<Memory, Device> ALL = new ConcurrentHashMap<>();

    private final Memory memory;

    private Device(Memory memory) {
        this.memory = memory;
    }

    static Device of(Memory memory) {
        return ALL.computeIfAbsent(memory, Device::new);
    }

    public static Device cpu() {
        return of(HostMemory.INSTANCE);
    }

    public Tensor tensor(float[] values, long... shape) {
        return copyOf(MemorySegment.ofArray(values), DType.FLOAT32, shape);
    }

    public Tensor tensor(double[] values, long... shape) {
        return copyOf(MemorySegment.ofArray(values), DType.FLOAT64, shape);
    }

    /** An {@link DType#INT8} tensor. */
    public Tensor tensor(byte[] values, long... shape) {
        return copyOf(MemorySegment.ofArray(values), DType.INT8, shape);
    }

    public Tensor tensor(short[] values, long... shape) {
        return copyOf(MemorySegment.ofArray(values), DType.INT16, shape);
    }

    public Tensor tensor(int[] values, long... shape) {
        return copyOf(MemorySegment.ofArray(values), DType.INT32, shape);
    }

    public Tensor tensor(long[] values, long... shape) {
        return copyOf(MemorySegment.ofArray(values), DType.INT64, shape);
    }

    public Tensor tensor(boolean[] values, long... shape) {
        byte[] bytes = new byte[values.length];
        for (int i = 0; i < values.length; i++) bytes[i] = (byte) (values[i] ? 1 : 0);
        return copyOf(MemorySegment.ofArray(bytes), DType.BOOL, shape);
    }

    /** A tensor of any type. Floating-point types round the values; other types must hold them exactly. */
    public Tensor tensor(DType dtype, float[] values, long... shape) {
        return create(dtype, shapeOf(values.length, dtype, shape), Format.ND, view -> Values.write(view, values));
    }

    /** A tensor with the given bits, as {@link Tensor#toRawBytes()} gives them. */
    public Tensor fromRawBytes(DType dtype, byte[] bytes, long... shape) {
        for (int i = 0; dtype == DType.BOOL && i < bytes.length; i++) {
            if ((bytes[i] & ~1) != 0) {
                throw new IllegalArgumentException("a BOOL is 0 or 1, but byte " + i + " is " + bytes[i]);
            }
        }
        return copyOf(MemorySegment.ofArray(bytes), dtype, shape);
    }

    /** A tensor with no dimensions and one value. */
    public Tensor scalar(DType dtype, Number value) {
        return create(dtype, new long[0], Format.ND, view -> Values.fill(view, value));
    }

    public Tensor zeros(DType dtype, long... shape) {
        return zeros(dtype, Format.ND, shape);
    }

    public Tensor zeros(DType dtype, Format format, long... shape) {
        return create(dtype, shape, format, view -> view.storage().zero());
    }

    /** A tensor whose values are undefined. */
    public Tensor empty(DType dtype, long... shape) {
        return empty(dtype, Format.ND, shape);
    }

    /** A tensor whose values are undefined. Its padding is zero. */
    public Tensor empty(DType dtype, Format format, long... shape) {
        return create(dtype, shape, format, _ -> {});
    }

    public Tensor wrap(float[] values, long... shape) {
        return wrap(MemorySegment.ofArray(values), DType.FLOAT32, shape);
    }

    public Tensor wrap(double[] values, long... shape) {
        return wrap(MemorySegment.ofArray(values), DType.FLOAT64, shape);
    }

    public Tensor wrap(byte[] values, long... shape) {
        return wrap(MemorySegment.ofArray(values), DType.INT8, shape);
    }

    public Tensor wrap(short[] values, long... shape) {
        return wrap(MemorySegment.ofArray(values), DType.INT16, shape);
    }

    public Tensor wrap(int[] values, long... shape) {
        return wrap(MemorySegment.ofArray(values), DType.INT32, shape);
    }

    public Tensor wrap(long[] values, long... shape) {
        return wrap(MemorySegment.ofArray(values), DType.INT64, shape);
    }

    /**
     * A tensor on memory that stays the caller's. Memory of a confined arena serves blocking calls only, since other
     * threads carry out asynchronous ones.
     */
    public Tensor wrap(MemorySegment segment, DType dtype, long... shape) {
        if (!(memory instanceof HostMemory)) {
            throw new IllegalArgumentException(this + " cannot wrap host memory; copy it with tensor(..)");
        }
        return new Tensor(this, wrapped(segment, dtype, shape).whole());
    }

    /** Like {@link #wrapAddress(long, DType, Format, long[], Runnable)}, in row-major order. */
    public Tensor wrapAddress(long address, DType dtype, long[] shape, Runnable onRelease) {
        return wrapAddress(address, dtype, Format.ND, shape, onRelease);
    }

    /**
     * A tensor on an engine's memory on this device, without a copy. Nothing can check that the memory is there.
     *
     * @param onRelease runs once, when the tensor is closed or unreachable and no operation uses it: within
     *     {@code close()} if that is last, and otherwise on a thread of its own. It does not run if this method throws,
     *     or if a lost device may still touch the memory.
     */
    public Tensor wrapAddress(long address, DType dtype, Format format, long[] shape, Runnable onRelease) {
        Objects.requireNonNull(onRelease, "onRelease");
        memory.noteEngine();
        Storage storage = Storage.wrap(memory, dtype, shape, format, Storage.Origin.WRAPPED, bytes -> {
            int alignment = dtype.byteSize() / (dtype.isComplex() ? 2 : 1);
            if (bytes > 0 && (address == 0 || address % alignment != 0)) {
                throw new IllegalArgumentException("the address of " + dtype + " values must be a multiple of "
                        + alignment + " other than 0, but is 0x" + Long.toHexString(address));
            }
            return new Block(memory.at(address, bytes), bytes, onRelease);
        });
        return new Tensor(this, storage.whole());
    }

    /** The memory that tensors and running operations hold here. Each allocation is rounded up a little. */
    public long allocatedBytes() {
        return memory.pool().allocatedBytes();
    }

    /** The memory that has been freed and is kept for reuse. */
    public long cachedBytes() {
        return memory.pool().cachedBytes();
    }

    /** Gives the memory that is kept for reuse back to the system. */
    public void emptyCache() {
        memory.emptyCache();
    }

    /** Whether the emulator stands in for this device. */
    public boolean isEmulated() {
        return memory.isEmulated();
    }

    /**
     * Whether a vendor call or stream has stayed stuck or broken. Then the device's groups have failed and no new one
     * can be made in this process. Tensors that no failed operation used can still be read, if the vendor allows.
     */
    public boolean isLost() {
        return memory.isLost();
    }

    /** The device's name, such as {@code cpu} or {@code npu:0}. */
    @Override
    public String toString() {
        return memory.name();
    }

    Tensor create(DType dtype, long[] shape, Format format, Consumer<View> initialise) {
        Storage storage = Storage.allocate(memory, dtype, shape, format);
        try {
            initialise.accept(storage.whole());
        } catch (RuntimeException | Error e) {
            storage.close();
            throw e;
        }
        return new Tensor(this, storage.whole());
    }

    private Tensor copyOf(MemorySegment values, DType dtype, long[] shape) {
        View source = wrapped(values, dtype, shape).whole();
        return create(dtype, source.shape(), Format.ND, view -> Copies.copy(view, source));
    }

    private static Storage wrapped(MemorySegment values, DType dtype, long[] shape) {
        if (values.byteSize() % dtype.byteSize() != 0) {
            throw new IllegalArgumentException(
                    values.byteSize() + " bytes are not a whole number of " + dtype + " values");
        }
        return Storage.wrap(values, dtype, shapeOf(values.byteSize() / dtype.byteSize(), dtype, shape));
    }

    private static long[] shapeOf(long values, DType dtype, long[] shape) {
        if (shape.length == 0) return new long[] {values};
        long needed = Layout.dense(shape, dtype.byteSize()).numel();
        if (needed != values) {
            throw new IllegalArgumentException(TensorPrinter.describe(dtype, shape) + " has " + needed
                    + " elements, but " + values + " were given");
        }
        return shape;
    }
}
