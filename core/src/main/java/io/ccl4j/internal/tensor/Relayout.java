package io.ccl4j.internal.tensor;

import io.ccl4j.format.cast.StridedCopy;

/** Turns a copy between any two views on one device into strided copies, for the host kernel or the device to run. */
public final class Relayout {
    /** Runs strided copies, in order. */
    @FunctionalInterface
    public interface Copier {
        void copy(StridedCopy copy, Storage to, Storage from);
    }

    private Relayout() {}

    /** {@code scratch} must stay open until the copier's copies have run. */
    public static void copy(View to, View from, Copier copier, MemoryScope scratch) {
        if (from.internal() && from.isWhole() && to.isDense()) {
            uncast(to, from.storage(), copier);
        } else if (from.internal()) {
            View plain = scratch.allocateLike(from.memory(), from.storage().whole());
            uncast(plain, from.storage(), copier);
            copy(to, plain.with(from.layout()), copier, scratch);
        } else if (!to.internal()) {
            copier.copy(between(to.layout(), from.layout()), to.storage(), from.storage());
        } else if (to.isWhole() && from.isDense()) {
            cast(to.storage(), from, copier);
        } else {
            View plain = scratch.allocateLike(to.memory(), to.storage().whole());
            if (!to.isWhole()) uncast(plain, to.storage(), copier);
            copy(plain.with(to.layout()), from, copier, scratch);
            cast(to.storage(), plain, copier);
        }
    }

    public static StridedCopy between(Layout to, Layout from) {
        return new StridedCopy(from.shape(), from.strides(), from.offset(), to.strides(), to.offset());
    }

    private static void cast(Storage to, View dense, Copier copier) {
        for (StridedCopy part : to.stored().copies()) copier.copy(readingFrom(dense, part), to, dense.storage());
    }

    private static void uncast(View dense, Storage from, Copier copier) {
        for (StridedCopy part : from.stored().copies()) {
            copier.copy(readingFrom(dense, part).reversed(), dense.storage(), from);
        }
    }

    private static StridedCopy readingFrom(View dense, StridedCopy part) {
        long offset = part.sourceOffset() + dense.layout().offset();
        return new StridedCopy(part.sizes(), part.sourceStrides(), offset, part.targetStrides(), part.targetOffset());
    }
}
