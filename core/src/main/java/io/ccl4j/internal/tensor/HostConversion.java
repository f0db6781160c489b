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

/**
 * Converts dense host memory to another type, as {@link io.ccl4j.Tensor#to(DType)} defines. A chunk at a time is read
 * into longs or doubles, which hold every value exactly, and is written from there with a single rounding.
 */
final class HostConversion {
    private static final int CHUNK = 1024;

    private final DType to;
    private final DType from;

    // A chunk as integers, or as floating-point values. The bits of narrow floats also pass through the integers.
    private final long[] integers;
    private final double[] reals;
    private final double[] imaginaries;

    private int count;

    private HostConversion(DType to, DType from, int capacity) {
        this.to = to;
        this.from = from;
        integers = new long[capacity];
        reals = new double[capacity];
        imaginaries = new double[to.isComplex() || from.isComplex() ? capacity : 0];
    }

    /** The two have equally many elements, and do not overlap. */
    static void run(View target, View source) {
        long total = source.numel();
        var conversion = new HostConversion(target.dtype(), source.dtype(), (int) Math.min(total, CHUNK));
        MemorySegment out = target.segment();
        MemorySegment in = source.segment();
        for (long done = 0; done < total; done += CHUNK) {
            conversion.convertChunk(
                    out.asSlice(done * target.dtype().byteSize()),
                    in.asSlice(done * source.dtype().byteSize()),
                    (int) Math.min(total - done, CHUNK));
        }
    }

    private void convertChunk(MemorySegment out, MemorySegment in, int elements) {
        count = elements;
        if (isIntegral(from)) {
            readIntegers(in);
            if (!isIntegral(to)) integersToReals();
        } else {
            readReals(in);
            if (isIntegral(to)) realsToIntegers();
        }
        if (isIntegral(to)) writeIntegers(out);
        else writeReals(out);
    }

    private void readIntegers(MemorySegment in) {
        switch (from.byteSize()) {
            case 1 -> {
                for (int i = 0; i < count; i++) integers[i] = in.get(JAVA_BYTE, i);
            }
            case 2 -> {
                for (int i = 0; i < count; i++) integers[i] = in.getAtIndex(JAVA_SHORT_UNALIGNED, i);
            }
            case 4 -> {
                for (int i = 0; i < count; i++) integers[i] = in.getAtIndex(JAVA_INT_UNALIGNED, i);
            }
            default -> MemorySegment.copy(in, JAVA_LONG_UNALIGNED, 0, integers, 0, count);
        }
        if (from == DType.BOOL) toZeroOrOne();
        if (!isUnsigned(from)) return;
        long mask = allBits(from);
        for (int i = 0; i < count; i++) integers[i] &= mask;
    }

    private void writeIntegers(MemorySegment out) {
        if (to == DType.BOOL) toZeroOrOne();
        switch (to.byteSize()) {
            case 1 -> {
                for (int i = 0; i < count; i++) out.set(JAVA_BYTE, i, (byte) integers[i]);
            }
            case 2 -> {
                for (int i = 0; i < count; i++) out.setAtIndex(JAVA_SHORT_UNALIGNED, i, (short) integers[i]);
            }
            case 4 -> {
                for (int i = 0; i < count; i++) out.setAtIndex(JAVA_INT_UNALIGNED, i, (int) integers[i]);
            }
            default -> MemorySegment.copy(integers, 0, out, JAVA_LONG_UNALIGNED, 0, count);
        }
    }

    private void toZeroOrOne() {
        for (int i = 0; i < count; i++) integers[i] = integers[i] == 0 ? 0 : 1;
    }

    private void readReals(MemorySegment in) {
        switch (from) {
            case FLOAT32 -> {
                for (int i = 0; i < count; i++) reals[i] = in.getAtIndex(JAVA_FLOAT_UNALIGNED, i);
            }
            case FLOAT64 -> MemorySegment.copy(in, JAVA_DOUBLE_UNALIGNED, 0, reals, 0, count);
            case COMPLEX64, COMPLEX128 -> {
                for (int i = 0; i < count; i++) {
                    reals[i] = readPart(in, 2L * i);
                    imaginaries[i] = readPart(in, 2L * i + 1);
                }
            }
            default -> {
                readIntegers(in);
                decode();
            }
        }
    }

