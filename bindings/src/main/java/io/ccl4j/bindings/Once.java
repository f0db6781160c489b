package io.ccl4j.bindings;

import io.ccl4j.bindings.internal.EmulatorControl;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Loads a vendor's libraries at the first request, and gives the same outcome at every later one. Tests that turn the
 * emulator on are the exception: they get it although the vendor's libraries were found absent, and others do not.
 */
final class Once<T> {
    private final Supplier<T> load;
    private @Nullable T loaded;
    private boolean onlyForTests;
    private @Nullable LibraryException failure;

    Once(Supplier<T> load) {
        this.load = load;
    }

    synchronized T get() {
        boolean inTest = EmulatorControl.isOn();
        if (onlyForTests && !inTest) {
            throw LibraryException.absent(
                    "This JVM has loaded the emulator for a test with @EmulatedDevices, and cannot"
                            + " load the vendor's libraries too. Annotate this test as well, or run it in another JVM.");
        }
        if (loaded != null) return loaded;
        if (failure != null && !(inTest && failure.isAbsent())) throw failure.again();
        try {
            T fresh = load.get();
            onlyForTests = inTest && !Emulator.isSet(Host.current());
            loaded = fresh;
            return fresh;
        } catch (LibraryException e) {
            failure = e;
            throw e;
        }
    }
}
