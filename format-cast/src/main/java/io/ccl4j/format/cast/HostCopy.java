package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a {@link StridedCopy} on host memory.
 *
 * <p>Elements that are adjacent in both source and target form a run, which is copied as a unit. Short runs are the
 * hard case, since each uses only part of a cache line. For short runs, two dimensions form a plane: the one with the
 * smallest stride in the target, and the one with the smallest stride in the source. The plane is copied in tiles, so
 * that a cache line is used in full on both sides before it is evicted. The remaining dimensions are plain loops.
 */
public final class HostCopy {
    /** From this many bytes on, the JDK's bulk copy is worth its fixed cost. */
    private static final int LONG_RUN = 256;

    /**
     * A fill repeats the bytes that it has already written, at most this many at a time, so that they stay in the
     * first-level cache.
     */
    private static final int FILL_PATTERN = 16 * 1024;

    private static final int CACHE_LINE = 64;

    /** Addresses that are a multiple of this apart compete for one set of the first-level cache. */
    private static final int CACHE_WAY = 4096;

    /**
     * The size of a tile: the number of runs in each line, and the number of lines. The values were measured on
     * FRACTAL_NZ casts.
     */
    private record Tile(int runs, long lines) {
        /**
         * Long lines. A cache line that one line of the tile has partly used must stay cached until the next uses the
         * rest.
         */
        static final Tile CACHED = new Tile(128, Integer.MAX_VALUE);

        /**
         * Short lines. They read a few sequential streams, which the processor prefetches, and write whole cache lines.
         */
        static final Tile STREAMED = new Tile(8, 512);
    }

    /** For a line with fewer runs, the call of the kernel costs more than the copying. */
    private static final int SHORTEST_LINE = 8;

    /** The work inside the plain loops, given the byte offsets that they have reached. */
    private interface Body {
        void move(long from, long to);
    }

    private final MemorySegment source;
    private final MemorySegment target;
    private final boolean vectors;

    /** The dimensions that remain as plain loops around the {@link Body}, by descending target stride. */
    private final List<Axis> loops = new ArrayList<>();

    private HostCopy(MemorySegment source, MemorySegment target, boolean vectors) {
        this.source = source;
        this.target = target;
        this.vectors = vectors;
    }

    /**
     * Copies the elements bit for bit, between segments of any kind and alignment. No byte may be both read and
     * written.
     *
     * @throws IndexOutOfBoundsException before anything is written, if the copy reaches outside a segment
     */
    public static void run(StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target) {
        run(copy, elementSize, source, target, TileKernels.VECTORS);
    }

    static void run(StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target, boolean vectors) {
        Shapes.checkElementSize(elementSize);
        if (copy.elements() == 0) return;
        if (!copy.fits(source.byteSize() / elementSize, target.byteSize() / elementSize)) {
            throw new IndexOutOfBoundsException(
                    "a copy of %s-byte elements, %s, does not fit a source of %s bytes and a target of %s"
                            .formatted(elementSize, copy, source.byteSize(), target.byteSize()));
        }
        new HostCopy(source, target, vectors).execute(copy.simplified(), elementSize);
    }

    private void execute(StridedCopy copy, int elementSize) {
        long[] sizes = copy.sizes();
        long[] from = copy.sourceStrides();
        long[] to = copy.targetStrides();
        for (int dim = 0; dim < sizes.length; dim++) {
            loops.add(new Axis(sizes[dim], from[dim] * elementSize, to[dim] * elementSize));
        }
        Body body = takeBody(elementSize);
        loop(0, copy.sourceOffset() * elementSize, copy.targetOffset() * elementSize, body);
    }

    private void loop(int depth, long from, long to, Body body) {
        if (depth == loops.size()) {
            body.move(from, to);
            return;
        }
        Axis axis = loops.get(depth);
        for (long i = 0; i < axis.size(); i++) loop(depth + 1, from + i * axis.from(), to + i * axis.to(), body);
    }

    private Body takeBody(int elementSize) {
        Axis inner = loops.getLast();
        if (inner.to() != elementSize) return takePlane(elementSize);
        long bytes = inner.size() * elementSize;
        if (inner.from() == elementSize) {
            loops.removeLast();
            if (bytes < LONG_RUN && !loops.isEmpty()) return takePlane((int) bytes);
            return (from, to) -> MemorySegment.copy(source, from, target, to, bytes);
        }
        if (inner.from() == 0 && bytes >= LONG_RUN) {
            loops.removeLast();
            return (from, to) -> fill(from, to, elementSize, bytes);
        }
        return takePlane(elementSize);
    }

    private void fill(long from, long to, int elementSize, long bytes) {
        MemorySegment.copy(source, from, target, to, elementSize);
        for (long done = elementSize; done < bytes; ) {
            long more = Math.min(Math.min(done, FILL_PATTERN), bytes - done);
            MemorySegment.copy(target, to, target, to + done, more);
            done += more;
        }
    }

    private Body takePlane(int width) {
        Axis first = loops.removeLast();
        if (loops.isEmpty()) return tiles(width, first, Axis.NONE, Tile.CACHED);
        int densest = densestInSource();
        if (first.size() >= SHORTEST_LINE && first.from() <= loops.get(densest).from()) {
            return tiles(width, first, Axis.NONE, Tile.CACHED);
        }

        Axis second = loops.remove(densest);
        if (Math.min(first.size(), second.size()) < SHORTEST_LINE) {
            return first.size() >= second.size()
                    ? tiles(width, first, second, Tile.CACHED)
                    : tiles(width, second, first, Tile.CACHED);
        }
        // Long lines go along the dimension with the shorter strides, whose runs share more pages. They gain nothing if
        // each run fills its cache lines, or if the half-used cache lines all map to one cache set.
        Axis nearer = first.longerStride() <= second.longerStride() ? first : second;
        if (width >= CACHE_LINE || (width >= CACHE_LINE / 2 && nearer.longerStride() % CACHE_WAY == 0)) {
            return tiles(width, first, second, Tile.STREAMED);
        }
        return tiles(width, nearer, nearer.equals(first) ? second : first, Tile.CACHED);
    }

    private int densestInSource() {
        int densest = loops.size() - 1;
        for (int dim = densest - 1; dim >= 0; dim--) {
            if (loops.get(dim).from() < loops.get(densest).from()) densest = dim;
        }
        return densest;
    }

    private Body tiles(int width, Axis along, Axis across, Tile tile) {
        TileKernel kernel = kernel(width);
        return (from, to) -> {
            for (long j = 0; j < across.size(); j += tile.lines) {
                long lines = Math.min(tile.lines, across.size() - j);
                for (long i = 0; i < along.size(); i += tile.runs) {
                    int count = (int) Math.min(tile.runs, along.size() - i);
                    long read = from + i * along.from() + j * across.from();
                    long write = to + i * along.to() + j * across.to();
                    kernel.move(source, read, target, write, along, count, across, lines, width);
                }
            }
        };
    }

    /**
     * Kernels take only widths that are powers of two. A run of another width is copied as two overlapping pieces of
     * such a width.
     */
    private TileKernel kernel(int width) {
        int piece = Integer.highestOneBit(width);
        int tail = width - piece;
        TileKernel kernel = TileKernels.select(vectors, piece, source, target);
        if (tail == 0) return kernel;
        return (in, from, out, to, along, count, across, lines, _) -> {
            for (long j = 0; j < lines; j++, from += across.from(), to += across.to()) {
                kernel.move(in, from, out, to, along, count, across, 1, piece);
                kernel.move(in, from + tail, out, to + tail, along, count, across, 1, piece);
            }
        };
    }
}
