package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.VectorSpecies;

/** Moves the short runs of blocked formats in vector registers. The only class that names the Vector API. */
final class VectorKernel implements LineKernel {
    /** At most 32 bytes, the narrowest block of the usual formats. */
    private static final VectorSpecies<Byte> SPECIES =
            ByteVector.SPECIES_PREFERRED.length() >= 32 ? ByteVector.SPECIES_256 : ByteVector.SPECIES_128;

    private static final int BYTES = SPECIES.length();
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();

    private final LineKernel scalar = new ScalarKernel();

    /** Vectors wider than the processor's are emulated, far more slowly than scalar code runs. */
    static boolean isAccelerated() {
        return ByteVector.SPECIES_PREFERRED.length() >= BYTES;
    }

    @Override
    public void move(
            MemorySegment source,
            long from,
            long fromStep,
            MemorySegment target,
            long to,
            long toStep,
            int count,
            long width) {
        if (width == BYTES) {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                ByteVector.fromMemorySegment(SPECIES, source, from, ORDER).intoMemorySegment(target, to, ORDER);
            }
        } else if (width == 2L * BYTES) {
            for (int i = 0; i < count; i++, from += fromStep, to += toStep) {
                ByteVector.fromMemorySegment(SPECIES, source, from, ORDER).intoMemorySegment(target, to, ORDER);
                ByteVector.fromMemorySegment(SPECIES, source, from + BYTES, ORDER)
                        .intoMemorySegment(target, to + BYTES, ORDER);
            }
        } else {
            scalar.move(source, from, fromStep, target, to, toStep, count, width);
        }
    }
}
