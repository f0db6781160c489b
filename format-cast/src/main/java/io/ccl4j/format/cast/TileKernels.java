package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Hands out tile kernels, each compiled for one {@link Specialization}.
 *
 * <p>Native memory and each type of array have their own segment class. A loop that has met more than two of them makes
 * several virtual calls per access, and runs up to 25 times slower. So each pair of classes gets its own clone of the
 * kernel, a hidden class in which the two are constants. A constant width also lets the compiler unroll a run.
 */
final class TileKernels {
    /** Whether this code can see the Vector API. If not, {@link VectorTileKernel} must never be loaded. */
    static final boolean VECTORS = Clones.seesVectors(TileKernels.class);

    private static final Map<Specialization, TileKernel> VECTOR_KERNELS = new ConcurrentHashMap<>();
    private static final Map<Specialization, TileKernel> SCALAR_KERNELS = new ConcurrentHashMap<>();

    private TileKernels() {}

    static TileKernel select(boolean vectors, int width, MemorySegment source, MemorySegment target) {
        var specialization = new Specialization(source.getClass(), target.getClass(), width);
        return vectors && VectorTileKernel.supports(width, source, target)
                ? VECTOR_KERNELS.computeIfAbsent(specialization, key -> specialize(key, new VectorTileKernel()))
                : SCALAR_KERNELS.computeIfAbsent(specialization, key -> specialize(key, new ScalarTileKernel()));
    }

    /** Falls back to the generic kernel, which is slower but takes any segment, if its class file cannot be read. */
    private static TileKernel specialize(Specialization specialization, TileKernel generic) {
        return Clones.of(MethodHandles.lookup(), TileKernel.class, generic.getClass(), specialization)
                .orElse(generic);
    }
}
