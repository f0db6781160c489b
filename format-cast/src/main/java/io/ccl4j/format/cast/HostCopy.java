package io.ccl4j.format.cast;

import io.ccl4j.kernels.Axis;
import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.kernels.PlaneCopy;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link StridedCopy} on host memory.
 *
 * <p>Elements that are adjacent in both source and target form a run, which is copied as a unit. Short runs are the
 * hard case, since each uses only part of a cache line. For short runs, two dimensions form a plane, which {@link
 * PlaneCopy} moves: the one with the smallest stride in the target, and the one with the smallest stride in the source.
 * The remaining dimensions are plain loops.
 */
public final class HostCopy {
    /**
     * A fill repeats the bytes that it has already written, at most this many at a time, so that they stay in the
     * first-level cache.
     */
    private static final int FILL_PATTERN = 16 * 1024;

    private final MemorySegment source;
    private final MemorySegment target;
    private final int elementSize;

    /** The dimensions that remain as plain loops, by descending target stride. */
    private final List<Axis> loops = new ArrayList<>();

    /** The bytes in a run. */
    private final long width;

    /** Whether a run repeats one element of the source. */
    private final boolean fills;

    /** What the loops move, unless they move one run at a time. */
    private final @Nullable PlaneCopy plane;

    private HostCopy(StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target) {
        this.source = source;
        this.target = target;
        this.elementSize = elementSize;
        long[] sizes = copy.sizes();
        long[] from = copy.sourceStrides();
        long[] to = copy.targetStrides();
        for (int dim = 0; dim < sizes.length; dim++) {
            loops.add(new Axis(sizes[dim], from[dim] * elementSize, to[dim] * elementSize));
        }
        Axis inner = loops.getLast();
        boolean dense = inner.to() == elementSize;
        this.fills = dense && inner.from() == 0 && inner.size() * elementSize >= PlaneCopy.LONG_RUN;
        boolean hasRuns = fills || (dense && inner.from() == elementSize);
        this.width = hasRuns ? loops.removeLast().size() * elementSize : elementSize;
        this.plane = width >= PlaneCopy.LONG_RUN || loops.isEmpty() ? null : takePlane(copy.elements() * elementSize);
    }

    /**
     * Copies the elements bit for bit, between segments of any kind and alignment. No byte may be both read and
     * written.
     *
     * @throws IndexOutOfBoundsException before anything is written, if the copy reaches outside a segment
     */
    public static void run(StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target) {
        Shapes.checkElementSize(elementSize);
        if (copy.elements() == 0) return;
        if (!copy.fits(source.byteSize() / elementSize, target.byteSize() / elementSize)) {
            throw new IndexOutOfBoundsException(
                    "a copy of %s-byte elements, %s, does not fit a source of %s bytes and a target of %s"
                            .formatted(elementSize, copy, source.byteSize(), target.byteSize()));
        }
        new HostCopy(copy.simplified(), elementSize, source, target)
                .loop(0, copy.sourceOffset() * elementSize, copy.targetOffset() * elementSize);
    }

    private void loop(int depth, long from, long to) {
        if (depth < loops.size()) {
            Axis axis = loops.get(depth);
            for (long i = 0; i < axis.size(); i++) loop(depth + 1, from + i * axis.from(), to + i * axis.to());
        } else if (plane != null) {
            plane.move(from, to);
        } else if (fills) {
            fill(from, to);
        } else {
            BulkCopy.copy(source, from, target, to, width);
        }
    }

    private void fill(long from, long to) {
        MemorySegment.copy(source, from, target, to, elementSize);
        for (long done = elementSize; done < width; ) {
            long more = Math.min(Math.min(done, FILL_PATTERN), width - done);
            MemorySegment.copy(target, to, target, to + done, more);
            done += more;
        }
    }

    private PlaneCopy takePlane(long totalBytes) {
        Axis first = loops.removeLast();
        Axis second = Axis.NONE;
        if (!loops.isEmpty()) {
            int densest = densestInSource();
            if (first.size() < PlaneCopy.SHORTEST_LINE
                    || first.from() > loops.get(densest).from()) {
                second = loops.remove(densest);
            }
        }
        return new PlaneCopy(source, target, (int) width, first, second, totalBytes);
    }

    private int densestInSource() {
        int densest = loops.size() - 1;
        for (int dim = densest - 1; dim >= 0; dim--) {
            if (loops.get(dim).from() < loops.get(densest).from()) densest = dim;
        }
        return densest;
    }
}
