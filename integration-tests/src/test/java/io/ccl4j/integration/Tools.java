package io.ccl4j.integration;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Assumptions;

/** What becomes of a test whose outside program is missing. */
final class Tools {
    private Tools() {}

    /** A program of PyTorch or Open MPI. */
    static Path program(String name) {
        Path path = Path.of(System.getenv().getOrDefault("CCL4J_TEST_PEERS", "/nonexistent"), "bin", name);
        require(
                Files.isExecutable(path),
                "conda-forge's pytorch-cpu and openmpi, with their prefix in CCL4J_TEST_PEERS");
        return path;
    }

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
