package io.ccl4j.hccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;

/** What a generation of NPUs can do. A newer one than these is taken for a 910B, which asks less of it than it has. */
enum Chip {
    ASCEND_310P,
    ASCEND_910A,
    ASCEND_910B;

    static Chip named(String soc) {
        if (soc.startsWith("Ascend310")) return ASCEND_310P;
        // "Ascend910B" with no digit after it is the first generation.
        return soc.matches("Ascend910(Pro|Premium)?[AB]?") ? ASCEND_910A : ASCEND_910B;
    }

    boolean carries(DType type) {
        return HcclTypes.exists(type) && (type != DType.BFLOAT16 || this == ASCEND_910B);
    }

    boolean reduces(DType type, ReduceOp op) {
        boolean compares = op.kind() == ReduceOp.Kind.MIN || op.kind() == ReduceOp.Kind.MAX;
        if (!compares && op.kind() != ReduceOp.Kind.SUM && op.kind() != ReduceOp.Kind.PRODUCT) return false;
        return switch (type) {
            case INT32, FLOAT16, FLOAT32 -> true;
            case INT64 -> this != ASCEND_310P;
            // Sums and products of narrow integers saturate.
            case INT8 -> compares;
            case INT16 -> compares && this == ASCEND_910B;
            case BFLOAT16 -> this == ASCEND_910B && op.kind() != ReduceOp.Kind.PRODUCT;
            default -> false;
        };
    }

    /** Whether its operators can write by an index. */
    boolean scatters() {
        return this != ASCEND_310P;
    }

    /** Whether its operators know bfloat16, infinities and NaN. Older chips stop at the largest finite value. */
    boolean castsFloats() {
        return this == ASCEND_910B;
    }

    /** Whether its operators can divide. */
    boolean divides() {
        return this != ASCEND_310P;
    }
}
