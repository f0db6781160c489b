package io.ccl4j.integration;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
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
        reportLeftOut("the tests that need " + whatToInstall.lines().findFirst().orElseThrow());
        Assumptions.abort(message);
    }

    /** {@code scripts/test} prints the lines of this file when it ends. */
    private static void reportLeftOut(String what) {
        String file = System.getenv("CCL4J_TEST_LEFT_OUT");
        if (file == null) return;
        try {
            Files.writeString(Path.of(file), what + "\n", StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