    private void writeReals(MemorySegment out) {
        switch (to) {
            case FLOAT32 -> {
                for (int i = 0; i < count; i++) out.setAtIndex(JAVA_FLOAT_UNALIGNED, i, (float) reals[i]);
            }
            case FLOAT64 -> MemorySegment.copy(reals, 0, out, JAVA_DOUBLE_UNALIGNED, 0, count);
            case COMPLEX64, COMPLEX128 -> {
                for (int i = 0; i < count; i++) {
                    writePart(out, 2L * i, reals[i]);
                    writePart(out, 2L * i + 1, imaginaries[i]);
                }
            }
            default -> {
                encode();
                writeIntegers(out);
            }
        }
    }

    private double readPart(MemorySegment in, long index) {
        if (from == DType.COMPLEX64) return in.getAtIndex(JAVA_FLOAT_UNALIGNED, index);
        return in.getAtIndex(JAVA_DOUBLE_UNALIGNED, index);
    }

    private void writePart(MemorySegment out, long index, double value) {
        if (to == DType.COMPLEX64) out.setAtIndex(JAVA_FLOAT_UNALIGNED, index, (float) value);
        else out.setAtIndex(JAVA_DOUBLE_UNALIGNED, index, value);
    }

    private void decode() {
        switch (from) {
            case FLOAT16 -> {
                for (int i = 0; i < count; i++) reals[i] = Float.float16ToFloat((short) integers[i]);
            }
            case BFLOAT16 -> {
                for (int i = 0; i < count; i++) reals[i] = Float.intBitsToFloat((int) integers[i] << 16);
            }
            default -> {
                SmallFloat encoding = Elements.smallFloat(from);
                for (int i = 0; i < count; i++) reals[i] = encoding.decode((int) integers[i]);
            }
        }
    }

    private void encode() {
        switch (to) {
            case FLOAT16 -> {
                for (int i = 0; i < count; i++)
                    integers[i] = Float.floatToFloat16(Float.intBitsToFloat(floatBitsRoundedToOdd(reals[i])));
            }
            case BFLOAT16 -> {
                for (int i = 0; i < count; i++) {
                    int bits = floatBitsRoundedToOdd(reals[i]);
                    integers[i] = (bits + 0x7FFFL + ((bits >>> 16) & 1)) >>> 16;
                }
            }
            default -> {
                SmallFloat encoding = Elements.smallFloat(to);
                for (int i = 0; i < count; i++) integers[i] = encoding.encode(reals[i]);
            }
        }
    }

    /** What a float cannot hold leaves a trace in its last bit, so rounding it further is like rounding only once. */
    private static int floatBitsRoundedToOdd(double value) {
        float nearest = (float) value;
        int bits = Float.floatToIntBits(nearest);
        if (nearest == value || Double.isNaN(value)) return bits;
        return (Math.abs(nearest) > Math.abs(value) ? bits - 1 : bits) | 1;
    }

    private void integersToReals() {
        boolean unsigned = from == DType.UINT64;
        boolean roundedAgain = to != DType.FLOAT64 && to != DType.COMPLEX128;
        for (int i = 0; i < count; i++) {
            long value = integers[i];
            boolean negative = value < 0 && !unsigned;
            long magnitude = negative ? -value : value;
            // As for a float above, the bits that a double would lose leave a trace in the last one that it keeps.
            if (roundedAgain && magnitude >>> 53 != 0 && (magnitude & 0x7FF) != 0)
                magnitude = (magnitude & ~0x7FFL) | 0x800;
            double real = magnitude >= 0 ? (double) magnitude : 2 * (double) ((magnitude >>> 1) | (magnitude & 1));
            reals[i] = negative ? -real : real;
        }
    }

    private void realsToIntegers() {
        if (to == DType.BOOL) {
            boolean complex = from.isComplex();
            for (int i = 0; i < count; i++) integers[i] = reals[i] != 0 || (complex && imaginaries[i] != 0) ? 1 : 0;
        } else if (to == DType.UINT64) {
            for (int i = 0; i < count; i++) {
                double whole = Math.rint(reals[i]);
                integers[i] = whole >= 0x1p63 ? (long) (whole - 0x1p63) | Long.MIN_VALUE : Math.max((long) whole, 0);
            }
        } else {
            long most = isUnsigned(to) ? allBits(to) : allBits(to) >>> 1;
            long least = isUnsigned(to) ? 0 : ~most;
            for (int i = 0; i < count; i++) integers[i] = Math.clamp((long) Math.rint(reals[i]), least, most);
        }
    }

    private static boolean isIntegral(DType type) {
        return type == DType.BOOL || type.isInteger();
    }

    private static boolean isUnsigned(DType type) {
        return type == DType.UINT8 || type == DType.UINT16 || type == DType.UINT32 || type == DType.UINT64;
    }

    private static long allBits(DType type) {
        return -1L >>> (Long.SIZE - Byte.SIZE * type.byteSize());
    }
}
