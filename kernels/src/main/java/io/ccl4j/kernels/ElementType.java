package io.ccl4j.kernels;

/** The type of the values that a {@link Fold} combines. {@code fold.c} lists the constants in the same order. */
public enum ElementType {
    BOOL(1),
    INT8(1),
    INT16(2),
    INT32(4),
    INT64(8),
    UINT8(1),
    UINT16(2),
    UINT32(4),
    UINT64(8),
    FLOAT8_E4M3FN(1),
    FLOAT8_E5M2(1),
    FLOAT16(2),
    BFLOAT16(2),
    FLOAT32(4),
    FLOAT64(8);

    final int width;

    ElementType(int width) {
        this.width = width;
    }

    boolean isFloating() {
        return compareTo(FLOAT8_E4M3FN) >= 0;
    }
}
