package io.ccl4j.internal.call;

import io.ccl4j.CclException;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StorageLayout;
import io.ccl4j.internal.config.Options;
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
record TensorListHeader(List<Item> items) {
    static final int MOST_TENSORS = 1 << 16;

    /**
     * One tensor. Plain ones travel in the order of their storage, so that a transposed one needs no packing.
     *
     * @param raw whether an internal format travels as it is stored, which spares a format cast at each end
     */
    record Item(TensorMeta meta, boolean raw) {
        static Item of(View view) {
            if (!view.internal())
                return new Item(
                        new TensorMeta(
                                view.dtype(), view.format(), view.layout().at(0)),
                        false);
            long[] shape = view.shape();
            Format format = StorageLayout.accepts(view.format(), shape.length) ? view.format() : Format.ND;
            boolean raw = view.isWhole()
                    && Arrays.equals(shape, view.storage().whole().shape())
                    && !view.storage().stored().isPadded();
            return new Item(new TensorMeta(view.dtype(), format, Layout.dense(shape, 1)), raw);
        }

        /** The elements that travel, in their order. */
        View payload(View view) {
            if (raw) return view.storage().raw();
            return view.internal() ? view : view.with(view.layout().inStorageOrder());
        }

        /** Whether there are elements between the tensor's own, which must be zeroed. */
        boolean hasGaps() {
            return meta.layout().span() > meta.layout().numel();
        }

        View allocate(Memory memory) {
            Storage storage = Storage.allocate(memory, meta.type(), storageShape(), meta.format());
            storage.closeWhenUnreachable();

            return new View(storage, meta.layout());
        }

        private long[] storageShape() {
            Layout layout = meta.layout();
            if (layout.isContiguous()) return layout.shape();
            if (meta.format().isInternal()) throw new IllegalArgumentException("an internal format has strides");
            return hasGaps()
                    ? new long[] {layout.span()}
                    : layout.inStorageOrder().shape();
        }

        private long storageBytes() {
            int size = meta.type().byteSize();
            StorageLayout stored = StorageLayout.of(meta.format(), storageShape(), size);
            if (raw && stored.isPadded()) throw new IllegalArgumentException("padding would travel");
            return stored.storageElements() * size;
        }
    }

    static TensorListHeader of(List<View> tensors, long limit) {
        checkCount(tensors.size());
        return new TensorListHeader(tensors.stream().map(Item::of).toList()).within(limit);
    }

    /** Checks every field, and that the tensors would take at most {@code limit} bytes. */
    static TensorListHeader read(ByteBuffer bytes, int peer, long limit) {
        try {
            int count = bytes.getInt();
            checkCount(count);
            List<Item> items = new ArrayList<>();
            while (items.size() < count) items.add(new Item(TensorMeta.read(bytes), bytes.get() != 0));
            if (bytes.hasRemaining()) throw new IllegalArgumentException("the header is too long");
            return new TensorListHeader(items).within(limit);
        } catch (IllegalArgumentException | BufferUnderflowException | CclException e) {
            String reason = e instanceof BufferUnderflowException ? "the header is cut short" : e.getMessage();
            throw new CclException("the tensors of rank " + peer + " are refused: " + reason, List.of(peer), null);
        }
    }

    /** Encodes it behind the number {@code prefix}. */
    byte[] encode(int prefix) {
        int size = items.stream().mapToInt(item -> item.meta.byteSize() + 1).sum();
        ByteBuffer bytes =
                ByteBuffer.allocate(2 * Integer.BYTES + size).putInt(prefix).putInt(items.size());
        for (Item item : items) {
            item.meta.write(bytes);
            bytes.put((byte) (item.raw ? 1 : 0));
        }
        return bytes.array();
    }

    private TensorListHeader within(long limit) {
        long left = limit;
        for (Item item : items) {
            left -= item.storageBytes();
            if (left < 0) {
                throw new IllegalArgumentException("the receiver would need over " + (limit >> 20)
                        + " MiB for them, which is the limit that " + Options.MAX_MESSAGE
                        + " sets. The gaps in a view count, and those in its copy() do not");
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
