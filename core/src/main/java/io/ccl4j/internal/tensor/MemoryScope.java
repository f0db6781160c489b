package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The memory that one piece of work uses: the tensors that it has pinned, and its scratch. Reusable once closed. */
public final class MemoryScope implements AutoCloseable {
    // Most work pins one storage, and needs no list.
    private @Nullable Storage first;
    private @Nullable List<Storage> others;

    /** Keeps a user's storage alive until the scope is closed. Throws if the storage is closed. */
    public void pin(Storage storage) {
        storage.pin();
        add(storage);
    }

    /** Like {@link #pin}, for a storage that the caller has pinned already, and that may therefore be closed. */
    public void pinAgain(Storage storage) {
        storage.pinAgain();
        add(storage);
    }

    /** Uninitialised scratch, which is freed when the scope is closed. */
    public Storage allocate(Memory memory, DType type, long[] shape, Format format) {
        try (Storage storage = Storage.allocate(memory, type, shape, format)) {
            pin(storage);
            return storage;
        }
    }

    /** Uninitialised dense scratch with the type and shape of {@code model}. */
    public View allocateLike(Memory memory, View model) {
        return allocate(memory, model.dtype(), model.shape(), Format.ND).whole();
    }

    /** A dense copy, in scratch. */
    public View copyOf(Memory memory, View view) {
        View copy = allocateLike(memory, view);
        Copies.copy(copy, view);
        return copy;
    }

    /**
     * Unpins everything, but leaves it to the caller to {@linkplain Block#freeAll free} the blocks that must now go
     * back to the system. A vendor's free may block or fail, and nothing here does.
     */
    public List<Block> unpinAll() {
        Storage only = first;
        List<Storage> rest = others;
        first = null;
        others = null;
        List<Block> unused = only == null ? List.of() : only.unpin();
        if (rest == null) return unused;
        List<Block> all = new ArrayList<>(unused);
        for (Storage storage : rest) all.addAll(storage.unpin());
        return all;
    }

    @Override
    public void close() {
        Block.freeAll(unpinAll());
    }

    private void add(Storage storage) {
        if (first == null) {
            first = storage;
            return;
        }
        if (others == null) others = new ArrayList<>();
        others.add(storage);
    }
}
