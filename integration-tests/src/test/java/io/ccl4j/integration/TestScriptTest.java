package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.CHECKOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.integration.Ccl4j.Ended;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The scripts that the README names, on a machine that has only what the README lists. Maven, make and the compiler are
 * stand-ins that print how they were called.
 */
@Execution(CONCURRENT)
class TestScriptTest {
    private static final String LEFT_OUT = "ccl4j: these checks were left out, because a tool is missing:";

    /** Every Linux system has these. */
    private static final List<String> BASE_SYSTEM =
            List.of("bash dirname find grep mkdir mktemp mv nproc readlink rm sh sort touch uname".split(" ", -1));

    @TempDir
    Path folder;

    private Path bin;
    private Terminal terminal;

    @BeforeEach
    void makeMachine() throws IOException {
        bin = Files.createDirectory(folder.resolve("bin"));
        for (String tool : BASE_SYSTEM) install(bin.resolve(tool), "exec '" + onPath(tool) + "' \"$@\"");
        for (String tool : List.of("mvn", "make", "cc")) install(bin.resolve(tool), "echo " + tool + " \"$@\"");
        for (String script : List.of(
                "scripts/test",
                "scripts/ccl4j",
                "scripts/tools.sh",
                "cli/src/main/bin/launch.sh",
                "emulator/build.sh",
                "kernels/build.sh")) {
            Files.createDirectories(folder.resolve(script).getParent());
            Files.copy(CHECKOUT.resolve(script), folder.resolve(script));
        }
        terminal = new Terminal(folder).set("PATH", bin).set("CC", "cc");
    }

    private static Path onPath(String tool) {
        return Stream.of(System.getenv("PATH").split(":"))
                .map(entry -> Path.of(entry, tool))
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow();
    }

    /** A shell writes the file. If this JVM did, a process that another test starts could keep it open for writing. */
    private void install(Path program, String script) throws IOException {
        String write = "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\" && chmod +x \"$0\"";
        new Terminal(folder).run("sh", "-c", write, program, script).succeeded();
    }

    private Ended test(String... arguments) throws IOException {
        return terminal.run(Stream.concat(Stream.of(onPath("bash"), "scripts/test"), Stream.of(arguments))
                .toArray());
    }

    @Test
    void withoutShellcheckTheTestsRunAndTheLastLinesSayWhatWasLeftOut() throws IOException {
        List<String> lines = test().succeeded().output().lines().toList();

        assertThat(lines).hasSize(3).element(1).isEqualTo(LEFT_OUT);
        assertThat(lines.getFirst()).startsWith("mvn ").endsWith(" clean verify");
        assertThat(lines.getLast()).contains("apt-get install shellcheck");
    }

    @Test
    void aFailedBuildKeepsItsStatusAndTheReport() throws IOException {
        install(bin.resolve("mvn"), "exit 7");
        Ended ended = test();

        assertThat(ended.status()).isEqualTo(7);
        assertThat(ended.output()).startsWith(LEFT_OUT);
    }

    @Test
    void whereToolsAreRequiredAMissingShellcheckStopsTheRun() throws IOException {
        terminal.set("CCL4J_TEST_REQUIRE_TOOLS", 1);
        Ended ended = test();

        assertThat(ended.status()).isOne();
        assertThat(ended.output()).contains("not installed: shellcheck").doesNotContain("verify");
    }

    @Test
    void anInstalledShellcheckReadsTheScriptsAndItsFindingsStopTheRun() throws IOException {
        install(bin.resolve("shellcheck"), "echo shellcheck \"$@\"");
        assertThat(test().succeeded().output())
                .contains("./scripts/ccl4j", "./emulator/build.sh", "clean verify")
                .doesNotContain(LEFT_OUT);

        install(bin.resolve("shellcheck"), "exit 1");
        Ended ended = test();
        assertThat(ended.status()).isNotZero();
        assertThat(ended.output()).doesNotContain("verify");
    }

    @Test
    void withoutACrossCompilerTheKernelsAreBuiltForThisMachineAndTheOthersAreNamed() throws IOException {
        install(bin.resolve("shellcheck"), "exit 0");
        install(bin.resolve("tr"), "exec '" + onPath("tr") + "' \"$@\"");
        install(bin.resolve("mvn"), "sh kernels/build.sh library");

        assertThat(test().succeeded().output())
                .containsOnlyOnce("CC=cc library")
                .containsSubsequence(LEFT_OUT, "the C kernels for", "apt-get install gcc-");
    }

    @Test
    void withoutSanitizersTheEmulatorIsTestedUnlessToolsAreRequired() throws IOException {
        install(bin.resolve("shellcheck"), "exit 0");
        install(bin.resolve("cc"), "exit 1");
        install(bin.resolve("mvn"), "sh emulator/build.sh test");
        assertThat(test().succeeded().output()).containsSubsequence("make ", " test SANITIZE=\n", LEFT_OUT, "ASan");

        terminal.set("CCL4J_TEST_REQUIRE_TOOLS", 1);
        Ended ended = test();
        assertThat(ended.status()).isOne();
        assertThat(ended.output()).contains("need ASan and UBSan").doesNotContain("make ");
    }

    @ParameterizedTest
    @CsvSource({
        "--all, -Dall",
        "--exhaustive, -Dall -Dexhaustive",
        "--exhaustive-only, -Dquick -Dexhaustive -Dgroups=exhaustive -Dnative.tests.skip"
    })
    void aFlagChoosesItsTierAndOtherArgumentsGoToMaven(String flag, String properties) throws IOException {
        assertThat(test(flag, "-o").succeeded().output()).contains(" clean verify " + properties + " -o\n");
    }

    @Test
    void theCommandBuildsAndRunsWithoutFlock() throws IOException {
        install(bin.resolve("mvn"), "mkdir -p cli/target && touch cli/target/ccl4j-all.jar.part");
        Path jdk = Files.createDirectories(folder.resolve("jdk/bin")).getParent();
        for (String tool : List.of("java", "javac")) install(jdk.resolve("bin/" + tool), "echo " + tool + " \"$@\"");
        Files.writeString(jdk.resolve("release"), "JAVA_VERSION=\"25\"");

        Ended ended = terminal.set("JAVA_HOME", jdk).run(onPath("bash"), "scripts/ccl4j", "doctor");
        assertThat(ended.succeeded().output()).endsWith("/cli/target/ccl4j-all.jar doctor\n");
        assertThat(folder.resolve("cli/target/ccl4j-all.jar")).exists();
    }
}
