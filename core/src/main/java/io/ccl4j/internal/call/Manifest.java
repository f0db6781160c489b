package io.ccl4j.internal.call;

import io.ccl4j.CclException;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StorageLayout;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The header of a self-describing message: what its tensors are, and in which order their elements travel. */
public record Manifest(List<Item> items) {
    public static final int MOST_TENSORS = 1 << 16;
    public static final String LIMIT_OPTION = "CCL4J_MAX_MESSAGE_MIB";

    /**
     * One tensor. Plain ones travel in the order of their storage, so that a transposed one needs no packing.
     *
     * @param raw whether an internal format travels as it is stored, which spares a cast at each end
     */
    public record Item(Outline outline, boolean raw) {
        static Item of(View view) {
            if (!view.internal())
                return new Item(
                        new Outline(view.dtype(), view.format(), view.layout().at(0)), false);
            long[] shape = view.shape();
            Format format = StorageLayout.accepts(view.format(), shape.length) ? view.format() : Format.ND;
            boolean raw = view.isWhole()
                    && Arrays.equals(shape, view.storage().whole().shape())
                    && !view.storage().stored().isPadded();
            return new Item(new Outline(view.dtype(), format, Layout.dense(shape, 1)), raw);
        }

        /** The elements that travel, in their order. */
        View cargo(View view) {
            if (raw) return view.storage().raw();
            return view.internal() ? view : view.with(view.layout().inStorageOrder());
        }

        /** Makes the tensor, with zeros between its elements. */
        View allocate(Memory memory) {
            Storage storage = Storage.allocate(memory, outline.type(), storageShape(), outline.format());
            storage.closeWhenUnreachable();
            if (outline.layout().span() > outline.layout().numel()) storage.zero();
            return new View(storage, outline.layout());
        }

        private long[] storageShape() {
            Layout layout = outline.layout();
            if (layout.isContiguous()) return layout.shape();
            if (outline.format().isInternal()) throw new IllegalArgumentException("an internal format has strides");
            return layout.span() > layout.numel()
                    ? new long[] {layout.span()}
                    : layout.inStorageOrder().shape();
        }

        private long storageBytes() {
            int size = outline.type().byteSize();
            StorageLayout stored = StorageLayout.of(outline.format(), storageShape(), size);
            if (raw && stored.isPadded()) throw new IllegalArgumentException("padding would travel");
            return stored.storageElements() * size;
        }
    }

    static Manifest of(List<View> tensors, long limit) {
        checkCount(tensors.size());
        return new Manifest(tensors.stream().map(Item::of).toList()).within(limit);
    }

    /** Checks every field, and that the tensors would take at most {@code limit} bytes. */
    public static Manifest read(ByteBuffer bytes, int peer, long limit) {
        try {
            int count = bytes.getInt();
            checkCount(count);
            List<Item> items = new ArrayList<>();
            while (items.size() < count) items.add(new Item(Outline.read(bytes), bytes.get() != 0));
            if (bytes.hasRemaining()) throw new IllegalArgumentException("the header is too long");
            return new Manifest(items).within(limit);
        } catch (IllegalArgumentException | BufferUnderflowException | CclException e) {
            String reason = e instanceof BufferUnderflowException ? "the header is cut short" : e.getMessage();
            throw new CclException("the tensors of rank " + peer + " are refused: " + reason, List.of(peer), null);
        }
    }

    /** Encodes it behind the bytes of {@code prefix}. */
    byte[] after(byte[] prefix) {
        int size = items.stream().mapToInt(item -> item.outline.byteSize() + 1).sum();
        ByteBuffer bytes = ByteBuffer.allocate(prefix.length + Integer.BYTES + size)
                .put(prefix)
                .putInt(items.size());
        for (Item item : items) {
            item.outline.write(bytes);
            bytes.put((byte) (item.raw ? 1 : 0));
        }
        return bytes.array();
    }

    private Manifest within(long limit) {
        long left = limit;
        for (Item item : items) {
            left -= item.storageBytes();
            if (left < 0) {
                throw new IllegalArgumentException(
                        "the receiver would need over " + (limit >> 20) + " MiB for them, which is the limit that "
                                + LIMIT_OPTION + " sets. The gaps in a view count, and those in its copy() do not");
            }
        }
        return this;
    }

    private static void checkCount(int count) {
        if (count < 0 || count > MOST_TENSORS) {
            throw new IllegalArgumentException("the list has " + count + " tensors, but the limit is " + MOST_TENSORS);
        }
    }
}
