package io.ccl4j.internal.util;

/** The time against which every deadline is measured. Tests supply one that they advance themselves. */
@FunctionalInterface
public interface Clock {
    Clock SYSTEM = System::nanoTime;

    /** Like {@link System#nanoTime()}: only differences between readings mean anything. */
    long nanoTime();
}
