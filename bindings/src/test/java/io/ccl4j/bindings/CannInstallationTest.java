package io.ccl4j.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CannInstallationTest {
    @TempDir
    Path machine;

    private final Map<String, String> environment = new HashMap<>();
    private final Host host = new Host(environment, new Properties());

    private CannInstallation find() {
        return CannInstallation.find(host, machine.resolve("Ascend"));
    }

    private Path touch(String file) throws IOException {
        Files.createDirectories(machine.resolve(file).getParent());
        return Files.createFile(machine.resolve(file));
    }

    private void set(String variable, String folder) {
        environment.put(variable, machine.resolve(folder).toString());
    }

    @Test
    void theEnvironmentComesFirstThenTheSystemsRootsThenTheUsers() throws IOException {
        set("ASCEND_HOME_PATH", "a");
        set("ASCEND_TOOLKIT_HOME", "b");
        set("HOME", "home");
        environment.put("LD_LIBRARY_PATH", machine.resolve("other") + "::" + machine.resolve("c"));
        List<Path> bestFirst = List.of(
                touch("a/lib64/libascendcl.so"),
                touch("b/lib64/libacl_rt.so"),
                touch("c/libascendcl.so"),
                touch("Ascend/cann/lib64/libacl_rt.so"),
                touch("Ascend/ascend-toolkit/latest/lib64/libascendcl.so"),
                touch("Ascend/cann-10.0.0/lib64/libacl_rt.so"),
                touch("Ascend/cann-9.1.0/lib64/libacl_rt.so"),
                touch("Ascend/cann-8.5.0/lib64/libacl_rt.so"),
                touch("home/Ascend/cann/lib64/libacl_rt.so"),
                touch("home/Ascend/ascend-toolkit/latest/lib64/libascendcl.so"));

        for (Path library : bestFirst) {
            assertThat(find().place().folder()).isEqualTo(library.getParent());
            Files.delete(library);
        }
    }

    @Test
    void withoutCannTheErrorSaysWhereItLookedAndWhatToSet() {
        set("ASCEND_HOME_PATH", "typo");
        environment.put("ASCEND_TOOLKIT_HOME", " ");

        assertThatExceptionOfType(LibraryException.class)
                .isThrownBy(this::find)
                .matches(LibraryException::isAbsent)
                .withMessageContainingAll(
                        machine + "/typo/lib64 (ASCEND_HOME_PATH)",
                        machine + "/Ascend/cann/lib64",
                        machine + "/Ascend/ascend-toolkit/latest/lib64",
                        "set_env.sh",
                        "CCL4J_EMULATE=1")
                .withMessageNotContaining("ASCEND_TOOLKIT_HOME");
    }

    @Test
    void aVariableThatWasPassedOverAndAnUnsetLibraryPathAreReported() throws IOException {
        touch("Ascend/ascend-toolkit/latest/lib64/libascendcl.so");
        Path script = touch("Ascend/ascend-toolkit/set_env.sh");
        set("ASCEND_HOME_PATH", "typo");

        assertThat(find().warnings(host))
                .satisfiesExactly(
                        line -> assertThat(line).contains("ASCEND_HOME_PATH", "typo"),
                        line -> assertThat(line).contains("LD_LIBRARY_PATH", "source " + script));

        set("ASCEND_HOME_PATH", "Ascend/ascend-toolkit/latest");
        set("LD_LIBRARY_PATH", "Ascend/ascend-toolkit/latest/lib64");
        assertThat(find().warnings(host)).isEmpty();
    }

    @Test
    void aMissingDriverIsToldFromOneThatIsNotOnTheLibraryPath() throws IOException {
        touch("Ascend/cann/lib64/libacl_rt.so");
        assertThat(find().adviceForMissing("libascend_hal.so")).contains("NPU driver", "Install it");

        Path driver = touch("Ascend/driver/lib64/driver/libascend_hal.so");
        assertThat(find().adviceForMissing("libascend_hal.so"))
                .contains(driver.getParent().toString(), "LD_LIBRARY_PATH")
                .doesNotContain("Install");
    }

    @Test
    void onAnotherPlatformCannIsAbsent() {
        host.properties().putAll(Map.of("os.name", "Mac OS X", "os.arch", "aarch64"));
        assertThatExceptionOfType(LibraryException.class)
                .isThrownBy(() -> host.requireSupportedPlatform("CANN"))
                .matches(LibraryException::isAbsent)
                .withMessageContaining("Mac OS X");
    }
}
