package io.ccl4j.internal.tensor;

import io.ccl4j.format.cast.StridedCopy;

/** Turns a copy between any two views on one device into strided copies, for the host kernel or the device to run. */
public final class Relayout {
    /** Runs strided copies, in order. */
    @FunctionalInterface
    public interface Mover {
        void move(StridedCopy copy, Storage to, Storage from);
    }

    private Relayout() {}

    /** {@code scratch} must stay open until the mover's copies have run. */
    public static void copy(View to, View from, Mover mover, Scratch scratch) {
        if (from.internal() && from.isWhole() && to.isDense()) {
            uncast(to, from.storage(), mover);
        } else if (from.internal()) {
            View plain = scratch.dense(from.memory(), from.storage().whole());
            uncast(plain, from.storage(), mover);
            copy(to, plain.with(from.layout()), mover, scratch);
        } else if (!to.internal()) {
            mover.move(between(to.layout(), from.layout()), to.storage(), from.storage());
        } else if (to.isWhole() && from.isDense()) {
            cast(to.storage(), from, mover);
        } else {
            View plain = scratch.dense(to.memory(), to.storage().whole());
            if (!to.isWhole()) uncast(plain, to.storage(), mover);
            copy(plain.with(to.layout()), from, mover, scratch);
            cast(to.storage(), plain, mover);
        }
    }

    public static StridedCopy between(Layout to, Layout from) {
        return new StridedCopy(from.shape(), from.strides(), from.offset(), to.strides(), to.offset());
    }

    private static void cast(Storage to, View dense, Mover mover) {
        for (StridedCopy part : to.stored().copies()) mover.move(readingFrom(dense, part), to, dense.storage());
    }

    private static void uncast(View dense, Storage from, Mover mover) {
        for (StridedCopy part : from.stored().copies()) {
            mover.move(readingFrom(dense, part).reversed(), dense.storage(), from);
        }
    }

    private static StridedCopy readingFrom(View dense, StridedCopy part) {
        long offset = part.sourceOffset() + dense.layout().offset();
        return new StridedCopy(part.sizes(), part.sourceStrides(), offset, part.targetStrides(), part.targetOffset());
    }
}
