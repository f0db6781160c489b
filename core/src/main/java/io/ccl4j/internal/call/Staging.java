package io.ccl4j.internal.call;

import io.ccl4j.format.Format;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Gives a backend dense tensors in place of strided, internal-format and overlapping ones. */
public final class Staging {
    /** A collective's tensors, all dense. An input is an output only if the collective is in place. */
    public record Sides(List<View> out, List<View> in) {}

    private record StandIn(View view, View dense, boolean read, boolean written) {}

    private final Scratch scratch;
    private final List<StandIn> standIns = new ArrayList<>();

    /** Staging only allocates the stand-ins, which live as long as {@code scratch}. */
    public Staging(Scratch scratch) {
        this.scratch = scratch;
    }

    /** Whether joined staging has anything to copy. */
    public static boolean isNeeded(Collective call) {
        return call.in().tensors().size() > 1
                || call.out().tensors().size() > 1
                || !call.in().isDense()
                || !call.out().isDense()
                || (!call.isInPlace() && call.in().mayOverlap(call.out()));
    }

    public View stage(Transfer transfer) {
        View view = transfer.view();
        return view.isDense()
                ? view
                : replace(view, scratch.dense(view.memory(), view), transfer.isSend(), !transfer.isSend());
    }

    /** With {@code joined}, each side becomes one tensor at most. Of two sides that overlap, the smaller is moved. */
    public Sides stage(Collective call, boolean joined) {
        if (call.isInPlace()) {
            List<View> both = stage(call.in(), true, true, joined, false);
            return new Sides(both, both);
        }
        boolean overlap = call.in().mayOverlap(call.out());
        boolean inputIsSmaller = call.in().total() <= call.out().total();
        return new Sides(
                stage(call.out(), false, true, joined, overlap && !inputIsSmaller),
                stage(call.in(), true, false, joined, overlap && inputIsSmaller));
    }

    /** The size of the largest tensor that has a stand-in, or 0. */
    public long largestBytes() {
        long largest = 0;
        for (StandIn each : standIns) largest = Math.max(largest, each.view.byteSize());
        return largest;
    }

    /** Fills the stand-ins of the inputs. {@code copy} takes the target first. */
    public void pack(BiConsumer<View, View> copy) {
        for (StandIn each : standIns) {
            if (each.read) copy.accept(each.dense, each.view);
        }
    }

    /** Copies the results to where the caller wants them. */
    public void unpack(BiConsumer<View, View> copy) {
        for (StandIn each : standIns) {
            if (each.written) copy.accept(each.view, each.dense);
        }
    }

    private List<View> stage(Side side, boolean read, boolean written, boolean joined, boolean moved) {
        if (joined && side.tensors().size() > 1) return List.of(join(side, read, written));
        if (!moved && side.isDense()) return side.tensors();
        List<View> staged = new ArrayList<>(side.tensors().size());
        for (View view : side.tensors()) {
            boolean usable = view.isDense() && !moved;
            staged.add(usable ? view : replace(view, scratch.dense(view.memory(), view), read, written));
        }
        return staged;
    }

    private View join(Side side, boolean read, boolean written) {
        View first = side.tensors().getFirst();
        View all = scratch.own(Storage.allocate(first.memory(), first.dtype(), new long[] {side.total()}, Format.ND))
                .whole();
        long offset = 0;
        for (View view : side.tensors()) {
            replace(view, all.with(Layout.dense(view.shape(), 1).at(offset)), read, written);
            offset += view.numel();
        }
        return all;
    }

    private View replace(View view, View dense, boolean read, boolean written) {
        if (view.numel() > 0) standIns.add(new StandIn(view, dense, read, written));
        return dense;
    }
}
