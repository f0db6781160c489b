package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a {@link StridedCopy} on host memory.
 *
 * <p>Elements that are adjacent on both sides form a run, which moves as one. Short runs are the hard case, since each
 * uses only part of a cache line. For them two dimensions form a plane: the one along which the target is densest, and
 * the one along which the source is. The plane is walked in tiles, so that a cache line is used in full on both sides
 * before it is evicted. The remaining dimensions are plain loops.
 */
public final class HostCopy {
    /** From this many bytes on, the JDK's bulk copy is worth its fixed cost. */
    private static final int LONG_RUN = 256;

    /** A fill copies from at most this much of what it has written, which stays in the first-level cache. */
    private static final int FILL_PATTERN = 16 * 1024;

    private static final int CACHE_LINE = 64;

    /** The runs in one line of a tile, as measured on FRACTAL_NZ casts. */
    private static final int LINE = 128;

    /** The same for runs that fill their cache lines, and so gain nothing from being revisited. */
    private static final int WIDE_RUN_LINE = 16;

    /** A shorter line does not repay the call that moves it. */
    private static final int SHORTEST_LINE = 8;

    /** One dimension, with its strides in bytes. */
    private record Axis(long size, long from, long to) {
        static final Axis NONE = new Axis(1, 0, 0);

        long longerStride() {
            return Math.max(from, to);
        }
    }

    /** The work inside the plain loops, given the byte offsets that they have reached. */
    private interface Body {
        void move(long from, long to);
    }

    private final MemorySegment source;
    private final MemorySegment target;
    private final boolean vectors;

    /** The dimensions that no body has taken over, by descending target stride. */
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
        run(copy, elementSize, source, target, Kernels.VECTORS);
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
        for (long i = 0; i < axis.size; i++) loop(depth + 1, from + i * axis.from, to + i * axis.to, body);
    }

    private Body takeBody(int elementSize) {
        Axis inner = loops.getLast();
        if (inner.to != elementSize) return takePlane(elementSize);
        long bytes = inner.size * elementSize;
        if (inner.from == elementSize) {
            loops.removeLast();
            if (bytes < LONG_RUN && !loops.isEmpty()) return takePlane((int) bytes);
            return (from, to) -> MemorySegment.copy(source, from, target, to, bytes);
        }
        if (inner.from == 0 && bytes >= LONG_RUN) {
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
        if (loops.isEmpty()) return tiles(width, first, Axis.NONE);
        int densest = densestInSource();
        if (first.size >= SHORTEST_LINE && first.from <= loops.get(densest).from) return tiles(width, first, Axis.NONE);

        // Lines follow the nearer neighbours, which share more pages, unless that would make them too short.
        Axis second = loops.remove(densest);
        boolean alongFirst = Math.min(first.size, second.size) < SHORTEST_LINE
                ? first.size >= second.size
                : first.longerStride() <= second.longerStride();
        return alongFirst ? tiles(width, first, second) : tiles(width, second, first);
    }

    private int densestInSource() {
        int densest = loops.size() - 1;
        for (int dim = densest - 1; dim >= 0; dim--) {
            if (loops.get(dim).from < loops.get(densest).from) densest = dim;
        }
        return densest;
    }

    /** Kernels take widths that are powers of two. Any other run moves as two such pieces, which overlap. */
    private Body tiles(int width, Axis line, Axis across) {
        int piece = Integer.highestOneBit(width);
        int tail = width - piece;
        int length = width >= CACHE_LINE ? WIDE_RUN_LINE : LINE;
        LineKernel kernel = Kernels.select(vectors, piece, source, target);
        return (from, to) -> {
            for (long i = 0; i < line.size; i += length) {
                int count = (int) Math.min(length, line.size - i);
                for (long j = 0; j < across.size; j++) {
                    long read = from + i * line.from + j * across.from;
                    long write = to + i * line.to + j * across.to;
                    kernel.move(source, read, line.from, target, write, line.to, count, piece);
                    if (tail > 0)
                        kernel.move(source, read + tail, line.from, target, write + tail, line.to, count, piece);
                }
            }
        };
    }
}
