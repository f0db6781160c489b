package io.ccl4j.transport;

import java.lang.System.Logger.Level;

/**
 * The module's logger, which never throws. An application's logger can throw anything, and the JDK's throws an
 * {@link Error} if it has to open its time zone data while the process has no file descriptors left.
 */
public final class Log {
    private Log() {}

    /** Logs a message in the format of {@link java.text.MessageFormat}. */
    public static void log(Level level, String format, Object... arguments) {
        try {
            System.getLogger("io.ccl4j.transport").log(level, format, arguments);
        } catch (Throwable ignored) {
            // There is nowhere else to report it.
        }
    }
}
