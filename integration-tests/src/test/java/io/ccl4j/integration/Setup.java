package io.ccl4j.integration;

import java.util.Map;

/** A backend and what it runs on, as the variables that choose them. */
enum Setup {
    SHARED_MEMORY,
    TCP,
    CANN_8_2,
    CANN_9;

    Map<String, String> environment() {
        return switch (this) {
            case SHARED_MEMORY -> Map.of("CCL4J_BACKEND", "cpu");
            case TCP -> Map.of("CCL4J_BACKEND", "cpu", "CCL4J_TRANSPORT", "tcp");
            case CANN_8_2 -> emulated("cann-8.2");
            case CANN_9 -> emulated("cann-9");
        };
    }

    private static Map<String, String> emulated(String profile) {
        return Map.of("CCL4J_BACKEND", "hccl", "CCL4J_EMULATE", "1", "CCL4J_EMULATOR_PROFILE", profile);
    }
}
