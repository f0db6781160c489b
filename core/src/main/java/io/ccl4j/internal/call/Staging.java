package io.ccl4j.internal.call;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.StoredBlocks;
import io.ccl4j.internal.tensor.View;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Gives a backend dense tensors in place of strided, internal-format and overlapping ones. */
public final class Staging {
    /** A collective's tensors, all dense. An input is an output only if the collective is in place. */
    public record DenseOperands(List<View> out, List<View> in) {}

    private record DenseCopy(View view, View dense, boolean read, boolean written) {}

    private final MemoryScope scratch;
    private final boolean keepsFormats;
    private final List<DenseCopy> copies = new ArrayList<>();
    private long indexBytes;

    /** The {@code stage} methods only allocate the dense copies, which live as long as {@code scratch}. */
    public Staging(MemoryScope scratch) {
        this(scratch, false);
    }

    /** With {@code keepsFormats}, a tensor of an internal format stands for all of its storage, as it is stored. */
    public Staging(MemoryScope scratch, boolean keepsFormats) {
        this.scratch = scratch;
        this.keepsFormats = keepsFormats;
    }

    /** Whether a backend that takes one buffer for the input and one for the output needs any copy. */
    public static boolean isNeeded(CollectiveCall call) {
        return call.in().tensors().size() > 1
                || call.out().tensors().size() > 1
                || !call.in().isDense()
                || !call.out().isDense()
                || (!call.isInPlace() && call.in().mayOverlap(call.out()));
    }

    public View stage(Transfer transfer) {
        View view = transfer.view();
        if (view.isDense()) return view;
        if (keepsFormat(view)) return stored(view, transfer.isSend(), !transfer.isSend());
        View dense = scratch.allocateLike(view.memory(), view);
        boolean sends = transfer.isSend();
        StoredBlocks blocks = view.memory() instanceof HostMemory ? null : view.storedBlocks();
        if (blocks != null) indexBytes = Math.max(indexBytes, blocks.indexBytes());
        if (blocks == null || blocks.arePackedIn(dense)) return replace(view, dense, sends, !sends);
        // A device gathers blocks as they are stored, and then casts them all. A receive does the reverse.
        View packed = blocks.allocatePacked(scratch);
        if (sends) return replace(replace(view, packed, true, false), dense, true, false);
        replace(packed, dense, false, true);
        replace(view, packed, false, true);
        return dense;
    }

    /** With {@code joined}, each operand becomes one tensor for each type. Of two that overlap, the smaller is copied. */
    public DenseOperands stage(CollectiveCall call, boolean joined) {
        if (call.isInPlace()) {
            List<View> both = stage(call.in(), true, true, joined, false);
            return new DenseOperands(both, both);
        }
        boolean overlap = call.in().mayOverlap(call.out());
        boolean inputIsSmaller = call.in().total() <= call.out().total();
        return new DenseOperands(
                stage(call.out(), false, true, joined, overlap && !inputIsSmaller),
                stage(call.in(), true, false, joined, overlap && inputIsSmaller));
    }

    /** The size of the largest tensor that has a dense copy, or 0. Blocks count with their padding. */
    public long largestBytes() {
        long largest = 0;
        for (DenseCopy each : copies)
            largest = Math.max(
                    largest, each.view.isIndexed() ? each.dense.storage().byteSize() : each.view.byteSize());
        return largest;
    }

    /** The size of the index that a device needs for the blocks of a pool, or 0. */
    public long indexBytes() {
        return indexBytes;
    }

    /** Fills the dense copies of the inputs. {@code copy} takes the target first. */
    public void pack(BiConsumer<View, View> copy) {
        for (DenseCopy each : copies) {
            if (each.read) copy.accept(each.dense, each.view);
        }
    }

    /** Copies the results to where the caller wants them. */
    public void unpack(BiConsumer<View, View> copy) {
        for (DenseCopy each : copies) {
            if (each.written) copy.accept(each.view, each.dense);
        }
    }

    private List<View> stage(Operand operand, boolean read, boolean written, boolean joined, boolean moved) {
        if (joined && operand.tensors().size() > 1) {
            Map<DType, List<View>> byType = new EnumMap<>(DType.class);
            for (View view : operand.tensors())
                byType.computeIfAbsent(view.dtype(), _ -> new ArrayList<>()).add(view);
            List<View> wholes = new ArrayList<>();
            for (List<View> ofOneType : byType.values()) wholes.add(join(Operand.of(ofOneType), read, written));
            return wholes;
        }
        if (!moved && operand.isDense()) return operand.tensors();
        List<View> staged = new ArrayList<>(operand.tensors().size());
        for (View view : operand.tensors()) {
            boolean usable = view.isDense() && !moved;
            if (usable) staged.add(view);
            else if (keepsFormat(view)) staged.add(stored(view, read, written));
            else staged.add(replace(view, scratch.allocateLike(view.memory(), view), read, written));
        }
        return staged;
    }

    private boolean keepsFormat(View view) {
        return keepsFormats && view.internal() && !view.isIndexed();
    }

    /** What lies outside the view must stay as it is, and the padding zero, so a twin of the storage takes the result. */
    private View stored(View view, boolean read, boolean written) {
        Storage storage = view.storage();
        if (!written || (view.isWhole() && !storage.stored().isPadded())) return storage.raw();
        Storage twin =
                scratch.allocate(view.memory(), view.dtype(), storage.whole().shape(), view.format());
        replace(view, twin.whole().with(view.layout()), false, true);
        return replace(storage.raw(), twin.raw(), read, false);
    }

    private View join(Operand operand, boolean read, boolean written) {
        View first = operand.tensors().getFirst();
        View all = scratch.allocate(first.memory(), first.dtype(), new long[] {operand.total()}, Format.ND)
                .whole();
        long offset = 0;
        for (View view : operand.tensors()) {
            replace(view, all.with(Layout.dense(view.shape(), 1).at(offset)), read, written);
            offset += view.numel();
        }
        return all;
    }

    private View replace(View view, View dense, boolean read, boolean written) {
        if (view.numel() > 0) copies.add(new DenseCopy(view, dense, read, written));
        return dense;
    }
}
