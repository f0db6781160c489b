package io.ccl4j.format.cast;

/** Arithmetic on shapes. Overflow throws {@link ArithmeticException}, which callers explain in their own terms. */
public final class Shapes {
    private Shapes() {}

    /** Returns the greatest common divisor of two numbers that are not negative. */
    public static long gcd(long a, long b) {
        return b == 0 ? a : gcd(b, a % b);
    }

    static boolean hasNegative(long[] values) {
        for (long value : values) {
            if (value < 0) return true;
        }
        return false;
    }

    /** Returns the product of the sizes. An empty shape never overflows, however large its other sizes. */
    static long elements(long... sizes) {
        for (long size : sizes) {
            if (size == 0) return 0;
        }
        long product = 1;
        for (long size : sizes) product = Math.multiplyExact(product, size);
        return product;
    }

    static long[] rowMajorStrides(long... sizes) {
        long[] strides = new long[sizes.length];
        long stride = 1;
        for (int dim = sizes.length - 1; dim >= 0; dim--) {
            strides[dim] = stride;
            stride = Math.multiplyExact(stride, sizes[dim]);
        }
        return strides;
    }

    static void checkElementSize(int elementSize) {
        if (elementSize < 1 || elementSize > 16 || Integer.bitCount(elementSize) != 1) {
            throw new IllegalArgumentException("an element takes 1, 2, 4, 8 or 16 bytes, not " + elementSize);
        }
    }
}
