package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/** The twin of {@code fold.c}, which folds one element at a time. A {@code long} holds the accumulator: an integer, or the bits of a float or double. */
final class ScalarFoldKernel implements FoldKernel {
    private static final int QUIET = 1 << 22;
    private static final @Nullable FoldSpec FIXED =
            Clones.constants(MethodHandles.lookup(), FoldSpec.class).orElse(null);

    @Override
    public void fold(
            FoldSpec given,
            long factor,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            int elements) {
        FoldSpec spec = FIXED == null ? given : FIXED;
        for (long i = 0; i < elements; i++) {
            long element = i * spec.width();
            long partial = i * spec.partialWidth();
            long value = spec.pass().readsPartials()
                    ? partial(spec, left, leftAt + partial)
                    : term(spec, factor, left, leftAt + element);
            if (spec.pass() != Pass.SINGLE) {
                value = combine(spec, spec.operator(), value, term(spec, factor, right, rightAt + element));
            }
            if (spec.pass().writesPartials()) {
                store(spec.partialWidth(), NATIVE.cast(out), outAt + partial, value);
            } else {
                if (spec.operator() == Operator.AVG) value = divide(spec, value, spec.pass() == Pass.PAIR ? 2 : count);
                store(spec.width(), NATIVE.cast(out), outAt + element, narrow(spec.type(), value));
            }
        }
    }

    private static long partial(FoldSpec spec, MemorySegment partials, long at) {
        long stored = load(spec.partialWidth(), NATIVE.cast(partials), at);
        return spec.partialWidth() == spec.width() ? widen(spec, stored) : stored;
    }

    private static long term(FoldSpec spec, long factor, MemorySegment input, long at) {
        long value = widen(spec, load(spec.width(), NATIVE.cast(input), at));
        return spec.operator() == Operator.PREMUL_SUM ? combine(spec, Operator.PRODUCT, value, factor) : value;
    }

    private static long combine(FoldSpec spec, Operator operator, long a, long b) {
        if (spec.type() == ElementType.FLOAT64) return bits(combineDoubles(operator, asDouble(a), asDouble(b)));
        if (spec.floating()) return bits(combineFloats(operator, asFloat(a), asFloat(b)));
        if (operator == Operator.PRODUCT) return a * b;
        if (operator == Operator.BAND) return a & b;
        if (operator == Operator.BOR) return a | b;
        if (operator == Operator.BXOR) return a ^ b;
        long flip = spec.unsigned() ? Long.MIN_VALUE : 0;
        if (operator == Operator.MIN) return Math.min(a ^ flip, b ^ flip) ^ flip;
        if (operator == Operator.MAX) return Math.max(a ^ flip, b ^ flip) ^ flip;
        return a + b;
    }

    /** Of two NaNs the first wins. The processor would choose by the order of the operands, which a compiler may swap. */
    private static float combineFloats(Operator operator, float a, float b) {
        if (Float.isNaN(a) || Float.isNaN(b)) {
            float nan = Float.isNaN(a) ? a : b;
            return operator == Operator.MIN || operator == Operator.MAX ? nan : nan + nan;
        }
        if (operator == Operator.PRODUCT) return a * b;
        if (operator == Operator.MIN) return Math.min(a, b);
        return operator == Operator.MAX ? Math.max(a, b) : a + b;
    }

    private static double combineDoubles(Operator operator, double a, double b) {
        if (Double.isNaN(a) || Double.isNaN(b)) {
            double nan = Double.isNaN(a) ? a : b;
            return operator == Operator.MIN || operator == Operator.MAX ? nan : nan + nan;
        }
        if (operator == Operator.PRODUCT) return a * b;
        if (operator == Operator.MIN) return Math.min(a, b);
        return operator == Operator.MAX ? Math.max(a, b) : a + b;
    }

    private static long divide(FoldSpec spec, long sum, int count) {
        if (spec.type() == ElementType.FLOAT64) return bits(asDouble(sum) / count);
        if (spec.floating()) return bits(asFloat(sum) / count);
        return spec.unsigned() ? Long.divideUnsigned(sum, count) : sum / count;
    }

    private static long widen(FoldSpec spec, long stored) {
        ElementType type = spec.type();
        if (type == ElementType.BOOL) return -(stored & 0xFF) >>> 63;
        if (type == ElementType.FLOAT16) return widenFloat16((short) stored);
        if (type == ElementType.BFLOAT16) return stored << 16;
        if (type == ElementType.FLOAT8_E4M3FN) return bits((float) SmallFloat.E4M3FN.decode((int) stored));
        if (type == ElementType.FLOAT8_E5M2) return widenFloat16((short) (stored << 8));
        return spec.unsigned() ? stored & (-1L >>> (Long.SIZE - Byte.SIZE * spec.width())) : stored;
    }

    /** Processors that have the conversion make a signalling NaN quiet, and the JDK's fallback need not. */
    private static long widenFloat16(short half) {
        float value = Float.float16ToFloat(half);
        return Float.isNaN(value) ? bits(value) | QUIET : bits(value);
    }

    private static long narrow(ElementType type, long value) {
        if (type == ElementType.FLOAT16) return Float.floatToFloat16(asFloat(value));
        if (type == ElementType.BFLOAT16) {
            return Float.isNaN(asFloat(value)) ? Short.MAX_VALUE : (value + 0x7FFF + ((value >> 16) & 1)) >> 16;
        }
        if (type == ElementType.FLOAT8_E4M3FN) return SmallFloat.E4M3FN.encode(asFloat(value));
        if (type == ElementType.FLOAT8_E5M2) return SmallFloat.E5M2.encode(asFloat(value));
        return value;
    }

    private static long load(int width, MemorySegment input, long at) {
        return switch (width) {
            case Byte.BYTES -> input.get(JAVA_BYTE, at);
            case Short.BYTES -> input.get(JAVA_SHORT_UNALIGNED, at);
            case Integer.BYTES -> input.get(JAVA_INT_UNALIGNED, at);
            default -> input.get(JAVA_LONG_UNALIGNED, at);
        };
    }

    private static void store(int width, MemorySegment out, long at, long value) {
        switch (width) {
            case Byte.BYTES -> out.set(JAVA_BYTE, at, (byte) value);
            case Short.BYTES -> out.set(JAVA_SHORT_UNALIGNED, at, (short) value);
            case Integer.BYTES -> out.set(JAVA_INT_UNALIGNED, at, (int) value);
            default -> out.set(JAVA_LONG_UNALIGNED, at, value);
        }
    }

    private static float asFloat(long bits) {
        return Float.intBitsToFloat((int) bits);
    }

    private static double asDouble(long bits) {
        return Double.longBitsToDouble(bits);
    }

    private static long bits(float value) {
        return Float.floatToRawIntBits(value);
    }

    private static long bits(double value) {
        return Double.doubleToRawLongBits(value);
    }
}
