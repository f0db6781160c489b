package io.ccl4j.hccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.generated.ascend.hccl_h;

/** HCCL's numbers for element types and reductions. */
final class HcclTypes {
    private static final int NONE = -1;

    private HcclTypes() {}

    static boolean exists(DType type) {
        return of(type) != NONE;
    }

    static int of(DType type) {
        return switch (type) {
            case INT8 -> hccl_h.HCCL_DATA_TYPE_INT8();
            case INT16 -> hccl_h.HCCL_DATA_TYPE_INT16();
            case INT32 -> hccl_h.HCCL_DATA_TYPE_INT32();
            case INT64 -> hccl_h.HCCL_DATA_TYPE_INT64();
            case UINT8 -> hccl_h.HCCL_DATA_TYPE_UINT8();
            case UINT16 -> hccl_h.HCCL_DATA_TYPE_UINT16();
            case UINT32 -> hccl_h.HCCL_DATA_TYPE_UINT32();
            case UINT64 -> hccl_h.HCCL_DATA_TYPE_UINT64();
            case FLOAT16 -> hccl_h.HCCL_DATA_TYPE_FP16();
            case BFLOAT16 -> hccl_h.HCCL_DATA_TYPE_BFP16();
            case FLOAT32 -> hccl_h.HCCL_DATA_TYPE_FP32();
            case FLOAT64 -> hccl_h.HCCL_DATA_TYPE_FP64();
            // The FP8 numbers differ between releases, and only the newest chip takes them.
            case BOOL, COMPLEX64, COMPLEX128, FLOAT8_E4M3FN, FLOAT8_E5M2 -> NONE;
        };
    }

    static int of(ReduceOp op) {
        return switch (op.kind()) {
            case SUM -> hccl_h.HCCL_REDUCE_SUM();
            case PRODUCT -> hccl_h.HCCL_REDUCE_PROD();
            case MIN -> hccl_h.HCCL_REDUCE_MIN();
            case MAX -> hccl_h.HCCL_REDUCE_MAX();
            default -> throw new IllegalArgumentException("HCCL has no " + op);
        };
    }
}
