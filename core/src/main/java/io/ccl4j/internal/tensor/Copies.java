package io.ccl4j.internal.tensor;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Copies between views of one type, whatever their devices, formats and strides. The caller has pinned both. */
public final class Copies {
    private Copies() {}

    /** Copies in row-major order. The views have equally many elements, but may differ in shape and may overlap. */
    public static void copy(View to, View from) {
        if (to.numel() == 0) return;
        boolean onHost = to.memory() instanceof HostMemory || from.memory() instanceof HostMemory;
        boolean direct = to.memory().equals(from.memory()) || onHost;
        if (!direct || to.mayOverlap(from) || !Arrays.equals(to.shape(), from.shape())) {
            try (var scratch = new MemoryScope()) {
                View copy = scratch.copyOf(direct ? from.memory() : HostMemory.INSTANCE, from);
                copy(to, copy.with(copy.layout().view(to.shape())));
            }
        } else if (isStoredAlike(to, from)) {
            copy(to.storage().raw(), from.storage().raw());
        } else if (to.memory().equals(from.memory())) {
            to.memory().copy(to, from);
        } else if (from.memory() instanceof HostMemory) {
            to.memory().write(to, from);
        } else {
            from.memory().read(to, from);
        }
    }

    /** Writes one element, given as its bytes, at every index. */
    public static void fill(View to, MemorySegment element) {
        copy(to, new View(Storage.wrap(element, to.dtype(), new long[0]), Layout.repeated(to.shape())));
    }

    private static boolean isStoredAlike(View a, View b) {
        return a.internal()
                && b.internal()
                && a.format() == b.format()
                && a.isWhole()
                && b.isWhole()
                && Arrays.equals(
                        a.storage().whole().shape(), b.storage().whole().shape());
    }
}
