package io.ccl4j.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.format.cast.Clones;
import io.ccl4j.internal.tensor.SmallFloat;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/** Folds one element at a time. A {@code long} holds the accumulator: an integer, or the bits of a float or double. */
final class ScalarKernel implements Kernel {
    private static final @Nullable KernelSpec FIXED =
            Clones.constants(MethodHandles.lookup(), KernelSpec.class).orElse(null);

    @Override
    public int fold(
            KernelSpec given,
            long factor,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            int from,
            int to) {
        KernelSpec spec = FIXED == null ? given : FIXED;
        for (long i = from; i < to; i++) {
            long element = i * spec.width();
            long partial = i * spec.partialWidth();
            long value = spec.pass().readsPartials()
                    ? partial(spec, left, leftAt + partial)
                    : term(spec, factor, left, leftAt + element);
            if (spec.pass() != Pass.SINGLE) {
                value = combine(spec, spec.kind(), value, term(spec, factor, right, rightAt + element));
            }
            if (spec.pass().writesPartials()) {
                store(spec.partialWidth(), NATIVE.cast(out), outAt + partial, value);
            } else {
                if (spec.kind() == Kind.AVG) value = divide(spec, value, spec.pass() == Pass.PAIR ? 2 : count);
                store(spec.width(), NATIVE.cast(out), outAt + element, narrow(spec.type(), value));
            }
        }
        return to;
    }

    private static long partial(KernelSpec spec, MemorySegment partials, long at) {
        long stored = load(spec.partialWidth(), NATIVE.cast(partials), at);
        return spec.partialWidth() == spec.width() ? widen(spec, stored) : stored;
    }

    private static long term(KernelSpec spec, long factor, MemorySegment input, long at) {
        long value = widen(spec, load(spec.width(), NATIVE.cast(input), at));
        return spec.kind() == Kind.PREMUL_SUM ? combine(spec, Kind.PRODUCT, value, factor) : value;
    }

    private static long combine(KernelSpec spec, Kind kind, long a, long b) {
        if (spec.type() == DType.FLOAT64) return bits(combineDoubles(kind, asDouble(a), asDouble(b)));
        if (spec.floating()) return bits(combineFloats(kind, asFloat(a), asFloat(b)));
        if (kind == Kind.PRODUCT) return a * b;
        if (kind == Kind.BAND) return a & b;
        if (kind == Kind.BOR) return a | b;
        if (kind == Kind.BXOR) return a ^ b;
        long flip = spec.unsigned() ? Long.MIN_VALUE : 0;
        if (kind == Kind.MIN) return Math.min(a ^ flip, b ^ flip) ^ flip;
        if (kind == Kind.MAX) return Math.max(a ^ flip, b ^ flip) ^ flip;
        return a + b;
    }

    private static float combineFloats(Kind kind, float a, float b) {
        if (kind == Kind.PRODUCT) return a * b;
        if (kind == Kind.MIN) return Math.min(a, b);
        return kind == Kind.MAX ? Math.max(a, b) : a + b;
    }

    private static double combineDoubles(Kind kind, double a, double b) {
        if (kind == Kind.PRODUCT) return a * b;
        if (kind == Kind.MIN) return Math.min(a, b);
        return kind == Kind.MAX ? Math.max(a, b) : a + b;
    }

    private static long divide(KernelSpec spec, long sum, int count) {
        if (spec.type() == DType.FLOAT64) return bits(asDouble(sum) / count);
        if (spec.floating()) return bits(asFloat(sum) / count);
        return spec.unsigned() ? Long.divideUnsigned(sum, count) : sum / count;
    }

    private static long widen(KernelSpec spec, long stored) {
        DType type = spec.type();
        if (type == DType.BOOL) return -(stored & 0xFF) >>> 63;
        if (type == DType.FLOAT16) return bits(Float.float16ToFloat((short) stored));
        if (type == DType.BFLOAT16) return stored << 16;
        if (type == DType.FLOAT8_E4M3FN) return bits((float) SmallFloat.E4M3FN.decode((int) stored));
        if (type == DType.FLOAT8_E5M2) return bits(Float.float16ToFloat((short) (stored << 8)));
        return spec.unsigned() ? stored & (-1L >>> (Long.SIZE - Byte.SIZE * spec.width())) : stored;
    }

    private static long narrow(DType type, long value) {
        if (type == DType.FLOAT16) return Float.floatToFloat16(asFloat(value));
        if (type == DType.BFLOAT16) {
            return Float.isNaN(asFloat(value)) ? Short.MAX_VALUE : (value + 0x7FFF + ((value >> 16) & 1)) >> 16;
        }
        if (type == DType.FLOAT8_E4M3FN) return SmallFloat.E4M3FN.encode(asFloat(value));
        if (type == DType.FLOAT8_E5M2) return SmallFloat.E5M2.encode(asFloat(value));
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
