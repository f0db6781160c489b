package io.ccl4j.conformance.reference;

import io.ccl4j.DType;
import io.ccl4j.Tensor;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;

/**
 * The logical values of a tensor, as little-endian bits in row-major order. As an {@link Expected}, it requires exactly
 * these bits.
 */
public final class TensorData implements Expected {
    private final DType type;
    private final long[] shape;
    private final byte[] bytes;

    TensorData(DType type, long[] shape, byte[] bytes) {
        if (bytes.length != count(shape) * type.byteSize()) {
            throw new IllegalArgumentException(bytes.length + " bytes do not fill " + type + Arrays.toString(shape));
        }
        this.type = type;
        this.shape = shape;
        this.bytes = bytes;
    }

    public static TensorData zeros(DType type, long... shape) {
        return new TensorData(type, shape, new byte[count(shape) * type.byteSize()]);
    }

    /** Any bits that the type can hold, NaNs with payloads included. */
    public static TensorData random(long seed, DType type, long... shape) {
        TensorData data = zeros(type, shape);
        new SplittableRandom(seed).nextBytes(data.bytes);
        for (int i = 0; type == DType.BOOL && i < data.bytes.length; i++) data.bytes[i] &= 1;
        return data;
    }

    /** A vector of a real type. */
    public static TensorData of(DType type, double... values) {
        TensorData data = zeros(type, values.length);
        for (int i = 0; i < values.length; i++) {
            data.setPart(i, type.isFloatingPoint() ? FloatEncoding.of(type).encode(values[i]) : (long) values[i]);
        }
        return data;
    }

    /** The values that a tensor's own {@code toRawBytes()} gives. */
    public static TensorData of(Tensor tensor) {
        return new TensorData(tensor.dtype(), tensor.shape(), tensor.toRawBytes());
    }

    /** Joins pieces along dimension 0. Those without dimensions count as one row. */
    public static TensorData concat(List<TensorData> pieces) {
        TensorData first = pieces.getFirst();
        long[] shape = first.shape.length == 0 ? new long[1] : first.shape();
        shape[0] = pieces.stream()
                .mapToLong(piece -> piece.shape.length == 0 ? 1 : piece.shape[0])
                .sum();
        var bytes = new ByteArrayOutputStream();
        pieces.forEach(piece -> bytes.writeBytes(piece.bytes));
        return new TensorData(first.type, shape, bytes.toByteArray());
    }

    public static int count(long... shape) {
        return Math.toIntExact(Arrays.stream(shape).reduce(1, Math::multiplyExact));
    }

    public DType type() {
        return type;
    }

    public long[] shape() {
        return shape.clone();
    }

    public int count() {
        return bytes.length / type.byteSize();
    }

    /** The bits themselves, which the caller must not change. */
    public byte[] bytes() {
        return bytes;
    }

    public TensorData reshape(long... newShape) {
        return new TensorData(type, newShape, bytes);
    }

    /** As many elements as fill the shape, starting at index {@code first}. */
    public TensorData slice(long first, long... newShape) {
        int from = Math.toIntExact(first * type.byteSize());
        return new TensorData(
                type, newShape, Arrays.copyOfRange(bytes, from, from + count(newShape) * type.byteSize()));
    }

    @Override
    public TensorData poison() {
        byte[] flipped = new byte[bytes.length];
        int mask = type == DType.BOOL ? 1 : 0xFF;
        for (int i = 0; i < bytes.length; i++) flipped[i] = (byte) (bytes[i] ^ mask);
        return new TensorData(type, shape, flipped);
    }

    @Override
    public void check(TensorData actual) {
        int at = Arrays.mismatch(bytes, actual.bytes);
        if (at < 0) return;
        int index = at / type.byteSize();
        throw new AssertionError(
                "element %d of %d is %s, but should be %s".formatted(index, count(), actual.show(index), show(index)));
    }

    @Override
    public String toString() {
        return type + Arrays.toString(shape);
    }

    /** The bits of the nth number, without sign extension. A complex element is two numbers. */
    long part(int n) {
        int size = partSize();
        long bits = 0;
        for (int i = size - 1; i >= 0; i--) bits = (bits << 8) | Byte.toUnsignedLong(bytes[n * size + i]);
        return bits;
    }

    void setPart(int n, long bits) {
        int size = partSize();
        for (int i = 0; i < size; i++) bytes[n * size + i] = (byte) (bits >>> (8 * i));
    }

    private int partSize() {
        return type.isComplex() ? type.byteSize() / 2 : type.byteSize();
    }

    private String show(int index) {
        if (type.isComplex()) return "(" + showPart(2 * index) + ", " + showPart(2 * index + 1) + ")";
        return showPart(index);
    }

    private String showPart(int n) {
        String hex = "0x" + HexFormat.of().toHexDigits(part(n), 2 * partSize());
        return type == DType.BOOL || type.isInteger()
                ? hex
                : hex + " = " + FloatEncoding.of(type).decode(part(n));
    }
}
