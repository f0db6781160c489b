package io.ccl4j.spi;

import java.util.Set;

/**
 * A way to move tensors, found by {@link java.util.ServiceLoader}. Declare it as a provider of this interface both in
 * {@code module-info.java} and under {@code META-INF/services}, and load no library in its constructor.
 */
public sealed interface Backend permits HostBackend, DeviceBackend {
    /** The lower-case name by which users ask for it. */
    String name();

    /** When none is asked for, the highest priority that has a device is taken. The cpu backend has 0. */
    int priority();

    /** Looks for libraries and devices. Finding none is a result, not an exception. */
    Probe probe();

    /** The upper-case names of the settings that it reads, which users may then give as options. */
    default Set<String> options() {
        return Set.of();
    }

    /** Those of its {@link #options()} that belong to one group alone, so that a subgroup does not inherit them. */
    default Set<String> uninheritedOptions() {
        return Set.of();
    }

    /**
     * Checks the values that a program gives for its {@link #options()}. This is called whichever backend the program
     * runs on, so it loads no library.
     *
     * @throws IllegalArgumentException if a value would be wrong on any device
     */
    default void checkOptions(Settings options) {}
}
