package io.ccl4j;

/** The type of a tensor's elements. In memory they are little-endian, and a bool is one byte, 0 or 1. */
public enum DType {
    BOOL(1),
    INT8(1),
    INT16(2),
    INT32(4),
    INT64(8),
    UINT8(1),
    UINT16(2),
    UINT32(4),
    UINT64(8),
    FLOAT16(2),
    BFLOAT16(2),
    FLOAT32(4),
    FLOAT64(8),
    /** Two float32 values: the real part, then the imaginary one. */
    COMPLEX64(8),
    /** Two float64 values: the real part, then the imaginary one. */
    COMPLEX128(16),
    /** 4 exponent bits and 3 fraction bits, with NaN but no infinity. */
    FLOAT8_E4M3FN(1),
    /** 5 exponent bits and 2 fraction bits. */
    FLOAT8_E5M2(1);

    private final int byteSize;

    DType(int byteSize) {
        this.byteSize = byteSize;
    }

    /** The size of one element. */
    public int byteSize() {
        return byteSize;
    }

    /** Whether it is a signed or unsigned integer type. {@link #BOOL} is not. */
    public boolean isInteger() {
        return switch (this) {
            case INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64 -> true;
            default -> false;
        };
    }

    /** Whether it is a real floating-point type. */
    public boolean isFloatingPoint() {
        return this != BOOL && !isInteger() && !isComplex();
    }

    /** Whether each element is a pair of floating-point values. */
    public boolean isComplex() {
        return this == COMPLEX64 || this == COMPLEX128;
    }
}
