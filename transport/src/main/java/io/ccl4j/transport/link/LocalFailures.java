package io.ccl4j.transport.link;

import io.ccl4j.transport.Log;
import io.ccl4j.transport.Shortages;
import java.lang.System.Logger.Level;

/** Turns what was thrown in this process into a {@link Failure.Local}, even when the heap is full. */
final class LocalFailures {
    private static final Failure.Local HEAP = new Failure.Local(Shortages.HEAP, null);

    private LocalFailures() {}

    /** Loads this class and makes its constant while there are still descriptors and heap to do so. */
    static void prepare() {
        var _ = of(new OutOfMemoryError());
    }

    static boolean isShortage(Throwable thrown) {
        return thrown instanceof OutOfMemoryError || Shortages.reason(thrown) != null;
    }

    static Failure.Local of(Throwable thrown) {
        try {
            String reason = Shortages.reason(thrown);
            return new Failure.Local(
                    reason == null ? "this process has failed to run a link: " + thrown : reason, thrown);
        } catch (OutOfMemoryError e) {
            return HEAP;
        }
    }

    /** Logs what was thrown where there is no request to fail. */
    static void log(Throwable thrown) {
        try {
            Log.log(Level.WARNING, "The links have ignored a failure: {0}", thrown);
        } catch (OutOfMemoryError e) {
            // There is no room even for the arguments of the call.
        }
    }
}
