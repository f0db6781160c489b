package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** How a {@link KernelSpec} maps onto this processor's vectors. */
final class Lanes {
    private static final VectorShape SHAPE = VectorShape.preferredShape();

    private Lanes() {}

    /** Processors have no vector instructions for float8 or for integer division. */
    static boolean suit(KernelSpec spec) {
        if (SHAPE.vectorBitSize() < 128) return false;
        return spec.floating() ? spec.width() > 1 : spec.kind() != Kind.AVG;
    }

    /** The vector that accumulates. */
    static VectorSpecies<?> accumulator(KernelSpec spec) {
        if (!spec.floating()) return integers(spec.width());
        return spec.type() == DType.FLOAT64 ? SHAPE.withLanes(double.class) : SHAPE.withLanes(float.class);
    }

    static VectorSpecies<?> integers(int width) {
        return switch (width) {
            case Byte.BYTES -> SHAPE.withLanes(byte.class);
            case Short.BYTES -> SHAPE.withLanes(short.class);
            case Integer.BYTES -> SHAPE.withLanes(int.class);
            default -> SHAPE.withLanes(long.class);
        };
    }

    /** As many 16-bit lanes as a vector has floats. */
    static VectorSpecies<Short> halves() {
        return VectorShape.forBitSize(SHAPE.vectorBitSize() / 2).withLanes(short.class);
    }

    static VectorOperators.Binary operator(KernelSpec spec) {
        return switch (spec.kind()) {
            case SUM, AVG, PREMUL_SUM -> VectorOperators.ADD;
            case PRODUCT -> VectorOperators.MUL;
            case MIN -> spec.unsigned() ? VectorOperators.UMIN : VectorOperators.MIN;
            case MAX -> spec.unsigned() ? VectorOperators.UMAX : VectorOperators.MAX;
            case BAND -> VectorOperators.AND;
            case BOR -> VectorOperators.OR;
            case BXOR -> VectorOperators.XOR;
        };
    }
}
