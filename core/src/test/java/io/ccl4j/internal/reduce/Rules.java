package io.ccl4j.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.kernels.SmallFloat;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.LongStream;

/** The rules of reduction, worked out slowly on one element's bits. Every NaN is given the same bits. */
final class Rules {
    private static final Map<DType, SmallFloat> SMALL = Map.of(
            DType.FLOAT16, SmallFloat.FLOAT16,
            DType.BFLOAT16, SmallFloat.BFLOAT16,
            DType.FLOAT8_E4M3FN, SmallFloat.E4M3FN,
            DType.FLOAT8_E5M2, SmallFloat.E5M2);

    private Rules() {}

    static long reduce(DType type, ReduceOp op, long[] inputs) {
        if (type.isFloatingPoint()) return floats(type, op, inputs);
        if (type.isInteger()) return integers(type, op, inputs);
        long set = LongStream.of(inputs).filter(bits -> bits != 0).count();
        return switch (op.kind()) {
            case SUM, MAX, BOR -> set > 0 ? 1 : 0;
            case BXOR -> set % 2;
            default -> set == inputs.length ? 1 : 0;
        };
    }

    private static long integers(DType type, ReduceOp op, long[] inputs) {
        boolean unsigned = type.name().startsWith("U");
        int width = 8 * type.byteSize();
        BigInteger factor = new BigDecimal(op.factor()).toBigIntegerExact();
        BigInteger result = LongStream.of(inputs)
                .mapToObj(
                        bits -> wrap(BigInteger.valueOf(bits), width, unsigned).multiply(factor))
                .reduce((a, b) -> switch (op.kind()) {
                    case SUM, AVG, PREMUL_SUM -> a.add(b);
                    case PRODUCT -> a.multiply(b);
                    case MIN -> a.min(b);
                    case MAX -> a.max(b);
                    case BAND -> a.and(b);
                    case BOR -> a.or(b);
                    case BXOR -> a.xor(b);
                })
                .orElseThrow();
        if (op.kind() == Kind.AVG) result = wrap(result, 64, unsigned).divide(BigInteger.valueOf(inputs.length));
        return wrap(result, width, true).longValue();
    }

    private static BigInteger wrap(BigInteger value, int width, boolean unsigned) {
        BigInteger modulus = BigInteger.ONE.shiftLeft(width);
        BigInteger rest = value.mod(modulus);
        return !unsigned && rest.testBit(width - 1) ? rest.subtract(modulus) : rest;
    }

    /** A double is wide enough that rounding its result to float equals the float operation. */
    private static long floats(DType type, ReduceOp op, long[] inputs) {
        DoubleUnaryOperator round = type == DType.FLOAT64 ? x -> x : x -> (float) x;
        double result = LongStream.of(inputs)
                .mapToDouble(bits -> round.applyAsDouble(decode(type, bits) * round.applyAsDouble(op.factor())))
                .reduce((a, b) -> round.applyAsDouble(
                        switch (op.kind()) {
                            case PRODUCT -> a * b;
                            case MIN -> Math.min(a, b);
                            case MAX -> Math.max(a, b);
                            default -> a + b;
                        }))
                .orElseThrow();
        return encode(type, op.kind() == Kind.AVG ? round.applyAsDouble(result / inputs.length) : result);
    }

    static double decode(DType type, long bits) {
        return switch (type) {
            case FLOAT64 -> Double.longBitsToDouble(bits);
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            default -> SMALL.get(type).decode((int) bits);
        };
    }

    static long encode(DType type, double value) {
        return oneNaN(
                type,
                switch (type) {
                    case FLOAT64 -> Double.doubleToLongBits(value);
                    case FLOAT32 -> Integer.toUnsignedLong(Float.floatToIntBits((float) value));
                    default -> SMALL.get(type).encode(value);
                });
    }

    private static long oneNaN(DType type, long bits) {
        return type.isFloatingPoint() && Double.isNaN(decode(type, bits)) ? -1 : bits;
    }

    /** Returns the elements in native memory, at an odd address. */
    static MemorySegment segment(DType type, long... elements) {
        int width = type.byteSize();
        MemorySegment segment =
                Arena.ofAuto().allocate(1 + (long) width * elements.length, 8).asSlice(1);
        for (int at = 0; at < segment.byteSize(); at++) {
            segment.set(JAVA_BYTE, at, (byte) (elements[at / width] >> (8 * (at % width))));
        }
        return segment;
    }

    static long[] elements(DType type, MemorySegment segment) {
        int width = type.byteSize();
        byte[] bytes = segment.toArray(JAVA_BYTE);
        var elements = new long[bytes.length / width];
        for (int at = 0; at < bytes.length; at++) elements[at / width] |= (bytes[at] & 0xFFL) << (8 * (at % width));
        Arrays.setAll(elements, i -> oneNaN(type, elements[i]));
        return elements;
    }
}
