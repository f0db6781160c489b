package io.ccl4j.spi;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.OnOrOff;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Gives a backend the same way to wait, to read switches, to start threads and to log that the rest of ccl4j has. */
public final class BackendSupport {
    private BackendSupport() {}

    /**
     * Polls until the condition is true, and gives the core away meanwhile. An interrupt does not end the wait, and is
     * kept.
     *
     * @return false if the limit came first
     */
    public static boolean await(BooleanSupplier condition, Duration limit) {
        return Wait.uninterruptibly(Wait.isTrue(condition), Clock.SYSTEM, TimeUnit.NANOSECONDS.convert(limit));
    }

    /** Reads the words that turn a setting on or off, such as {@code true} and {@code 0}. Empty if the text means neither. */
    public static Optional<Boolean> onOrOff(String text) {
        return OnOrOff.parse(text);
    }

    /**
     * Reads a setting that is a switch.
     *
     * @throws IllegalArgumentException if it is neither {@linkplain #onOrOff on nor off}
     */
    public static boolean isOn(Settings settings, String name, boolean byDefault) {
        String value = settings.get(name).orElse(String.valueOf(byDefault));
        return onOrOff(value)
                .orElseThrow(() -> new IllegalArgumentException(name + " must be on or off, but is \"" + value + "\""));
    }

    /** Makes daemon platform threads with as much stack as vendors' code expects. */
    public static ThreadFactory threads(String name) {
        return PlatformThreads.named(name);
    }

    /** Writes to the {@code io.ccl4j} logger, and ignores whatever that logger throws. */
    public static void log(Level level, String message, Throwable cause) {
        Log.log(level, message, cause);
    }
}
