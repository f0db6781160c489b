package io.ccl4j.internal.reduce;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.I2S;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.S2I;
import static jdk.incubator.vector.VectorOperators.UMIN;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.format.cast.Clones;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/** Folds whole vectors. It runs only as a clone, because the Vector API is fast only where types are constants. */
@SuppressWarnings("unchecked") // Object stands for the accumulator's lane type
final class VectorKernel implements Kernel {
    private static final KernelSpec SPEC =
            Clones.constants(MethodHandles.lookup(), KernelSpec.class).orElseThrow();
    private static final VectorSpecies<Object> SPECIES = (VectorSpecies<Object>) Lanes.accumulator(SPEC);
    private static final VectorSpecies<?> BITS = Lanes.integers(SPECIES.elementSize() / Byte.SIZE);
    private static final VectorSpecies<Short> HALVES = Lanes.halves();
    private static final VectorOperators.Binary OPERATOR = Lanes.operator(SPEC);
    private static final boolean HALF = SPEC.floating() && SPEC.width() == Short.BYTES;
    private static final int STEP = SPECIES.length();
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();

    @Override
    public int fold(
            KernelSpec spec,
            long factor,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            int from,
            int to) {
        int end = to - (to - from) % STEP;
        for (long i = from; i < end; i += STEP) {
            long element = i * SPEC.width();
            long partial = i * SPEC.partialWidth();
            Vector<Object> value = SPEC.pass().readsPartials()
                    ? SPECIES.fromMemorySegment(NATIVE.cast(left), leftAt + partial, ORDER)
                    : term(factor, left, leftAt + element);
            if (SPEC.pass() != Pass.SINGLE) value = value.lanewise(OPERATOR, term(factor, right, rightAt + element));
            if (SPEC.pass().writesPartials()) {
                value.intoMemorySegment(NATIVE.cast(out), outAt + partial, ORDER);
            } else {
                if (SPEC.kind() == Kind.AVG) value = value.div(SPECIES.broadcast(count));
                Vector<?> result = HALF ? narrow(value.reinterpretAsInts()) : value;
                result.intoMemorySegment(NATIVE.cast(out), outAt + element, ORDER);
            }
        }
        return end;
    }

    private static Vector<Object> term(long factor, MemorySegment input, long at) {
        Vector<Object> value = HALF
                ? widen(ShortVector.fromMemorySegment(HALVES, NATIVE.cast(input), at, ORDER))
                : SPECIES.fromMemorySegment(NATIVE.cast(input), at, ORDER);
        if (SPEC.type() == DType.BOOL) return value.lanewise(UMIN, 1);
        if (SPEC.kind() != Kind.PREMUL_SUM) return value;
        return value.mul(BITS.broadcast(factor).reinterpretShape(SPECIES, 0));
    }

    private static Vector<Object> widen(ShortVector halves) {
        IntVector bits = (IntVector) halves.convertShape(S2I, IntVector.SPECIES_PREFERRED, 0);
        if (SPEC.type() == DType.BFLOAT16)
            return (Vector<Object>) (Vector<?>) bits.lanewise(LSHL, 16).reinterpretAsFloats();
        // Scaling corrects the exponent's bias. Before that, its top three bits are set only for infinity and NaN.
        IntVector top =
                bits.and(0x7C00).add(0x400).and(0x8000).lanewise(LSHL, 16).lanewise(ASHR, 3);
        IntVector shifted = bits.lanewise(LSHL, 13).and(0x8FFFFFFF).or(top.and(0x70000000));
        return (Vector<Object>) (Vector<?>) shifted.reinterpretAsFloats().mul(0x1p112f);
    }

    private static Vector<Short> narrow(IntVector bits) {
        IntVector magnitude = bits.and(Integer.MAX_VALUE);
        IntVector nan = magnitude.neg().add(0x7F800000).lanewise(ASHR, 31).and(0x7FFF);
        IntVector rounded;
        if (SPEC.type() == DType.BFLOAT16) {
            rounded = magnitude
                    .add(0x7FFF)
                    .add(magnitude.lanewise(LSHR, 16).and(1))
                    .lanewise(LSHR, 16)
                    .and(0x7FFF);
        } else {
            // Adding 2^13 times the value's binade makes the processor round at float16's last place.
            IntVector clamped = magnitude.min(0x47800000);
            IntVector binade = clamped.and(0x7F800000).max(0x38800000);
            IntVector big = binade.add(13 << 23);
            IntVector significand = clamped.reinterpretAsFloats()
                    .add(big.reinterpretAsFloats())
                    .reinterpretAsInts()
                    .sub(big);
            rounded = binade.sub(0x38800000).lanewise(LSHR, 13).add(significand);
        }
        return rounded.or(nan).or(bits.lanewise(LSHR, 16).and(0x8000)).convertShape(I2S, HALVES, 0);
    }
}
