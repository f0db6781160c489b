package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.CHECKOUT;
import static io.ccl4j.integration.Terminal.JAR;
import static io.ccl4j.integration.Terminal.JAVA;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.integration.Ccl4j.Ended;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A newcomer's afternoon, outside the checkout: clone, run the README's first command, install, and start a project.
 */
@Tag("slow")
class AdoptionTest {
    private static final String VERSION = System.getProperty("ccl4j.version");

    @TempDir
    static Path folder;

    private static FreshClone clone;
    private static Ended firstCommand;

    @BeforeAll
    static void cloneRunAndInstall() throws IOException {
        Tools.require(new Terminal(folder).run("sh", "-c", "command -v git").status() == 0, "git: apt-get install git");
        clone = new FreshClone(folder);
        firstCommand = clone.run(clone.path(), commandIn("README.md", "scripts/"));
        clone.run(clone.path(), commandIn("docs/install.md", "mvn install") + " -B");
    }

    private static String commandIn(String page, String start) throws IOException {
        return Files.readAllLines(clone.path().resolve(page)).stream()
                .filter(line -> line.strip().startsWith(start))
                .findFirst()
                .orElseThrow();
    }

    @AfterAll
    static void unlink() throws IOException {
        if (clone != null) clone.close();
    }

    @Test
    void theReadmesFirstCommandBuildsAndRuns() throws IOException {
        assertThat(firstCommand.output())
                .containsPattern("\\[0] received .*3\\.0, 1\\.0")
                .doesNotContain("WARNING");
        assertThat(clone.run(clone.path(), "git status --porcelain").output()).isEmpty();
    }

    @Test
    void anotherFolderTimeAndUmaskGiveTheSameBytes() throws IOException {
        for (String module : modules()) {
            // The tests do not depend on it, so this build may not have made it.
            if (module.equals("native-headers")) continue;
            Path built = CHECKOUT.resolve(module + "/target")
                    .resolve(artifact(module, ".jar").getFileName());
            assertThat(Files.mismatch(artifact(module, ".jar"), built))
                    .as("the first difference from %s, which must come from a clean build", built)
                    .isEqualTo(-1);
        }
        assertThat(Files.mismatch(clone.path().resolve("cli/target/ccl4j-all.jar"), JAR))
                .isEqualTo(-1);
    }

    @Test
    void theBomListsEveryArtifactAndImposesNothingElse() throws IOException {
        String bom = Files.readString(artifact("bom", ".pom"));
        assertThat(bom).doesNotContain("<parent>");
        assertThat(Pattern.compile("<artifactId>(.*)</artifactId>")
                        .matcher(bom)
                        .results()
                        .map(match -> match.group(1).replace("ccl4j-", ""))
                        .filter(name -> !name.equals("bom")))
                .containsExactlyInAnyOrderElementsOf(modules());
    }

    @Test
    void artifactsComeWithSourcesAndJavadoc() throws IOException {
        for (String module : modules()) {
            assertHolds(artifact(module, "-sources.jar"), "module-info.java");
            // The headers are C.
            if (!module.equals("native-headers")) assertHolds(artifact(module, "-javadoc.jar"), "index.html");
        }
        assertHolds(artifact("core", "-javadoc.jar"), "io.ccl4j/io/ccl4j/ProcessGroup.html");
    }

    @ParameterizedTest
    @ValueSource(strings = {"cpu", "hccl", "nccl"})
    void oneDependencyIsAllThatANewProjectNeeds(String backend) throws IOException {
        Path project = folder.resolve(backend + "-project");
        Terminal terminal = new Terminal(folder);
        terminal.run("cp", "-R", Path.of("src/test/resources/new-project").toAbsolutePath(), project)
                .succeeded();
        assertThat(clone.run(project, "mvn -B package -Dbackend=" + backend + " -Dccl4j.version=" + VERSION)
                        .output())
                .contains("Tests run: 1, Failures: 0, Errors: 0, Skipped: 0")
                .doesNotContain("VIOLATION");

        String path = project.resolve("target/classes") + ":" + jarsIn(project.resolve("target/dependency"));
        assertThat(path).doesNotContain("emulator");
        if (backend.equals("cpu")) runsWithNoFlag(terminal, path);
        else runsWithTheFlagsThatItNames(terminal, path + ":" + artifact("emulator", ".jar"), backend);
    }

    private static void runsWithNoFlag(Terminal terminal, String path) throws IOException {
        assertThat(terminal.run(JAVA, "-cp", path, "app.Sum").output()).isEqualTo("cpu 3.0\n");
        assertThat(terminal.run(JAVA, "-p", path, "-m", "app/app.Sum").output()).isEqualTo("cpu 3.0\n");
        String nativeAccess = "--enable-native-access=io.ccl4j,io.ccl4j.kernels";
        assertThat(terminal.run(JAVA, nativeAccess, "-p", path, "-m", "app/app.Sum")
                        .output())
                .isEqualTo("cpu 3.0\n");
    }

    private static void runsWithTheFlagsThatItNames(Terminal terminal, String path, String backend) throws IOException {
        terminal.set("CCL4J_EMULATE", 1);
        List<List<String>> launches = List.of(
                List.of("--enable-native-access=ALL-UNNAMED"),
                List.of("--enable-native-access=io.ccl4j.bindings", "--add-modules=io.ccl4j.emulator"));
        for (List<String> flags : launches) {
            List<String> program =
                    flags.size() == 1 ? List.of("-cp", path, "app.Sum") : List.of("-p", path, "-m", "app/app.Sum");
            assertThat(strictly(terminal, flags.stream(), program).succeeded().output())
                    .endsWith(backend + " 3.0\n")
                    .doesNotContain("WARNING");
            for (String missing : flags) {
                Ended refused = strictly(terminal, flags.stream().filter(flag -> !flag.equals(missing)), program);
                assertThat(refused.status()).isOne();
                assertThat(refused.output()).contains("CclException", missing);
            }
        }
    }

    /** As a later JDK will, which refuses native access where this one only warns. */
    private static Ended strictly(Terminal terminal, Stream<String> flags, List<String> program) throws IOException {
        return terminal.run(Stream.of(Stream.of(JAVA, "--illegal-native-access=deny"), flags, program.stream())
                .flatMap(words -> words)
                .toArray());
    }

    private static String jarsIn(Path lib) throws IOException {
        try (Stream<Path> jars = Files.list(lib)) {
            return String.join(":", jars.map(Path::toString).toList());
        }
    }

    /** The folders of the modules that were installed as JARs. */
    private static List<String> modules() throws IOException {
        try (Stream<Path> artifacts = Files.list(clone.installed())) {
            List<String> modules = artifacts
                    .map(artifact -> artifact.getFileName().toString().replace("ccl4j-", ""))
                    .filter(module -> Files.exists(artifact(module, ".jar")))
                    .toList();
            assertThat(modules).contains("core", "cpu-backend", "hccl-backend", "nccl-backend", "emulator", "mesh");
            return modules;
        }
    }

    private static Path artifact(String module, String suffix) {
        return clone.installed().resolve("ccl4j-" + module, VERSION, "ccl4j-" + module + "-" + VERSION + suffix);
    }

    private static void assertHolds(Path jar, String entry) throws IOException {
        try (var zip = new ZipFile(jar.toFile())) {
            assertThat(zip.getEntry(entry)).as("%s in %s", entry, jar).isNotNull();
        }
    }
}
