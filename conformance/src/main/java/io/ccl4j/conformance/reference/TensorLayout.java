package io.ccl4j.conformance.reference;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** A way for a tensor to hold its values: in some format, or as a view of a larger storage. */
public final class TensorLayout {
    public static final TensorLayout PLAIN = of(Format.ND);
    public static final TensorLayout NZ = of(Format.FRACTAL_NZ);

    /** Contiguous, at an odd offset, with neighbours on both sides. */
    public static final TensorLayout OFFSET = new TensorLayout("at an offset", Format.ND, (_, shape) -> {
        int count = TensorData.count(shape);
        return new ViewSpec(
                new StorageMap(count + 8, i -> i + 3),
                flat -> flat.narrow(0, 3, count).view(shape));
    });

    /** Every second element of its storage. */
    public static final TensorLayout SPACED = new TensorLayout("with gaps", Format.ND, (_, shape) -> {
        long[] pairs = Arrays.copyOf(shape, shape.length + 1);
        pairs[shape.length] = 2;
        return new ViewSpec(
                new StorageMap(2 * TensorData.count(shape), i -> 2 * i + 1),
                flat -> flat.view(pairs).select(-1, 1));
    });

    /** Stored with the last two dimensions swapped, so it needs two. */
    public static final TensorLayout TRANSPOSED = new TensorLayout("transposed", Format.ND, (_, shape) -> {
        int rows = (int) shape[shape.length - 2];
        int columns = (int) shape[shape.length - 1];
        long[] stored = shape.clone();
        stored[shape.length - 2] = columns;
        stored[shape.length - 1] = rows;
        return new ViewSpec(
                new StorageMap(
                        TensorData.count(shape),
                        i -> i - i % (rows * columns) + i % columns * rows + i / columns % rows),
                flat -> flat.view(stored).transpose(-2, -1));
    });

    /** The plain layout and the views. */
    public static final List<TensorLayout> VIEWS = List.of(PLAIN, OFFSET, SPACED, TRANSPOSED);

    /** Where the values lie in the storage, and how to make the view from a flat tensor of that storage. */
    private record ViewSpec(StorageMap slots, UnaryOperator<Tensor> open) {}

    private interface ViewFactory {
        ViewSpec viewSpec(DType type, long[] shape);
    }

    private final String name;
    private final Format format;
    private final ViewFactory viewFactory;

    private TensorLayout(String name, Format format, ViewFactory viewFactory) {
        this.name = name;
        this.format = format;
        this.viewFactory = viewFactory;
    }

    /**
     * A whole tensor in this format. Its shape must have the dimensions that {@link #shapeFor} gives, or more for NZ.
     */
    public static TensorLayout of(Format format) {
        return new TensorLayout(
                format.name(),
                format,
                (type, shape) -> new ViewSpec(StorageMap.of(format, type, shape), flat -> flat.view(shape)));
    }

    /** A small shape that needs both whole and padded blocks in this format. */
    public static long[] shapeFor(Format format) {
        return switch (format.base()) {
            case NCHW, NHWC -> new long[] {3, 35, 2, 3};
            case NCDHW -> new long[] {3, 35, 2, 1, 3};
            default -> new long[] {19, 35};
        };
    }

    public boolean takesMoreDimensions() {
        return format.base() == Format.ND;
    }

    /** Makes a tensor with these values, and hands {@code owners} what must be closed. */
    public Tensor create(Device device, TensorData data, Consumer<Tensor> owners) {
        ViewSpec viewSpec = viewFactory.viewSpec(data.type(), data.shape());
        Tensor flat =
                device.fromRawBytes(data.type(), format == Format.ND ? store(data, viewSpec.slots) : data.bytes());
        owners.accept(flat);
        Tensor plain = viewSpec.open.apply(flat);
        if (format == Format.ND) return plain;
        Tensor cast = plain.toFormat(format);
        owners.accept(cast);
        return cast;
    }

    /**
     * Takes the values out of the tensor's storage, and checks that its format, padding and neighbours are as they
     * were.
     */
    public TensorData read(Tensor tensor) {
        if (tensor.format() != format) throw new AssertionError("the format has become " + tensor.format());
        DType type = tensor.dtype();
        int size = type.byteSize();
        StorageMap slots = viewFactory.viewSpec(type, tensor.shape()).slots;
        byte[] storage = tensor.storageBytes();
        if (storage.length != slots.count() * size) {
            throw new AssertionError("the storage has " + storage.length + " bytes, not " + slots.count() * size);
        }
        if (isPlain()) return new TensorData(type, tensor.shape(), storage);
        TensorData data = TensorData.zeros(type, tensor.shape());
        byte[] rest = background(type, slots);
        int count = data.count();
        for (int i = 0; i < count; i++) {
            int slot = slots.ofElement().applyAsInt(i);
            copy(storage, slot, data.bytes(), i, size);
            copy(rest, slot, storage, slot, size);
        }
        int at = Arrays.mismatch(storage, rest);
        if (at < 0) return data;
        throw new AssertionError("slot %d of the storage, which is %s, has been overwritten"
                .formatted(at / size, format == Format.ND ? "outside the view" : "padding"));
    }

    @Override
    public String toString() {
        return name;
    }

    private boolean isPlain() {
        return name.equals(Format.ND.name());
    }

    private byte[] store(TensorData data, StorageMap slots) {
        if (isPlain()) return data.bytes();
        byte[] storage = background(data.type(), slots);
        int size = data.type().byteSize();
        int count = data.count();
        for (int i = 0; i < count; i++)
            copy(data.bytes(), i, storage, slots.ofElement().applyAsInt(i), size);
        return storage;
    }

    /**
     * What the storage holds outside the tensor's elements: zeros as a format's padding, and a nonzero pattern around a
     * view.
     */
    private byte[] background(DType type, StorageMap slots) {
        byte[] storage = new byte[slots.count() * type.byteSize()];
        if (format == Format.ND) Arrays.fill(storage, (byte) (type == DType.BOOL ? 1 : 0x5A));
        return storage;
    }

    private static void copy(byte[] from, int fromElement, byte[] to, int toElement, int size) {
        // Most large tensors here are of bytes, for which a call costs more than the copy.
        if (size == 1) to[toElement] = from[fromElement];
        else System.arraycopy(from, fromElement * size, to, toElement * size, size);
    }
}
