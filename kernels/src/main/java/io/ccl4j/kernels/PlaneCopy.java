package io.ccl4j.kernels;

import io.ccl4j.kernels.Routines.Routine;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Copies planes of short runs between two segments, in the C library or in its twin. A run is adjacent bytes, a line is
 * the runs along one axis, and a plane is the lines across another.
 *
 * <p>A run uses only part of a cache line. So a plane is copied in tiles, in which a cache line is used in full on both
 * sides before it is evicted.
 */
public final class PlaneCopy {
    /** Runs must be shorter than this. From here on, {@link BulkCopy} is worth its fixed cost. */
    public static final int LONG_RUN = 256;

    /** For a line with fewer runs, starting it costs more than the copying. */
    public static final int SHORTEST_LINE = 8;

    /** A copy of this many bytes would push its own start out of the caches, so it is written past them. */
    private static final long STREAMED_BYTES = 8 << 20;

    private static final int CACHE_LINE = 64;

    /** Addresses that are a multiple of this apart compete for one set of the first-level cache. */
    private static final int CACHE_WAY = 4096;

    /** Long lines. A cache line that one line has partly used must stay cached until the next uses the rest. */
    private static final int LONG_LINE_RUNS = 128;

    /** Short lines. They read a few sequential streams, which the processor prefetches, and write whole cache lines. */
    private static final int SHORT_LINE_RUNS = 8;

    /** The lines in a tile. The sizes of tiles were measured on FRACTAL_NZ casts. */
    private static final int TILE_LINES = 512;

    private final MemorySegment source;
    private final MemorySegment target;
    private final int width;
    private final Axis along;
    private final Axis across;
    private final long tileLines;

    /** The runs of each line that one call of the kernel takes. The library takes several tiles at once. */
    private final long callRuns;

    private final TileKernel kernel;

    /**
     * Prepares a copy, with segments of any kind and alignment. No byte may be both read and written.
     *
     * @param width the bytes in a run
     * @param first the axis with the smallest stride in the target
     * @param second the axis with the smallest stride in the source of those that remain, or {@link Axis#NONE}
     * @param totalBytes the bytes in all the planes that will be moved
     */
    public PlaneCopy(MemorySegment source, MemorySegment target, int width, Axis first, Axis second, long totalBytes) {
        this(
                KernelLibrary.routinesFor(totalBytes, MappedFiles.contain(source) || MappedFiles.contain(target)),
                source,
                target,
                width,
                first,
                second,
                totalBytes);
    }

    /** Prepares a copy in these routines, or in the twin if there are none. */
    PlaneCopy(
            @Nullable Routines routines,
            MemorySegment source,
            MemorySegment target,
            int width,
            Axis first,
            Axis second,
            long totalBytes) {
        if (width < 1 || width >= LONG_RUN) throw new IllegalArgumentException("a run cannot have " + width + " bytes");
        this.source = source;
        this.target = target;
        this.width = width;
        boolean stream = routines != null && totalBytes >= STREAMED_BYTES && first.to() == width;
        // Long lines go along the axis with the shorter strides, whose runs share more pages. They gain nothing if each
        // run fills its cache lines, or if the half-used cache lines all map to one cache set.
        boolean narrow = Math.min(first.size(), second.size()) < SHORTEST_LINE;
        boolean nearer = first.longerStride() <= second.longerStride();
        boolean collides = (nearer ? first : second).longerStride() % CACHE_WAY == 0;
        boolean shortLines = !narrow && (width >= CACHE_LINE || (width >= CACHE_LINE / 2 && (collides || stream)));
        boolean alongFirst = narrow ? first.size() >= second.size() : shortLines || nearer;
        this.along = alongFirst ? first : second;
        this.across = alongFirst ? second : first;

        int tileRuns = shortLines ? SHORT_LINE_RUNS : LONG_LINE_RUNS;
        long mostRuns = Math.min(Routines.CALL_STEPS, Routines.CALL_BYTES / width);
        this.tileLines = Math.min(Math.min(TILE_LINES, across.size()), mostRuns / tileRuns);
        if (routines == null) {
            this.callRuns = tileRuns;
            this.kernel = TileTwins.select(width, source, target);
        } else {
            this.callRuns = mostRuns / (tileLines * tileRuns) * tileRuns;
            long[] plane = {width, along.from(), along.to(), across.from(), across.to(), tileRuns};
            this.kernel = new LibraryKernel(routines, MemorySegment.ofArray(plane), stream);
        }
    }

    /** Copies the plane that starts at these offsets. */
    public void move(long from, long to) {
        Routines.checkRange(source, from, extent(along.from(), across.from()), false);
        Routines.checkRange(target, to, extent(along.to(), across.to()), true);
        for (long line = 0; line < across.size(); line += tileLines) {
            long lines = Math.min(tileLines, across.size() - line);
            for (long run = 0; run < along.size(); run += callRuns) {
                int count = (int) Math.min(callRuns, along.size() - run);
                long read = from + run * along.from() + line * across.from();
                long write = to + run * along.to() + line * across.to();
                kernel.move(source, read, target, write, along, count, across, lines, width);
            }
        }
    }

    private long extent(long step, long line) {
        long lastRun = Math.multiplyExact(along.size() - 1, step);
        return Math.addExact(Math.addExact(lastRun, width), Math.multiplyExact(across.size() - 1, line));
    }

    /** Calls the library, which reads the width and the strides from {@code plane}, a {@code struct plane}. */
    private record LibraryKernel(Routines routines, MemorySegment plane, boolean stream) implements TileKernel {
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
            routines.call(
                    Routine.PLANE,
                    source,
                    from,
                    target,
                    to,
                    plane,
                    0,
                    MemorySegment.NULL,
                    0,
                    count,
                    lines,
                    stream ? 1 : 0,
                    0);
        }
    }
}
