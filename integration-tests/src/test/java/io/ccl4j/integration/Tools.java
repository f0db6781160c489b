package io.ccl4j.integration;

import org.junit.jupiter.api.Assumptions;

/** What becomes of a test whose outside program is missing. */
final class Tools {
    private Tools() {}

    /** Skips the test, or fails it where every tool is meant to be there. */
    static void require(boolean present, String whatToInstall) {
        if (present) return;
        String message = "This test needs " + whatToInstall;
        if ("1".equals(System.getenv("CCL4J_TEST_REQUIRE_TOOLS"))) throw new AssertionError(message);
        // Surefire counts a skipped test, but does not print the reason.
        System.err.println("Skipped. " + message);
        Assumptions.abort(message);
    }
}
