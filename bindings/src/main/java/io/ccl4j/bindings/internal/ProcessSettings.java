package io.ccl4j.bindings.internal;

import java.util.stream.Stream;

/** The settings that hold for all devices of the process, whatever their vendor. */
public final class ProcessSettings {
    private ProcessSettings() {}

    /** Whether casts and packing are to go through the host, even where the device could do them. */
    public static boolean castsOnHost() {
        String route = Stream.of(
                        System.getProperty("ccl4j.casts", ""), System.getenv().getOrDefault("CCL4J_CASTS", ""))
                .map(String::strip)
                .filter(value -> !value.isEmpty())
                .findFirst()
                .orElse("auto");
        if (route.equalsIgnoreCase("auto")) return false;
        if (route.equalsIgnoreCase("host")) return true;
        throw new IllegalArgumentException("CCL4J_CASTS must be auto or host, but is \"" + route + "\"");
    }
}
