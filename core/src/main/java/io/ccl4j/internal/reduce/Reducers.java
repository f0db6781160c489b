package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.kernels.ElementType;
import io.ccl4j.kernels.Fold;
import io.ccl4j.kernels.Operator;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says what each reduction means for each type. */
public final class Reducers {
    private static final int KINDS = Kind.values().length;

    /** The reducers without a factor, by type and kind. They are immutable, so a race only makes a spare one. */
    private static final @Nullable HostReducer[] TABLE = new HostReducer[DType.values().length * KINDS];

    private Reducers() {}

    /**
     * Returns the reducer, cheaply enough to ask for each operation.
     *
     * @throws IllegalArgumentException if the reduction means nothing for the type
     */
    @SuppressWarnings("EnumOrdinal") // A map would cost as much as a small fold.
    public static HostReducer of(DType type, ReduceOp op) {
        if (op.factor() != 1) return create(type, op);
        int index = type.ordinal() * KINDS + op.kind().ordinal();
        HostReducer reducer = TABLE[index];
        if (reducer == null) {
            reducer = create(type, op);
            TABLE[index] = reducer;
        }
        return reducer;
    }

    private static HostReducer create(DType type, ReduceOp op) {
        if (!applies(op.kind(), type)) {
            String valid = Arrays.stream(Kind.values())
                    .filter(kind -> applies(kind, type))
                    .map(Kind::name)
                    .collect(Collectors.joining(", "));
            throw new IllegalArgumentException(op + " means nothing for " + type + "; use one of " + valid);
        }
        if (type.isInteger() && op.factor() != Math.rint(op.factor())) {
            throw new IllegalArgumentException(op + " means nothing for " + type + "; integers need a whole factor");
        }
        DType lane = switch (type) {
            case COMPLEX64 -> DType.FLOAT32;
            case COMPLEX128 -> DType.FLOAT64;
            default -> type;
        };
        Kind kind = type == DType.BOOL ? logical(op.kind()) : op.kind();
        long factor = factorBits(lane, op.factor());
        return new HostReducer(lane, new Fold(ElementType.valueOf(lane.name()), Operator.valueOf(kind.name()), factor));
    }

    private static boolean applies(Kind kind, DType type) {
        return switch (kind) {
            case SUM -> true;
            case PRODUCT, MIN, MAX -> !type.isComplex();
            case AVG, PREMUL_SUM -> type != DType.BOOL;
            case BAND, BOR, BXOR -> type == DType.BOOL || type.isInteger();
        };
    }

    private static Kind logical(Kind kind) {
        return switch (kind) {
            case SUM, MAX -> Kind.BOR;
            case PRODUCT, MIN -> Kind.BAND;
            default -> kind;
        };
    }

    /** The factor as a value of the accumulator's type, sign-extended. */
    private static long factorBits(DType lane, double factor) {
        if (lane == DType.FLOAT64) return Double.doubleToRawLongBits(factor);
        if (lane.isFloatingPoint()) return Float.floatToRawIntBits((float) factor);
        // A cast alone would saturate where the factor should wrap.
        long wrapped = Math.abs(factor) < 0x1p63 ? (long) factor : new BigDecimal(factor).longValue();
        int spare = Long.SIZE - Byte.SIZE * lane.byteSize();
        return wrapped << spare >> spare;
    }
}
