package io.ccl4j.internal.device;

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
record Recipe(DType seenAs, DType wire, ReduceOp vendorOp) {
    /** Returns null if the device cannot do it. A group of one has no vendor's communicator to scale for it. */
    static @Nullable Recipe of(DType type, ReduceOp op, Driver driver, boolean alone) {
        DType real = real(type);
        if (driver.reduces(real, op) && !(alone && op.factor() != 1)) return new Recipe(real, real, op);
        Recipe recipe =
                type == DType.BOOL ? ofBool(op) : type.isInteger() ? ofInteger(type, op) : ofFloat(real, op, driver);
        if (recipe == null || !driver.reduces(recipe.wire, recipe.vendorOp)) return null;
        return driver.hasArithmetic() || (recipe.wire == recipe.seenAs && !scales(op)) ? recipe : null;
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

    private static @Nullable Recipe ofBool(ReduceOp op) {
        return switch (op.kind()) {
            case SUM, MAX, BOR -> new Recipe(DType.INT8, DType.INT8, ReduceOp.MAX);
            case PRODUCT, MIN, BAND -> new Recipe(DType.INT8, DType.INT8, ReduceOp.MIN);
            default -> null;
        };
    }

    /** Sums and products have the same low bits whether signed or not. Narrow ones are widened, lest a chip saturate. */
    private static @Nullable Recipe ofInteger(DType type, ReduceOp op) {
        DType signed = switch (type.byteSize()) {
            case 1 -> DType.INT8;
            case 2 -> DType.INT16;
            case 4 -> DType.INT32;
            default -> DType.INT64;
        };
        return switch (op.kind()) {
            case SUM, PRODUCT -> new Recipe(signed, type.byteSize() < 4 ? DType.INT32 : signed, op);
            case MIN, MAX -> new Recipe(type, type == DType.UINT8 ? DType.INT32 : type, op);
            // AVG is among the rest: a 910B divides integers by way of float32, which loses digits.
            default -> null;
        };
    }

    /** A float16 sum can overflow where its mean or its scaled sum does not, so what is scaled is summed in float32. */
    private static Recipe ofFloat(DType type, ReduceOp op, Driver driver) {
        ReduceOp vendorOp = scales(op) ? ReduceOp.SUM : op;
        boolean isHalf = type == DType.FLOAT16 || type == DType.BFLOAT16;
        boolean widened = (type == DType.FLOAT16 && scales(op)) || (isHalf && !driver.reduces(type, vendorOp));
        return new Recipe(type, widened ? DType.FLOAT32 : type, vendorOp);
    }
}
