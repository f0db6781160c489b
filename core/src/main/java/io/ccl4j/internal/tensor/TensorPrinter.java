package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import java.util.Arrays;
import java.util.StringJoiner;

/** Prints a tensor's type, shape and values. */
public final class TensorPrinter {
    /** A larger tensor shows only the ends of each dimension. */
    private static final long SHOWN_IN_FULL = 64;

    /** A larger tensor shows no values, since fetching them takes a while. */
    private static final long SHOWN_AT_ALL = 1 << 20;

    private static final int EDGE = 2;

    private TensorPrinter() {}

    public static String describe(DType dtype, long[] shape) {
        return dtype + Arrays.toString(shape);
    }

    /** The values as nested lists. The caller has pinned the view. */
    public static String values(View view) {
        if (view.numel() == 0) return "[]";
        if (view.numel() > SHOWN_AT_ALL) return "[...]";
        try (var scratch = new MemoryScope()) {
            View host = scratch.copyOf(HostMemory.INSTANCE, view);
            return nested(new Elements(view.dtype(), host.segment()), host.layout(), 0, 0);
        }
    }

    private static String nested(Elements elements, Layout layout, int dim, long offset) {
        if (dim == layout.shape().length) return element(elements, offset);
        long size = layout.shape()[dim];
        var list = new StringJoiner(", ", "[", "]");
        for (long i = 0; i < size; i++) {
            if (i == EDGE && size > 2 * EDGE + 1 && layout.numel() > SHOWN_IN_FULL) {
                list.add("...");
                i = size - EDGE;
            }
            list.add(nested(elements, layout, dim + 1, offset + i * layout.strides()[dim]));
        }
        return list.toString();
    }

    static String element(Elements elements, long index) {
        DType type = elements.type();
        Number value = elements.get(index);
        if (type == DType.BOOL) return String.valueOf(value.longValue() != 0);
        if (type.isInteger()) return value.toString();
        String real = decimal(type, value.doubleValue());
        if (!type.isComplex()) return real;
        String imaginary = decimal(type, elements.imaginary(index));
        return real + (imaginary.startsWith("-") ? "" : "+") + imaginary + "i";
    }

    private static String decimal(DType type, double value) {
        return type == DType.FLOAT64 || type == DType.COMPLEX128
                ? Double.toString(value)
                : Float.toString((float) value);
    }
}
