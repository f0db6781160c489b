package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.zip.ZipEntry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AotCompatibilityTest {
    private static final String OWN = "io/ccl4j/Tensor.class";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({
        "-Xmx4g, true",
        "-Da=b, true",
        "-ea, true",
        "-Xmx32g, false",
        "-XX:+UseZGC, false",
        "-Xshare:off, false",
        "-XX:SharedArchiveFile=a.jsa, false",
        "-javaagent:a.jar, false",
        "--add-opens=java.base/java.lang=ALL-UNNAMED, false",
        "-Djava.system.class.loader=A, false"
    })
    void onlyHarmlessOptionsGoWithTheCacheWhereverTheyAreGiven(String option, boolean allowed) {
        assertThat(AotCompatibility.allows(List.of("-Xss1m", option), Map.of())).isEqualTo(allowed);
        assertThat(AotCompatibility.allows(List.of(), Map.of("JAVA_TOOL_OPTIONS", " -Dc=d  " + option)))
                .isEqualTo(allowed);
    }

    @Test
    void aProgramsOwnVersionOfAClassIsFoundWhereTheJvmWouldFindIt() throws IOException {
        Path patch = jar("patch.jar", OWN, "");
        new Shell(folder).write("classes/" + OWN, "");

        assertThat(replaces(patch)).isTrue();
        assertThat(replaces(folder.resolve("classes"))).isTrue();
        assertThat(replaces(jar("app.jar", "App.class", "app.jar patch.jar"))).isTrue();
        assertThat(replaces(Files.writeString(folder.resolve("broken.jar"), "text")))
                .isTrue();
        assertThat(replaces(Shell.JAR, patch)).isFalse();
        assertThat(replaces(jar("other.jar", "io/ccl4j/Mine.class", ""), folder.resolve("missing")))
                .isFalse();
    }

    private static boolean replaces(Path... entries) {
        return AotCompatibility.replacesFiles(ClassPath.of(entries), Shell.JAR);
    }

    private Path jar(String name, String entry, String classPath) throws IOException {
        var manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, classPath);
        try (var out = new JarOutputStream(Files.newOutputStream(folder.resolve(name)), manifest)) {
            out.putNextEntry(new ZipEntry(entry));
        }
        return folder.resolve(name);
    }
}
