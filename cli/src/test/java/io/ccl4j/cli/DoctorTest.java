package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DoctorTest {
    @TempDir
    Path folder;

    /** A CANN that cannot load, which also hides any real one on this machine. */
    private Shell withBrokenCann() throws Exception {
        Shell shell = new Shell(folder).set("ASCEND_HOME_PATH", folder.resolve("cann"));
        shell.write("cann/lib64/libascendcl.so", "");
        return shell;
    }

    @Test
    void itSaysWhatIsWrongWithABackendAndWhichOneIsLeft() throws Exception {
        Shell.Result result = withBrokenCann().ccl4j("doctor");

        assertThat(result.lines()).endsWith("ProcessGroup.init() would choose cpu.");
        assertThat(result.out())
                .contains(Runtime.version().toString(), "Host kernels:  C, ", "Native access: enabled", "/dev/shm")
                .containsSubsequence("Backend hccl: no device", folder + "/cann/lib64", "libhccl.so", "Backend cpu");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void itFailsWhenTheBackendAskedForHasNoDevice() throws Exception {
        Shell.Result result = withBrokenCann().set("CCL4J_BACKEND", "hccl").ccl4j("doctor");

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.out()).endsWith("ProcessGroup.init() would fail: hccl has no device.\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"cann-9", "cann-8.2"})
    void theEmulatorIsFoundInTheJarAndNamedAsSuch(String profile) throws Exception {
        Shell.Result result = withBrokenCann().ccl4j("doctor", "--emulate", "--emulator-profile", profile);

        assertThat(result.lines()).endsWith("ProcessGroup.init() would choose hccl, on the emulator.");
        assertThat(result.out()).contains("emulated devices", "profile " + profile);
    }

    @Test
    void itFailsWhenTheEmulatorIsAskedForButCannotBeUsed() throws Exception {
        Shell.Result result =
                withBrokenCann().set("CCL4J_EMULATOR_PROFILE", "cann-7").ccl4j("doctor", "--emulate");

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.out()).contains("cann-7", "although the emulator was asked for");
    }
}
