package io.ccl4j.integration;

import java.util.Map;

/** A backend and what it runs on, as the variables that choose them. */
enum Setup {
    SHARED_MEMORY,
    TCP,
    CANN_8_2,
    CANN_9,
    CUDA;

    Map<String, String> environment() {
        return switch (this) {
            case SHARED_MEMORY -> Map.of("CCL4J_BACKEND", "cpu");
            case TCP -> Map.of("CCL4J_BACKEND", "cpu", "CCL4J_TRANSPORT", "tcp");
            case CANN_8_2 -> cann("cann-8.2");
            case CANN_9 -> cann("cann-9");
            case CUDA -> Map.of("CCL4J_BACKEND", "nccl", "CCL4J_EMULATE", "1");
        };
    }

    boolean isEmulated() {
        return this != SHARED_MEMORY && this != TCP;
    }

    private static Map<String, String> cann(String profile) {
        return Map.of("CCL4J_BACKEND", "hccl", "CCL4J_EMULATE", "1", "CCL4J_EMULATOR_PROFILE", profile);
    }
}
