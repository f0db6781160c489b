package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** {@code scripts/ccl4j} in a small checkout, with stand-ins for Maven and the JDK that tell how they were called. */
@Tag("slow")
@Isolated("a script cannot be run while another thread's new process holds it open for writing")
class ScriptTest {
    @TempDir
    Path folder;

    private Shell shell;
    private Path checkout;

    @BeforeEach
    void makeCheckout() throws IOException {
        shell = new Shell(folder);
        shell.set("PATH", folder.resolve("bin")).set("JAVA_HOME", jdk("jdk25", "25.0.1"));
        checkout = folder.resolve("my checkout");
        shell.write("my checkout/pom.xml", "");
        shell.write("my checkout/core/src/main/java/A.java", "");
        shell.write("my checkout/core/src/test/java/ATest.java", "");
        for (String script : List.of("scripts/ccl4j", "scripts/tools.sh", "cli/src/main/bin/launch.sh")) {
            Files.createDirectories(checkout.resolve(script).getParent());
            Files.copy(Path.of("..", script), checkout.resolve(script), StandardCopyOption.COPY_ATTRIBUTES);
        }
        executable("bin/mvn", """
                echo build >>../builds
                echo "[INFO] chatter"
                if [[ -e broken ]]; then echo "[ERROR] it is broken"; exit 1; fi
                sleep 0.3
                mkdir -p cli/target
                for argument; do [[ $argument != -Dccl4j.all.jar=* ]] || touch "${argument#*=}"; done
                """);
        for (String tool :
                "bash dirname readlink find flock mktemp touch mv rm grep sleep mkdir cc make".split(" ", -1)) {
            Path real = Stream.of(System.getenv("PATH").split(":"))
                    .map(entry -> Path.of(entry, tool))
                    .filter(Files::isExecutable)
                    .findFirst()
                    .orElseThrow();
            executable("bin/" + tool, "exec '" + real + "' \"$@\"");
        }
        Files.createSymbolicLink(folder.resolve("link"), Path.of("my checkout/scripts/ccl4j"));
    }

    private void executable(String file, String script) throws IOException {
        assertThat(shell.write(file, "#!/bin/bash\n" + script).toFile().setExecutable(true))
                .isTrue();
    }

    private Path jdk(String name, String version) throws IOException {
        executable(name + "/bin/java", "printf '%s\\n' " + name + " \"$PWD\" \"$@\"");
        executable(name + "/bin/javac", "");
        return shell.write(name + "/release", "JAVA_VERSION=\"" + version + "\"\n")
                .getParent();
    }

    private Shell.Result run() throws Exception {
        return shell.start("./link").await();
    }

    private int buildsAfterRun() throws Exception {
        assertThat(run().lines()).isNotEmpty();
        return Files.readAllLines(folder.resolve("builds")).size();
    }

    private void touch(String file) throws Exception {
        Files.setLastModifiedTime(checkout.resolve(file), FileTime.from(Instant.now()));
        // File systems take their time from a coarser clock.
        Thread.sleep(50);
    }

    @Test
    void itRunsTheJarInTheCallersFolderThroughALink() throws Exception {
        Shell.Result result = shell.start("./link", "run", "", "two words", "*").await();

        assertThat(result.lines())
                .startsWith("jdk25", folder.toRealPath().toString())
                .endsWith("-jar", checkout.toRealPath() + "/cli/target/ccl4j-all.jar", "run", "", "two words", "*");
        assertThat(result.out() + result.err()).doesNotContain("chatter");
    }

    @Test
    void itBuildsOnlyWhenASourceHasChanged() throws Exception {
        assertThat(buildsAfterRun()).isEqualTo(1);
        touch("core/src/test/java/ATest.java");
        assertThat(buildsAfterRun()).isEqualTo(1);
        touch("core/src/main/java/A.java");
        assertThat(buildsAfterRun()).isEqualTo(2);
        touch("pom.xml");
        assertThat(buildsAfterRun()).isEqualTo(3);
        Files.delete(checkout.resolve("core/src/main/java/A.java"));
        assertThat(buildsAfterRun()).isEqualTo(4);
    }

    @Test
    void twoAtOnceBuildOnce() throws Exception {
        Shell.Running other = shell.start("./link");
        assertThat(run().lines()).isEqualTo(other.await().lines());
        assertThat(folder.resolve("builds")).hasContent("build");
    }

    @Test
    void aFailedBuildShowsItsErrorsAndDoesNotRunTheOldJar() throws Exception {
        assertThat(buildsAfterRun()).isEqualTo(1);
        shell.write("my checkout/broken", "");
        touch("pom.xml");
        Shell.Result result = run();

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.out()).isEmpty();
        assertThat(result.err()).contains("it is broken", "the build failed");
    }

    @Test
    void anOldJavaHomeGivesWayToARecentJdkOnThePath() throws Exception {
        Path old = jdk("jdk17", "17.0.15");
        shell.set("JAVA_HOME", old).set("PATH", "%s/bin:%s/bin:%s/bin".formatted(old, jdk("jdk26", "26"), folder));
        assertThat(run().lines()).startsWith("jdk26");
    }

    @Test
    void missingToolsAreNamedWithTheirPackages() throws Exception {
        Files.delete(folder.resolve("bin/mvn"));
        Files.delete(folder.resolve("bin/cc"));
        Shell.Result result = run();

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.err()).contains("not installed: mvn cc.", "apt-get install maven gcc libc6-dev");
    }
}
