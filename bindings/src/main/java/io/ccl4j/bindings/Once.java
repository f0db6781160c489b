package io.ccl4j.bindings;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Loads a vendor's libraries at the first request, and gives the same outcome at every later one. */
final class Once<T> {
    private final Supplier<T> load;
    private @Nullable T loaded;
    private @Nullable LibraryException failure;

    Once(Supplier<T> load) {
        this.load = load;
    }

    synchronized T get() {
        if (loaded != null) return loaded;
        if (failure != null) throw failure.again();
        try {
            loaded = load.get();
            return loaded;
        } catch (LibraryException e) {
            failure = e;
            throw e;
        }
    }
}
