package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.spi.Driver;
import org.jspecify.annotations.Nullable;

/**
 * How a reduction is built from one that the vendor has.
 *
 * @param seenAs the type that the tensor's bytes are taken for
 * @param wire the type that they are widened to and reduced in
 */
public record ReductionPlan(DType seenAs, DType wire, ReduceOp vendorOp) {
    /** Whether the vendor does the reduction as it is. A group of one has no communicator that could apply a factor. */
    public static boolean isNative(DType type, ReduceOp op, Driver driver, boolean alone) {
        return driver.reduces(type, op) && !(alone && op.factor() != 1);
    }

    /** Returns null if the device cannot do the reduction. */
    public static @Nullable ReductionPlan of(DType type, ReduceOp op, Driver driver, boolean alone) {
        DType real = real(type);
        if (isNative(real, op, driver, alone)) return new ReductionPlan(real, real, op);
        ReductionPlan plan =
                type == DType.BOOL ? ofBool(op) : type.isInteger() ? ofInteger(type, op) : ofFloat(real, op, driver);
        if (plan == null || !driver.reduces(plan.wire, plan.vendorOp)) return null;
        return driver.hasArithmetic() || (plan.wire == plan.seenAs && !scales(op)) ? plan : null;
    }

    /** Complex numbers are reduced by component. */
    private static DType real(DType type) {
        return switch (type) {
            case COMPLEX64 -> DType.FLOAT32;
            case COMPLEX128 -> DType.FLOAT64;
            default -> type;
        };
    }

    private static boolean scales(ReduceOp op) {
        return op.kind() == ReduceOp.Kind.AVG || op.kind() == ReduceOp.Kind.PREMUL_SUM;
    }

    private static @Nullable ReductionPlan ofBool(ReduceOp op) {
        return switch (op.kind()) {
            case SUM, MAX, BOR -> new ReductionPlan(DType.INT8, DType.INT8, ReduceOp.MAX);
            case PRODUCT, MIN, BAND -> new ReductionPlan(DType.INT8, DType.INT8, ReduceOp.MIN);
            default -> null;
        };
    }

    /**
     * Sums and products have the same low bits whether signed or not. Narrow ones are widened, since a chip may
     * saturate.
     */
    private static @Nullable ReductionPlan ofInteger(DType type, ReduceOp op) {
        DType signed = switch (type.byteSize()) {
            case 1 -> DType.INT8;
            case 2 -> DType.INT16;
            case 4 -> DType.INT32;
            default -> DType.INT64;
        };
        return switch (op.kind()) {
            case SUM, PRODUCT -> new ReductionPlan(signed, type.byteSize() < 4 ? DType.INT32 : signed, op);
            case MIN, MAX -> new ReductionPlan(type, type == DType.UINT8 ? DType.INT32 : type, op);
            // AVG goes to the host too: a 910B divides integers by way of float32, which loses digits.
            default -> null;
        };
    }

    /** A float16 sum can overflow where its mean or its scaled sum does not, so what is scaled is summed in float32. */
    private static ReductionPlan ofFloat(DType type, ReduceOp op, Driver driver) {
        ReduceOp vendorOp = scales(op) ? ReduceOp.SUM : op;
        boolean isHalf = type == DType.FLOAT16 || type == DType.BFLOAT16;
        boolean widened = (type == DType.FLOAT16 && scales(op)) || (isHalf && !driver.reduces(type, vendorOp));
        return new ReductionPlan(type, widened ? DType.FLOAT32 : type, vendorOp);
    }
}
