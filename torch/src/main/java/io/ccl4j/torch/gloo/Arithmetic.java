package io.ccl4j.torch.gloo;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** One reduction as PyTorch's Gloo computes it: a step at a time, rounded to the tensor's type after each. */
final class Arithmetic {
    private static final Set<DType> TYPES = EnumSet.of(
            DType.BOOL,
            DType.INT8,
            DType.UINT8,
            DType.INT32,
            DType.INT64,
            DType.FLOAT16,
            DType.BFLOAT16,
            DType.FLOAT32,
            DType.FLOAT64,
            DType.COMPLEX64,
            DType.COMPLEX128);

    /** A bool counts as a byte, and a complex number as two real ones. */
    private final DType type;

    private final ReduceOp op;
    private final Reducer step;

    Arithmetic(DType type, ReduceOp op) {
        this.type = type == DType.BOOL ? DType.UINT8 : Collective.realPart(type);
        this.op = op;
        step = Collective.reducer(this.type, op.kind() == ReduceOp.Kind.AVG ? ReduceOp.SUM : op);
    }

    /** Refuses what a Python rank refuses, or throws on after the data has moved. */
    static void check(DType type, ReduceOp op) {
        if (!TYPES.contains(type)) {
            throw new IllegalArgumentException("PyTorch's Gloo cannot reduce " + type + "; it takes " + TYPES);
        }
        if (op.kind() == ReduceOp.Kind.PREMUL_SUM || (op.kind() == ReduceOp.Kind.AVG && type.isInteger())) {
            throw new IllegalArgumentException("PyTorch's Gloo has no " + op.kind() + " of " + type);
        }
    }

    /** A sum of Python's bools can be any byte, but a bool of ours is 0 or 1. Those that are stay unwritten. */
    static void normalizeBools(MemorySegment bools) {
        for (long at = 0; at < bools.byteSize(); at++) {
            if ((bools.get(JAVA_BYTE, at) & ~1) != 0) bools.set(JAVA_BYTE, at, (byte) 1);
        }
    }

    int elementBytes() {
        return type.byteSize();
    }

    void fold(MemorySegment own, MemorySegment received) {
        boolean isMax = op.kind() == ReduceOp.Kind.MAX;
        if (!type.isFloatingPoint() || !(isMax || op.kind() == ReduceOp.Kind.MIN)) {
            step.fold(own, List.of(own, received));
            return;
        }
        // Unlike ccl4j's own, these keep the own value if either is NaN, or if they are zeros of different signs.
        int width = type.byteSize();
        for (long at = 0; at < own.byteSize(); at += width) {
            double ours = get(own, at);
            double theirs = get(received, at);
            if (isMax ? ours < theirs : theirs < ours) set(own, at, theirs);
        }
    }

    /** Turns the folded values of all ranks into the result. */
    void finish(MemorySegment values, int ranks) {
        if (op.kind() != ReduceOp.Kind.AVG) return;
        if (type == DType.FLOAT32) {
            divideFloats(values, ranks);
            return;
        }
        // A quotient of floats that is rounded to double first is still the nearest float.
        for (long at = 0; at < values.byteSize(); at += type.byteSize()) set(values, at, get(values, at) / ranks);
    }

    /** Gradients are averaged in this type, and the compiler can vectorise this loop. */
    private static void divideFloats(MemorySegment values, float divisor) {
        for (long i = 0; i < values.byteSize() / Float.BYTES; i++) {
            values.setAtIndex(JAVA_FLOAT_UNALIGNED, i, values.getAtIndex(JAVA_FLOAT_UNALIGNED, i) / divisor);
        }
    }

    private double get(MemorySegment values, long at) {
        return switch (type) {
            case FLOAT64 -> values.get(JAVA_DOUBLE_UNALIGNED, at);
            case FLOAT32 -> values.get(JAVA_FLOAT_UNALIGNED, at);
            case FLOAT16 -> Float.float16ToFloat(values.get(JAVA_SHORT_UNALIGNED, at));
            default -> Float.intBitsToFloat(values.get(JAVA_SHORT_UNALIGNED, at) << Short.SIZE);
        };
    }

    private void set(MemorySegment values, long at, double value) {
        switch (type) {
            case FLOAT64 -> values.set(JAVA_DOUBLE_UNALIGNED, at, value);
            case FLOAT32 -> values.set(JAVA_FLOAT_UNALIGNED, at, (float) value);
            case FLOAT16 -> values.set(JAVA_SHORT_UNALIGNED, at, Float.floatToFloat16((float) value));
            default -> values.set(JAVA_SHORT_UNALIGNED, at, toBfloat16((float) value));
        }
    }

    /** Rounds to nearest even. A NaN comes from a bfloat16 here, so its low bits are zero and it stays one. */
    private static short toBfloat16(float value) {
        int bits = Float.floatToRawIntBits(value);
        return (short) ((bits + 0x7fff + (bits >>> Short.SIZE & 1)) >>> Short.SIZE);
    }
}
