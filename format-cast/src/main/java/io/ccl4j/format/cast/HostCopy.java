package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a {@link StridedCopy} on host memory.
 *
 * <p>Elements that are adjacent on both sides form a run, which moves as one. Two further dimensions form a plane: the
 * one along which the target is densest, and the one along which the source is. The plane is walked in tiles, so that
 * each cache line is used in full on both sides before it is evicted. The remaining dimensions are plain loops.
 */
public final class HostCopy {
    private static final LineKernel KERNEL = LineKernel.best();
    private static final int TILE = 32;

    /** One dimension, with its strides in bytes. */
    private record Axis(long size, long from, long to) {
        static final Axis NONE = new Axis(1, 0, 0);
    }

    private final LineKernel kernel;
    private final MemorySegment source;
    private final MemorySegment target;
    private final long width;
    private final Axis line;
    private final Axis across;
    private final List<Axis> outer = new ArrayList<>();

    /** Copies the elements bit for bit. The bytes read and the bytes written must not overlap. */
    public static void run(StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target) {
        run(KERNEL, copy, elementSize, source, target);
    }

    static void run(LineKernel kernel, StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target) {
        Shapes.checkElementSize(elementSize);
        if (copy.elements() == 0) return;
        new HostCopy(kernel, copy.simplified(), elementSize, source, target)
                .walk(0, copy.sourceOffset() * elementSize, copy.targetOffset() * elementSize);
    }

    private HostCopy(LineKernel kernel, StridedCopy copy, int elementSize, MemorySegment source, MemorySegment target) {
        this.kernel = kernel;
        this.source = source;
        this.target = target;
        long[] sizes = copy.sizes();
        long[] from = copy.sourceStrides();
        long[] to = copy.targetStrides();
        for (int dim = 0; dim < sizes.length; dim++) {
            outer.add(new Axis(sizes[dim], from[dim] * elementSize, to[dim] * elementSize));
        }
        Axis last = outer.getLast();
        width = last.from == elementSize && last.to == elementSize
                ? outer.removeLast().size * elementSize
                : elementSize;
        line = outer.isEmpty() ? Axis.NONE : outer.removeLast();
        int densest = outer.size() - 1;
        for (int dim = densest - 1; dim >= 0; dim--) {
            if (outer.get(dim).from < outer.get(densest).from) densest = dim;
        }
        across = outer.isEmpty() ? Axis.NONE : outer.remove(densest);
    }

    private void walk(int depth, long from, long to) {
        if (depth == outer.size()) {
            plane(from, to);
            return;
        }
        Axis axis = outer.get(depth);
        for (long i = 0; i < axis.size; i++) walk(depth + 1, from + i * axis.from, to + i * axis.to);
    }

    private void plane(long from, long to) {
        for (long b0 = 0; b0 < across.size; b0 += TILE) {
            long end = Math.min(across.size, b0 + TILE);
            for (long a = 0; a < line.size; a += TILE) {
                int count = (int) Math.min(TILE, line.size - a);
                for (long b = b0; b < end; b++) {
                    kernel.move(
                            source,
                            from + a * line.from + b * across.from,
                            line.from,
                            target,
                            to + a * line.to + b * across.to,
                            line.to,
                            count,
                            width);
                }
            }
        }
    }
}
