package io.ccl4j.internal.call;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.util.ElementTypes;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** A tensor's type, format, shape and strides, as they are sent to a peer. */
public record TensorMeta(DType type, Format format, Layout layout) {
    public static final int MOST_DIMENSIONS = 32;

    private static final int FIXED_BYTES = 3;

    public TensorMeta {
        checkDimensions(layout.shape().length);
    }

    /**
     * Throws {@link IllegalArgumentException} or {@link BufferUnderflowException} unless the bytes describe a tensor.
     */
    public static TensorMeta read(ByteBuffer bytes) {
        DType type = ElementTypes.of(bytes.get());
        Format format = Format.of(bytes.get());
        int dimensions = Byte.toUnsignedInt(bytes.get());
        checkDimensions(dimensions);
        long[] shape = new long[dimensions];
        long[] strides = new long[dimensions];
        for (int d = 0; d < dimensions; d++) {
            shape[d] = bytes.getLong();
            strides[d] = bytes.getLong();
        }
        return new TensorMeta(type, format, Layout.strided(shape, strides, 0, type.byteSize()));
    }

    public int byteSize() {
        return FIXED_BYTES + 2 * Long.BYTES * layout.shape().length;
    }

    /** Leaves out the offset. */
    public void write(ByteBuffer bytes) {
        long[] shape = layout.shape();
        bytes.put(ElementTypes.code(type)).put((byte) format.id()).put((byte) shape.length);
        for (int d = 0; d < shape.length; d++) bytes.putLong(shape[d]).putLong(layout.strides()[d]);
    }

    private static void checkDimensions(int dimensions) {
        if (dimensions > MOST_DIMENSIONS) {
            throw new IllegalArgumentException(
                    "a tensor has " + dimensions + " dimensions, but the limit is " + MOST_DIMENSIONS);
        }
    }
}
