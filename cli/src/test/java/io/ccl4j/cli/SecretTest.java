package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

@Tag("slow")
@Execution(CONCURRENT)
class SecretTest {
    @TempDir
    Path folder;

    @Test
    void eachRunSharesAFreshSecretUnlessOneIsSet() throws Exception {
        var shell = new Shell(folder);
        shell.write("Show.java", """
                void main() throws IOException {
                    String secret = System.getenv("CCL4J_SECRET");
                    IO.println(Files.readString(Path.of("/proc/self/cmdline")).contains(secret) ? "shown" : secret);
                }
                """);
        List<String> first = secrets(shell);
        assertThat(first).singleElement().asString().matches("[0-9a-f]{64}");
        assertThat(secrets(shell)).doesNotContainAnyElementsOf(first);
        assertThat(secrets(shell.set("CCL4J_SECRET", "my own"))).containsExactly("my own");
    }

    private static List<String> secrets(Shell shell) throws Exception {
        return shell.ccl4j("run", "-n", "2", "Show.java").lines().stream()
                .map(line -> line.substring("[0] ".length()))
                .distinct()
                .toList();
    }
}
