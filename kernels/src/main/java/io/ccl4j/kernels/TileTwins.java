package io.ccl4j.kernels;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Hands out clones of {@link ScalarTileKernel}, each compiled for one {@link Specialization}.
 *
 * <p>Native memory and each type of array have their own segment class. A loop that has met more than two of them makes
 * several virtual calls per access, and runs up to 25 times slower. So each pair of classes gets its own clone of the
 * kernel, a hidden class in which the two are constants. A constant width also lets the compiler unroll a run.
 */
final class TileTwins {
    private static final Map<Specialization, TileKernel> CLONES = new ConcurrentHashMap<>();

    private TileTwins() {}

    /** Clones take widths that are powers of two. A run of another width is copied as two overlapping pieces. */
    static TileKernel select(int width, MemorySegment source, MemorySegment target) {
        int piece = Integer.highestOneBit(width);
        int tail = width - piece;
        TileKernel kernel = CLONES.computeIfAbsent(
                new Specialization(source.getClass(), target.getClass(), piece),
                key -> Clones.of(MethodHandles.lookup(), TileKernel.class, new ScalarTileKernel(), key));
        if (tail == 0) return kernel;
        return (in, from, out, to, along, count, across, lines, _) -> {
            for (long j = 0; j < lines; j++, from += across.from(), to += across.to()) {
                kernel.move(in, from, out, to, along, count, across, 1, piece);
                kernel.move(in, from + tail, out, to + tail, along, count, across, 1, piece);
            }
        };
    }
}
