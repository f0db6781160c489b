package io.ccl4j.internal.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.PriorityQueue;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Decides whether any two of a call's views share a byte, as a row and a column do and two columns do not. The answer
 * is always exact.
 *
 * <p>Sorting by address splits the views into clusters that lie apart. Slices of one tensor that interleave, such as
 * its columns, lie apart once their addresses are taken modulo a stride, so each stride splits the clusters again. That
 * settles any set of slices in n log n. Views that no stride separates are compared run by run, which takes no more
 * steps than copying them does.
 */
public final class Overlap {
    /** The addresses that a view touches are all from {@code start} up to {@code end}. */
    private record Extent(View view, long start, long end) {}

    private Overlap() {}

    /** A view of an internal format counts as its whole storage. In a call it has offset 0, so two always overlap. */
    public static boolean existsAmong(List<View> views) {
        if (views.size() < 2) return false;
        for (List<View> inOneSpace : byAddressSpace(views).values()) {
            for (List<View> cluster : clusters(extents(inOneSpace))) {
                if (cluster.stream().anyMatch(View::internal)) return true;
                if (existsIn(cluster, commonStrides(cluster), 0)) return true;
            }
        }
        return false;
    }

    /** Tells for each view whether it {@linkplain View#mayOverlap may overlap} any of the others. */
    public static Predicate<View> mayOverlapAny(List<View> others) {
        if (others.size() == 1) return others.getFirst()::mayOverlap;
        Map<Object, NavigableMap<Long, Long>> furthestEnds = new HashMap<>();
        byAddressSpace(others).forEach((space, views) -> {
            NavigableMap<Long, Long> ends = new TreeMap<>();
            long furthest = Long.MIN_VALUE;
            for (Extent extent : extents(views)) {
                furthest = Math.max(furthest, extent.end);
                ends.put(extent.start, furthest);
            }
            furthestEnds.put(space, ends);
        });
        return view -> {
            NavigableMap<Long, Long> ends = furthestEnds.get(view.addressSpace());
            var before = ends == null || view.numel() == 0 ? null : ends.lowerEntry(view.end());
            return before != null && before.getValue() > view.start();
        };
    }

    private static Map<Object, List<View>> byAddressSpace(List<View> views) {
        Map<Object, List<View>> spaces = new HashMap<>();
        for (View view : views) {
            if (view.numel() == 0) continue;
            spaces.computeIfAbsent(view.addressSpace(), _ -> new ArrayList<>()).add(view);
        }
        return spaces;
    }

    private static boolean existsIn(List<View> cluster, long[] strides, int next) {
        if (next == strides.length) return runsCollide(cluster);
        return clusters(extentsModulo(strides[next], cluster)).stream()
                .anyMatch(part -> existsIn(part, strides, next + 1));
    }

    /** The strides of one of the views, in bytes and largest first. Slices of one tensor have them in common. */
    private static long[] commonStrides(List<View> cluster) {
        View model = Collections.max(cluster, Comparator.comparingInt(view -> view.shape().length));
        return Arrays.stream(model.layout().inStorageOrder().strides())
                .map(stride -> stride * model.dtype().byteSize())
                .filter(stride -> stride > 0)
                .toArray();
    }

    private static List<Extent> extents(List<View> views) {
        return sorted(views.stream().map(view -> new Extent(view, view.start(), view.end())));
    }

    /** A view that wraps around the period is taken to cover all of it. */
    private static List<Extent> extentsModulo(long period, List<View> views) {
        long origin = views.getFirst().storage().address();
        return sorted(views.stream().map(view -> {
            int size = view.dtype().byteSize();
            long start = Math.floorMod(view.start() - origin, period);
            long end = start + size;
            for (int d = 0; d < view.shape().length; d++) {
                end += (view.shape()[d] - 1) * (view.layout().strides()[d] * size % period);
            }
            return end <= period ? new Extent(view, start, end) : new Extent(view, 0, period);
        }));
    }

    private static List<Extent> sorted(Stream<Extent> extents) {
        return extents.sorted(Comparator.comparingLong(Extent::start)).toList();
    }

    /** Groups the views whose extents are chained together by overlaps, and leaves out those that stand alone. */
    private static List<List<View>> clusters(List<Extent> sorted) {
        List<List<View>> clusters = new ArrayList<>();
        long end = Long.MIN_VALUE;
        for (Extent extent : sorted) {
            if (extent.start >= end) clusters.add(new ArrayList<>());
            clusters.getLast().add(extent.view);
            end = Math.max(end, extent.end);
        }
        clusters.removeIf(cluster -> cluster.size() == 1);
        return clusters;
    }

    /** Merges the views' runs of adjacent bytes in the order of their addresses. */
    private static boolean runsCollide(List<View> views) {
        var next = new PriorityQueue<Runs>(Comparator.comparingLong(runs -> runs.address));
        views.forEach(view -> next.add(new Runs(view)));
        long end = Long.MIN_VALUE;
        for (Runs runs = next.poll(); runs != null; runs = next.poll()) {
            if (runs.address < end) return true;
            end = runs.address + runs.length;
            if (runs.advance()) next.add(runs);
        }
        return false;
    }

    /** Walks through one view's runs, by rising address. */
    private static final class Runs {
        private final Layout layout;
        private final int elementSize;
        private final long[] index;
        final long length;
        long address;

        Runs(View view) {
            layout = view.layout().inStorageOrder();
            elementSize = view.dtype().byteSize();
            address = view.start();
            int outer = layout.shape().length;
            long elements = 1;
            while (outer > 0 && (layout.strides()[outer - 1] == elements || layout.shape()[outer - 1] == 1)) {
                elements *= layout.shape()[--outer];
            }
            index = new long[outer];
            length = elements * elementSize;
        }

        boolean advance() {
            for (int d = index.length - 1; d >= 0; d--) {
                long stride = layout.strides()[d] * elementSize;
                address += stride;
                if (++index[d] < layout.shape()[d]) return true;
                address -= index[d] * stride;
                index[d] = 0;
            }
            return false;
        }
    }
}
