package io.ccl4j.internal.tensor;

import io.ccl4j.format.cast.StridedCopy;
import java.util.ArrayList;
import java.util.List;

/**
 * Turns a copy between any two views on one device into strided copies, for the host kernel or the device to run.
 * They touch the views' own elements and no others, so work on disjoint views of one storage may run side by side.
 */
public final class Relayout {
    /** Runs strided copies, in order. */
    @FunctionalInterface
    public interface Copier {
        void copy(StridedCopy copy, Storage to, Storage from);
    }

    /** Slices of two internal formats need no more. A reshaped view may need many, if its rows cut across tiles. */
    private static final int FEW_PIECES = 32;

    private Relayout() {}

    /** Neither view is indexed. {@code scratch} must stay open until the copier's copies have run. */
    public static void copy(View to, View from, Copier copier, MemoryScope scratch) {
        if (to.isStoredLike(from)) {
            copy(to.slots(), from.slots(), copier, scratch);
        } else {
            List<StridedCopy> pieces = pieces(to, from, FEW_PIECES);
            if (pieces.size() <= FEW_PIECES) {
                run(pieces, to, from, copier);
                return;
            }
            // A view has the fewest pieces when the other side has the same order and no gaps.
            View internal = to.internal() ? to : from;
            View plain =
                    scratch.allocateLike(to.memory(), to).with(internal.layout().withoutGaps());
            run(pieces(plain, from), plain, from, copier);
            run(pieces(to, plain), to, plain, copier);
        }
    }

    /** The copies between the slots of the two storages. */
    public static List<StridedCopy> pieces(View to, View from) {
        return pieces(to, from, Integer.MAX_VALUE);
    }

    /** Stops once there are more than {@code limit}. */
    private static List<StridedCopy> pieces(View to, View from, int limit) {
        Layout source = from.layout();
        Layout target = to.layout();
        var logical =
                new StridedCopy(source.shape(), source.strides(), source.offset(), target.strides(), target.offset());
        List<StridedCopy> intoSlots = to.internal() ? to.storage().stored().locate(logical, limit) : List.of(logical);
        if (!from.internal()) return intoSlots;
        List<StridedCopy> pieces = new ArrayList<>();
        for (int i = 0; i < intoSlots.size() && pieces.size() <= limit; i++) {
            for (StridedCopy back :
                    from.storage().stored().locate(intoSlots.get(i).reversed(), limit)) pieces.add(back.reversed());
        }
        return pieces;
    }

    private static void run(List<StridedCopy> pieces, View to, View from, Copier copier) {
        for (StridedCopy piece : pieces) copier.copy(piece, to.storage(), from.storage());
    }
}
