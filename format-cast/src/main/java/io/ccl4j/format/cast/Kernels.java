package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Hands out tile kernels, each compiled for one {@link Specialty}.
 *
 * <p>Native memory and each type of array have their own segment class. A loop that has met more than two of them makes
 * several virtual calls per access, and runs up to 25 times slower. So each pair of classes gets its own clone of the
 * kernel, a hidden class in which the two are constants. A constant width also lets the compiler unroll a run.
 */
final class Kernels {
    /** Whether this code can see the Vector API. If not, {@link VectorKernel} must never be loaded. */
    static final boolean VECTORS = Clones.seesVectors(Kernels.class);

    private static final Map<Specialty, TileKernel> VECTOR_CLONES = new ConcurrentHashMap<>();
    private static final Map<Specialty, TileKernel> SCALAR_CLONES = new ConcurrentHashMap<>();

    private Kernels() {}

    static TileKernel select(boolean vectors, int width, MemorySegment source, MemorySegment target) {
        var specialty = new Specialty(source.getClass(), target.getClass(), width);
        return vectors && VectorKernel.suits(width, source, target)
                ? VECTOR_CLONES.computeIfAbsent(specialty, key -> cloneFor(key, new VectorKernel()))
                : SCALAR_CLONES.computeIfAbsent(specialty, key -> cloneFor(key, new ScalarKernel()));
    }

    /** Returns the original, which is slower but takes any segment, if its class loader will not show its bytes. */
    private static TileKernel cloneFor(Specialty specialty, TileKernel original) {
        return Clones.of(MethodHandles.lookup(), TileKernel.class, original.getClass(), specialty)
                .orElse(original);
    }
}
