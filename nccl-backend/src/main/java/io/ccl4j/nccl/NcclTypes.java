package io.ccl4j.nccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.generated.cuda.nccl_h;

/**
 * NCCL's numbers for element types and reductions, and which of its reductions give the results that ccl4j promises.
 */
final class NcclTypes {
    private static final int NONE = -1;

    static final String MIN_MAX = "CCL4J_NCCL_MINMAX";

    private NcclTypes() {}

    /** Whether this process accepts NCCL's floating-point MIN and MAX, which choose a number over a NaN. */
    static boolean usesOwnMinAndMax() {
        String value = System.getenv().getOrDefault(MIN_MAX, "").strip();
        if (value.isEmpty() || value.equalsIgnoreCase("exact")) return false;
        if (value.equalsIgnoreCase("nccl")) return true;
        throw new IllegalArgumentException(MIN_MAX + " must be exact or nccl, but is \"" + value + "\"");
    }

    static boolean exists(DType type) {
        return of(type) != NONE;
    }

    static int of(DType type) {
        return switch (type) {
            case INT8 -> nccl_h.ncclInt8();
            case INT32 -> nccl_h.ncclInt32();
            case INT64 -> nccl_h.ncclInt64();
            case UINT8 -> nccl_h.ncclUint8();
            case UINT32 -> nccl_h.ncclUint32();
            case UINT64 -> nccl_h.ncclUint64();
            case FLOAT16 -> nccl_h.ncclFloat16();
            case BFLOAT16 -> nccl_h.ncclBfloat16();
            case FLOAT32 -> nccl_h.ncclFloat32();
            case FLOAT64 -> nccl_h.ncclFloat64();
            // FP8 takes a newer release and GPU, and its sums saturate at every step.
            case BOOL, INT16, UINT16, COMPLEX64, COMPLEX128, FLOAT8_E4M3FN, FLOAT8_E5M2 -> NONE;
        };
    }

    /** A sum with a factor of its own has no fixed number. */
    static int of(ReduceOp op) {
        return switch (op.kind()) {
            case SUM, PREMUL_SUM -> nccl_h.ncclSum();
            case PRODUCT -> nccl_h.ncclProd();
            case MIN -> nccl_h.ncclMin();
            case MAX -> nccl_h.ncclMax();
            case AVG -> nccl_h.ncclAvg();
            default -> throw new IllegalArgumentException("NCCL has no " + op);
        };
    }

    static boolean reduces(DType type, ReduceOp op, boolean ownMinAndMax) {
        if (!exists(type)) return false;
        return switch (op.kind()) {
            case SUM, PRODUCT -> true;
            case MIN, MAX -> type.isInteger() || ownMinAndMax;
            // NCCL sums integers at their own width, and a sum that has wrapped gives a wrong mean.
            case AVG -> !type.isInteger() || type.byteSize() == Long.BYTES;
            case PREMUL_SUM -> holds(type, op.factor());
            default -> false;
        };
    }

    /**
     * NCCL takes the factor in the elements' own type. It must lose nothing in 16 bits, where it counts as a float32.
     */
    private static boolean holds(DType type, double factor) {
        float single = (float) factor;
        return switch (type) {
            case FLOAT16 -> Float.float16ToFloat(Float.floatToFloat16(single)) == single;
            case BFLOAT16 -> (short) Float.floatToRawIntBits(single) == 0;
            case FLOAT32, FLOAT64 -> true;
            default -> Math.abs(factor) < 0x1p63;
        };
    }

    /** The factor as an element of the type, in the low bytes. */
    static long bits(double factor, DType type) {
        return switch (type) {
            case FLOAT16 -> Float.floatToFloat16((float) factor);
            case BFLOAT16 -> Float.floatToRawIntBits((float) factor) >> Short.SIZE;
            case FLOAT32 -> Float.floatToRawIntBits((float) factor);
            case FLOAT64 -> Double.doubleToRawLongBits(factor);
            default -> (long) factor;
        };
    }
}
