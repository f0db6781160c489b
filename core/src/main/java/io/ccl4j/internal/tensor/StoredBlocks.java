package io.ccl4j.internal.tensor;

import io.ccl4j.format.cast.Shapes;
import io.ccl4j.format.cast.StorageLayout;
import io.ccl4j.spi.Driver;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * An indexed view as equal blocks of adjacent slots, which a device can gather or scatter in one call. In an internal
 * format a block is made of whole batches, with their padding. The <em>packed</em> form of the view has these blocks
 * side by side, in the view's format and in the order of its strides.
 */
public final class StoredBlocks {
    /** Where an id stands for many blocks, each needs an index of its own, which is too dear for smaller ones. */
    private static final long SMALLEST_PART = 64;

    private static final long MOST_BLOCKS = 1 << 24;

    private final View view;
    private final Layout packed;

    /** The logical elements of a block. */
    private final long elements;

    private StoredBlocks(View view, Layout packed, long elements) {
        this.view = view;
        this.packed = packed;
        this.elements = elements;
    }

    /** Null if the view has no such blocks. */
    static @Nullable StoredBlocks of(View view) {
        if (view.numel() == 0 || view.storage().origin() == Storage.Origin.RESTRICTED) return null;
        Layout all = view.layout();
        Selection selection = view.selection();
        long run = 1;
        long divisor = 0;
        int[] order = all.byFallingStride();
        for (int i = order.length - 1; i >= 0; i--) {
            int dim = order[i];
            if (all.size(dim) == 1 && dim != selection.dim()) continue;
            if (divisor == 0 && dim != selection.dim() && all.strides()[dim] == run) run *= all.size(dim);
            else divisor = Shapes.gcd(divisor, all.size(dim) == 1 ? run : all.strides()[dim]);
        }
        long elements = Shapes.gcd(run, divisor);
        long batch = view.internal() ? view.storage().stored().batchElements() : 1;
        if (elements % batch != 0 || all.offset() % batch != 0) return null;
        // Such a storage may have no dimension that could count more batches.
        if (view.internal() && batch == view.storage().logicalElements()) return null;
        long count = view.numel() / elements;
        boolean worthIt = count == selection.count()
                || (elements * view.dtype().byteSize() >= SMALLEST_PART && count <= MOST_BLOCKS);
        return worthIt ? new StoredBlocks(view, all.withoutGaps(selection.shape()), elements) : null;
    }

    /** Uninitialised scratch for the packed form. */
    public View allocatePacked(MemoryScope scratch) {
        if (!view.internal()) return scratch.allocateLike(view.memory(), view).with(packed);
        StorageLayout stored = view.storage().stored();
        long[] shape = stored.shapeOfBatches(view.numel() / stored.batchElements());

        return new View(scratch.allocate(view.memory(), view.dtype(), shape, view.format()), packed);
    }

    /** Whether another view of the same shape is the packed form. */
    public boolean arePackedIn(View other) {
        if (other.isIndexed() || other.storage().origin() == Storage.Origin.RESTRICTED) return false;
        if (!other.layout().hasStridesOf(packed) || other.internal() != view.internal()) return false;
        return !view.internal()
                || (other.coversBatches()
                        && other.storage()
                                .stored()
                                .hasBatchesLike(view.storage().stored()));
    }

    /** The bytes of the index that a device may need. */
    public long indexBytes() {
        return view.numel() / elements * Long.BYTES;
    }

    public Driver.Blocks describe(View packedSlots, boolean intoPool) {
        int size = view.dtype().byteSize();
        return new Driver.Blocks(
                view.storage().address() + view.slotsIn(view.layout().offset()) * size,
                view.layout().span() / elements,
                view.slotsIn(elements) * size,
                ids(),
                packedSlots.address(),
                intoPool);
    }

    /** The blocks in their packed order, counted from the first element of the tensor that is indexed. */
    private long[] ids() {
        Selection selection = view.selection();
        long[] shape = selection.shape();
        long[] strides = view.layout().strides();
        long[] packedStrides = packed.strides();
        long[] ids = new long[(int) (view.numel() / elements)];
        Arrays.setAll(ids, block -> {
            long position = 0;
            for (int dim = 0; dim < shape.length; dim++) {
                long index = block * elements / packedStrides[dim] % shape[dim];
                position += (dim == selection.dim() ? selection.id((int) index) : index) * strides[dim];
            }
            return position / elements;
        });
        return ids;
    }
}
