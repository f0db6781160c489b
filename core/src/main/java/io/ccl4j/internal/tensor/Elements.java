package io.ccl4j.internal.tensor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.ccl4j.DType;
import io.ccl4j.kernels.SmallFloat;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.math.BigInteger;

/** Reads and writes dense host memory as numbers. */
public record Elements(DType type, MemorySegment memory) {
    private static final BigInteger TWO_TO_64 = BigInteger.ONE.shiftLeft(64);

    public long count() {
        return memory.byteSize() / type.byteSize();
    }

    /** The value, or its real part: a Double for floating-point types, otherwise a Long or a BigInteger. */
    public Number get(long index) {
        if (!isIntegral()) return (Number) getDouble(index * type.byteSize());
        long bits = getBits(index * type.byteSize());
        return switch (type) {
            case BOOL -> bits == 0 ? 0L : 1L;
            case UINT8, UINT16, UINT32 -> bits & ((1L << (8 * type.byteSize())) - 1);
            case UINT64 -> bits < 0 ? BigInteger.valueOf(bits).add(TWO_TO_64) : Long.valueOf(bits);
            default -> bits;
        };
    }

    /** The imaginary part, which is 0 unless the type is complex. */
    public double imaginary(long index) {
        return type.isComplex() ? getDouble(index * type.byteSize() + type.byteSize() / 2) : 0;
    }

    /** Stores a value, rounded if the type is floating-point. Returns false if an integer type cannot hold it. */
    public boolean set(long index, Number value) {
        long at = index * type.byteSize();
        if (!isIntegral()) {
            setDouble(at, value.doubleValue());
            if (type.isComplex()) setDouble(at + type.byteSize() / 2, 0);
            return true;
        }
        setBits(at, isSmall(value) ? value.longValue() : wideBits(value));
        return isSame(get(index), value);
    }

    /** Whether two numbers are exactly equal, or both NaN. */
    public static boolean isSame(Number a, Number b) {
        double x = a.doubleValue();
        if (x != b.doubleValue()) return Double.isNaN(x) && Double.isNaN(b.doubleValue());
        if (Double.isInfinite(x) || (isSmall(a) && isSmall(b))) return true;
        return exact(a).compareTo(exact(b)) == 0;
    }

    /** Whether a double holds it exactly and a long holds its whole part. */
    private static boolean isSmall(Number value) {
        return !(value instanceof BigDecimal) && Math.abs(value.doubleValue()) < 0x1p53;
    }

    private static long wideBits(Number value) {
        return Double.isFinite(value.doubleValue()) ? exact(value).longValue() : 0;
    }

    private static BigDecimal exact(Number value) {
        return switch (value) {
            case BigDecimal decimal -> decimal;
            case BigInteger integer -> new BigDecimal(integer);
            case Double _, Float _ -> new BigDecimal(value.doubleValue());
            default -> BigDecimal.valueOf(value.longValue());
        };
    }

    private boolean isIntegral() {
        return type == DType.BOOL || type.isInteger();
    }

    private double getDouble(long at) {
        return switch (type) {
            case FLOAT32, COMPLEX64 -> memory.get(JAVA_FLOAT_UNALIGNED, at);
            case FLOAT64, COMPLEX128 -> memory.get(JAVA_DOUBLE_UNALIGNED, at);
            default -> smallFloat(type).decode((int) getBits(at));
        };
    }

    private void setDouble(long at, double value) {
        switch (type) {
            case FLOAT32, COMPLEX64 -> memory.set(JAVA_FLOAT_UNALIGNED, at, (float) value);
            case FLOAT64, COMPLEX128 -> memory.set(JAVA_DOUBLE_UNALIGNED, at, value);
            default -> setBits(at, smallFloat(type).encode(value));
        }
    }

    static SmallFloat smallFloat(DType type) {
        return switch (type) {
            case FLOAT16 -> SmallFloat.FLOAT16;
            case BFLOAT16 -> SmallFloat.BFLOAT16;
            case FLOAT8_E5M2 -> SmallFloat.E5M2;
            default -> SmallFloat.E4M3FN;
        };
    }

    private long getBits(long at) {
        return switch (type.byteSize()) {
            case 1 -> memory.get(JAVA_BYTE, at);
            case 2 -> memory.get(JAVA_SHORT_UNALIGNED, at);
            case 4 -> memory.get(JAVA_INT_UNALIGNED, at);
            default -> memory.get(JAVA_LONG_UNALIGNED, at);
        };
    }

    private void setBits(long at, long bits) {
        switch (type.byteSize()) {
            case 1 -> memory.set(JAVA_BYTE, at, (byte) bits);
            case 2 -> memory.set(JAVA_SHORT_UNALIGNED, at, (short) bits);
            case 4 -> memory.set(JAVA_INT_UNALIGNED, at, (int) bits);
            default -> memory.set(JAVA_LONG_UNALIGNED, at, bits);
        }
    }
}
