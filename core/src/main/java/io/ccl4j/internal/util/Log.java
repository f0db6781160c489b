package io.ccl4j.internal.util;

import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** Writes to the {@code io.ccl4j} logger. The logger is the user's code, so nothing that it throws gets out of here. */
public final class Log {
    private Log() {}

    public static void log(Level level, String message, @Nullable Throwable cause) {
        try {
            System.getLogger("io.ccl4j").log(level, message, cause);
        } catch (Throwable _) {
            // There is nowhere left to report a broken logger, and the caller has work to finish.
        }
    }

    /** Runs an action whose failure has no caller to go to, and logs a warning with this message if it fails. */
    public static void ifFails(String message, Runnable action) {
        try {
            action.run();
        } catch (Throwable e) {
            log(Level.WARNING, message, e);
        }
    }
}
