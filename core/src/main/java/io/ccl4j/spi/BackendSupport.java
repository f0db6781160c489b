package io.ccl4j.spi;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Gives a backend the same way to wait, to start threads and to log that the rest of ccl4j has. */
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

    /** Makes daemon platform threads with as much stack as vendors' code expects. */
    public static ThreadFactory threads(String name) {
        return PlatformThreads.named(name);
    }

    /** Writes to the {@code io.ccl4j} logger, and ignores whatever that logger throws. */
    public static void log(Level level, String message, Throwable cause) {
        Log.log(level, message, cause);
    }
}
