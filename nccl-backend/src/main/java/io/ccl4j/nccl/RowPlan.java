package io.ccl4j.nccl;

import io.ccl4j.spi.Driver.Strided;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * A strided copy as calls that each copy evenly spaced rows, which is all that the driver can do.
 *
 * @param width the bytes of a row
 * @param rows the rows of one call
 * @param calls the other dimensions, with a call for each of their indices
 */
record RowPlan(long width, Axis rows, List<Axis> calls) {
    /** A dimension, with its steps in bytes. */
    record Axis(long size, long toPitch, long fromPitch) {}

    /** A call costs about as much as this many bytes take to the host and back. */
    private static final long BYTES_PER_CALL = 16 << 10;

    /** What the wait for the stream and the two transfers of the host's route cost, in calls. */
    private static final long FREE_CALLS = 16;

    /** The driver moves rows one by one, and each costs about as much as this many bytes do on the host's route. */
    private static final long BYTES_PER_ROW = 16;

    /** A stream holds about a thousand, and then blocks the caller behind whatever waits for a peer. */
    private static final long MOST_CALLS = 1000;

    static RowPlan of(Strided to, Strided from, long[] sizes, int elementSize, long largestPitch) {
        List<Axis> axes = new ArrayList<>(sizes.length);
        for (int i = 0; i < sizes.length; i++) {
            if (sizes[i] > 1)
                axes.add(new Axis(sizes[i], to.strides()[i] * elementSize, from.strides()[i] * elementSize));
        }
        axes.sort(Comparator.comparingLong(Axis::toPitch));
        long width = elementSize;
        while (!axes.isEmpty() && axes.getFirst().toPitch == width && axes.getFirst().fromPitch == width) {
            width *= axes.removeFirst().size;
        }
        var rows = new Axis(1, width, width);
        for (Axis axis : axes) {
            boolean fits = Math.min(axis.toPitch, axis.fromPitch) >= width
                    && Math.max(axis.toPitch, axis.fromPitch) <= largestPitch;
            if (fits && axis.size > rows.size) rows = axis;
        }
        axes.remove(rows);
        return new RowPlan(width, rows, axes);
    }

    long callCount() {
        long count = 1;
        for (Axis axis : calls) count *= axis.size;
        return count;
    }

    boolean beatsTheHost() {
        long count = callCount();
        if (count > Math.min(MOST_CALLS, FREE_CALLS + count * rows.size * width / BYTES_PER_CALL)) return false;
        return count * rows.size <= (FREE_CALLS * BYTES_PER_CALL + span()) / BYTES_PER_ROW;
    }

    /** The bytes from the first to the last that the wider side touches, all of which the host's route moves. */
    private long span() {
        long to = width + (rows.size - 1) * rows.toPitch;
        long from = width + (rows.size - 1) * rows.fromPitch;
        for (Axis axis : calls) {
            to += (axis.size - 1) * axis.toPitch;
            from += (axis.size - 1) * axis.fromPitch;
        }
        return Math.max(to, from);
    }
}
