package io.ccl4j.internal.tensor;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.BiConsumer;

/** Copies between views, whatever their devices, formats and strides. The caller has pinned both. */
public final class Copies {
    private Copies() {}

    /** Copies in row-major order. The views have equally many elements, but may differ in shape and may overlap. At most one is indexed. */
    public static void copy(View to, View from) {
        if (to.numel() == 0) return;
        boolean onHost = to.memory() instanceof HostMemory || from.memory() instanceof HostMemory;
        boolean direct = to.memory().equals(from.memory()) || onHost;
        if (!direct || to.mayOverlap(from) || !Arrays.equals(to.shape(), from.shape())) {
            try (var scratch = new MemoryScope()) {
                View copy = scratch.copyOf(direct ? from.memory() : HostMemory.INSTANCE, from);
                copy(to, copy.with(copy.layout().view(to.shape())));
            }
        } else if (to.isStoredLike(from)) {
            copy(to.slots(), from.slots());
        } else if (to.memory().equals(from.memory())) {
            to.memory().copy(to, from);
        } else if (from.memory() instanceof HostMemory) {
            to.memory().write(to, from);
        } else {
            from.memory().read(to, from);
        }
    }

    /** Takes a copy to or from an indexed view apart, into one for each run of ids. {@code copy} takes the target first. */
    public static void eachRun(View to, View from, BiConsumer<View, View> copy) {
        View indexed = to.isIndexed() ? to : from;
        View other = to.isIndexed() ? from : to;
        Selection selection = indexed.selection();
        for (int first = 0, end; first < selection.count(); first = end) {
            end = selection.endOfRun(first);
            View run = indexed.with(indexed.layout().narrow(selection.dim(), selection.id(first), end - first));
            View part = other.with(other.layout().narrow(selection.dim(), first, end - first));
            if (to.isIndexed()) copy.accept(run, part);
            else copy.accept(part, run);
        }
    }

    /** Writes one element, given as its bytes, at every index. */
    public static void fill(View to, MemorySegment element) {
        copy(to, new View(Storage.wrap(element, to.dtype(), new long[0]), Layout.repeated(to.shape())));
    }

    /** Copies between views of one shape on one device, which differ in type and do not overlap. */
    public static void convert(View to, View from) {
        if (to.numel() == 0) return;
        // Padding is zero, and zero has the same bits in every type.
        if (to.isStoredLike(from)) {
            convert(to.slots(), from.slots());
            return;
        }
        try (var scratch = new MemoryScope()) {
            View source = from.isDense() ? from : scratch.copyOf(from.memory(), from);
            View target = to.isDense() ? to : scratch.allocateLike(to.memory(), to);
            to.memory().convert(target, source);
            if (!to.isDense()) copy(to, target);
        }
    }
}
