package io.ccl4j.internal.tensor;

import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Memory that some piece of work uses, let go all at once when that work is over. */
public final class Scratch implements AutoCloseable {
    // Most work holds one storage, and gets by without a list.
    private @Nullable Storage first;
    private @Nullable List<Storage> others;
    private @Nullable Runnable last;

    /** Takes over a new storage. */
    public Storage own(Storage storage) {
        storage.hold();
        add(storage);
        storage.close();
        return storage;
    }

    /** Keeps a storage that the caller holds. */
    public void keep(Storage storage) {
        storage.holdAgain();
        add(storage);
    }

    /** Keeps a user's storage, unless it is closed. */
    public void hold(Storage storage) {
        storage.hold();
        add(storage);
    }

    /** An uninitialised dense tensor with the type and shape of {@code model}. */
    public View dense(Memory memory, View model) {
        return own(Storage.allocate(memory, model.dtype(), model.shape(), Format.ND))
                .whole();
    }

    /** A dense copy. */
    public View copyOf(Memory memory, View view) {
        View copy = dense(memory, view);
        Copies.copy(copy, view);
        return copy;
    }

    /** Runs an action once the memory has been let go. */
    public void onClose(Runnable action) {
        Runnable earlier = last;
        last = earlier == null
                ? action
                : () -> {
                    earlier.run();
                    action.run();
                };
    }

    @Override
    public void close() {
        if (first != null) first.release();
        first = null;
        if (others != null) others.forEach(Storage::release);
        others = null;
        Runnable action = last;
        last = null;
        if (action != null) action.run();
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
