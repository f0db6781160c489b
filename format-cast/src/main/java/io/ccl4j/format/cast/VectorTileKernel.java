package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import java.util.Map;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** Copies the runs of blocked formats in vector registers. No other class of this module uses the Vector API. */
final class VectorTileKernel implements TileKernel {
    private static final Specialization SPECIALIZATION = Specialization.of(MethodHandles.lookup());

    /** Vectors have at most 32 bytes, which is the narrowest block of the usual formats. */
    private static final VectorShape SHAPE =
            VectorShape.preferredShape().vectorBitSize() >= 256 ? VectorShape.S_256_BIT : VectorShape.S_128_BIT;

    private static final int BYTES = SHAPE.vectorBitSize() / Byte.SIZE;
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();

    /**
     * The lane type that each class of heap segment needs. The JIT compiler emulates a vector whose lanes differ from
     * the array's elements, and that is a hundred times slower.
     */
    private static final Map<Class<?>, Class<?>> LANES = Map.of(
            MemorySegment.ofArray(new byte[0]).getClass(), byte.class,
            MemorySegment.ofArray(new short[0]).getClass(), short.class,
            MemorySegment.ofArray(new int[0]).getClass(), int.class,
            MemorySegment.ofArray(new long[0]).getClass(), long.class,
            MemorySegment.ofArray(new float[0]).getClass(), float.class,
            MemorySegment.ofArray(new double[0]).getClass(), double.class);

    private static final VectorSpecies<?> SPECIES = SHAPE.withLanes(
            LANES.getOrDefault(SPECIALIZATION.source(), LANES.getOrDefault(SPECIALIZATION.target(), byte.class)));

    /** Returns whether the run fills a vector that the processor has, with one lane type that serves both sides. */
    static boolean supports(int width, MemorySegment source, MemorySegment target) {
        if (width < BYTES || VectorShape.preferredShape().vectorBitSize() < SHAPE.vectorBitSize()) return false;
        if (source.isNative()) return target.isNative() || LANES.containsKey(target.getClass());
        return LANES.containsKey(source.getClass()) && (target.isNative() || target.getClass() == source.getClass());
    }

    @Override
    public void move(
            MemorySegment source,
            long from,
            MemorySegment target,
            long to,
            Axis along,
            int count,
            Axis across,
            long lines,
            int width) {
        source = SPECIALIZATION.source().cast(source);
        target = SPECIALIZATION.target().cast(target);
        long fromStep = along.from();
        long toStep = along.to();
        for (long j = 0; j < lines; j++, from += across.from(), to += across.to()) {
            long read = from;
            long write = to;
            for (int i = 0; i < count; i++, read += fromStep, write += toStep) {
                for (int at = 0; at < SPECIALIZATION.width(width); at += BYTES) {
                    SPECIES.fromMemorySegment(source, read + at, ORDER).intoMemorySegment(target, write + at, ORDER);
                }
            }
        }
    }
}
