package io.ccl4j.internal.tensor;

import java.util.Comparator;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Decides whether two strided views share a byte, as a row and a column do and two columns do not.
 *
 * <p>They do if the distance between their starts is a sum of strides, each taken a number of times that the two shapes
 * allow. The search takes the largest stride first, where few numbers leave a rest that the smaller ones can cover.
 */
public final class Overlap {
    /** Enough for any two slices of one tensor. Beyond it the views are taken to be apart. */
    private static final int MOST_TRIES = 10_000;

    private record Range(long least, long most) {
        Range plus(Range other) {
            return new Range(least + other.least, most + other.most);
        }
    }

    private final NavigableMap<Long, Range> times = new TreeMap<>(Comparator.reverseOrder());
    private int tries;

    private Overlap() {}

    /** Writing to a view of an internal format rewrites its whole storage. */
    public static boolean exists(View a, View b) {
        if (!a.mayOverlap(b)) return false;
        if (a.internal() || b.internal()) return true;
        var overlap = new Overlap();
        overlap.add(a, true);
        overlap.add(b, false);
        return overlap.reaches(b.address() - a.address(), Long.MAX_VALUE);
    }

    private void add(View view, boolean forwards) {
        int size = view.dtype().byteSize();
        add(1, size, forwards);
        for (int d = 0; d < view.shape().length; d++) add(view.layout().strides()[d] * size, view.shape()[d], forwards);
    }

    private void add(long stride, long count, boolean forwards) {
        if (count > 1) times.merge(stride, forwards ? new Range(0, count - 1) : new Range(1 - count, 0), Range::plus);
    }

    private boolean reaches(long distance, long largerStride) {
        var next = times.higherEntry(largerStride);
        if (next == null) return distance == 0;
        long stride = next.getKey();
        var rest = new Range(0, 0);
        for (var smaller : times.tailMap(stride, false).entrySet()) {
            rest = rest.plus(
                    new Range(smaller.getKey() * smaller.getValue().least, smaller.getKey() * smaller.getValue().most));
        }
        long first = Math.max(next.getValue().least, Math.ceilDiv(distance - rest.most, stride));
        long last = Math.min(next.getValue().most, Math.floorDiv(distance - rest.least, stride));
        for (long n = first; n <= last && tries++ < MOST_TRIES; n++) {
            if (reaches(distance - n * stride, stride)) return true;
        }
        return false;
    }
}
