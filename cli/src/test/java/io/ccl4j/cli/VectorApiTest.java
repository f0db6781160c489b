package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VectorApiTest {
    private static final List<String> MODULE = List.of("--add-modules=jdk.incubator.vector");

    @TempDir
    Path folder;

    @TempDir
    Path jars;

    @Test
    void aProgramThatDoesNotNameItGoesWithout() throws IOException {
        Files.writeString(folder.resolve("Plain.class"), "java/lang/Object");
        Files.writeString(folder.resolve("notes.txt"), "jdk.incubator.vector");
        assertOptions(List.of());
    }

    @Test
    void aClassThatUsesItGetsIt() throws IOException {
        Files.writeString(
                Files.createDirectory(folder.resolve("p")).resolve("Fast.class"), "jdk/incubator/vector/IntVector");
        assertOptions(MODULE);
    }

    @Test
    void aProgramThatIsTooLargeToSearchGetsIt() throws IOException {
        Files.write(folder.resolve("Large.class"), new byte[VectorApi.MOST_BYTES + 1]);
        assertOptions(MODULE);
    }

    private void assertOptions(List<String> expected) throws IOException {
        Path jar = jars.resolve("app.jar");
        ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
        assertThat(tool.run(System.out, System.err, "-cf", jar.toString(), "-C", folder.toString(), "."))
                .isZero();
        assertThat(VectorApi.optionsFor(ClassPath.of(jars.resolve("missing"), folder)))
                .isEqualTo(expected);
        assertThat(VectorApi.optionsFor(ClassPath.of(jar))).isEqualTo(expected);
    }
}
