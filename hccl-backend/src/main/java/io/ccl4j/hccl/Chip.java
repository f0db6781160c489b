package io.ccl4j.hccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;

/** What a generation of NPUs can do. A newer one than these is taken for a 910C, which asks less of it than it has. */
enum Chip {
    ASCEND_310P,
    ASCEND_910A,
    ASCEND_910B,
    /** A 910B in a box of 16. */
    ASCEND_910B_BOX,
    ASCEND_910C;

    private static final int LONGEST_OLD_EXECUTION_SECONDS = 17_340;

    static Chip named(String soc) {
        if (soc.startsWith("Ascend310")) return ASCEND_310P;
        // "Ascend910B" with no digit after it is the first generation.
        if (soc.matches("Ascend910(Pro|Premium)?[AB]?")) return ASCEND_910A;
        if (soc.equals("Ascend910B2C")) return ASCEND_910B_BOX;
        return soc.startsWith("Ascend910B") ? ASCEND_910B : ASCEND_910C;
    }

    /** The first two generations. Their operators write whole blocks of 32 bytes, and their floats saturate. */
    boolean isOld() {
        return this == ASCEND_310P || this == ASCEND_910A;
    }

    boolean is910B() {
        return this == ASCEND_910B || this == ASCEND_910B_BOX;
    }

    /** Whether HCCL has sends and receives for it, and the collectives that have a root. */
    boolean hasSendRecv() {
        return this != ASCEND_310P;
    }

    /** Whether HCCL can leave the choice of a port on the host to the system. */
    boolean choosesPorts() {
        return !isOld();
    }

    int longestExecutionSeconds() {
        return isOld() ? LONGEST_OLD_EXECUTION_SECONDS : Integer.MAX_VALUE;
    }

    /** Whether HcclReduceScatterV has a reduction that the chip {@link #reduces}. */
    boolean reducesUneven(DType type, ReduceOp op) {
        if (this == ASCEND_310P) return op.kind() == ReduceOp.Kind.SUM && !type.isInteger();
        return type != DType.INT64 && op.kind() != ReduceOp.Kind.PRODUCT;
    }

    boolean carries(DType type) {
        return HcclTypes.exists(type) && (type != DType.BFLOAT16 || !isOld());
    }

    boolean reduces(DType type, ReduceOp op) {
        boolean compares = op.kind() == ReduceOp.Kind.MIN || op.kind() == ReduceOp.Kind.MAX;
        if (!compares && op.kind() != ReduceOp.Kind.SUM && op.kind() != ReduceOp.Kind.PRODUCT) return false;
        return switch (type) {
            case INT32, FLOAT16, FLOAT32 -> true;
            case INT64 -> this != ASCEND_310P;
            // Sums and products of narrow integers saturate.
            case INT8 -> compares;
            case INT16 -> compares && !isOld();
            case BFLOAT16 -> !isOld() && op.kind() != ReduceOp.Kind.PRODUCT;
            default -> false;
        };
    }

    /** Whether its operators can write by an index. */
    boolean scatters() {
        return this != ASCEND_310P;
    }

    /** Whether its operators know bfloat16, infinities and NaN. Older chips stop at the largest finite value. */
    boolean castsFloats() {
        return !isOld();
    }
}
