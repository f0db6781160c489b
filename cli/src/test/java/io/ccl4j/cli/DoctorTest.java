package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.emulator.CallLog;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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
        assertThat(result.out())
                .contains("emulated devices", "profile " + profile)
                .containsSubsequence(
                        "Trying hccl",
                        "Opened npu:0",
                        "Made the communicator",
                        "right values",
                        "handlers are untouched");
    }

    @Tag("slow")
    @Test
    void onNcclItRunsOneOperationAndAdvisesAgainstAnOldRelease() throws Exception {
        Shell.Result result = new Shell(folder)
                .set("CCL4J_EMULATOR_NCCL_VERSION", "22105")
                .set("CCL4J_EMULATOR_NCCL_PLUGIN", "ucx")
                .set("CCL4J_DEVICE", "3")
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .ccl4j("doctor", "--emulate", "--backend", "nccl");

        assertThat(result.status()).as(result.out()).isZero();
        assertThat(result.out())
                .containsSubsequence("Opened cuda:3", "right values", "untouched", "Advice: NCCL 2.21.5");
        CallLog log = CallLog.read(folder.resolve("calls"));
        assertThat(log.calls("ncclAllReduce")).hasSize(1);
        assertThat(log.violations()).isEmpty();
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({
        "hccl, CCL4J_EMULATOR_FAULTS, HcclCommInit*:fail, HcclCommInit",
        "nccl, CCL4J_EMULATOR_FAULTS, ncclAllReduce:fail-task, remote error",
        "nccl, CCL4J_EMULATOR_FAULTS, cuDevicePrimaryCtxRetain:fail:code=46, nvidia-smi --compute-mode",
        "nccl, CCL4J_EMULATOR_NCCL_PLUGIN, sigfpe, libjsig.so"
    })
    void aDeviceThatIsFoundButDoesNotWorkFailsIt(String backend, String variable, String value, String text)
            throws Exception {
        Shell.Result result = new Shell(folder).set(variable, value).ccl4j("doctor", "--emulate", "--backend", backend);

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.out().lines().toList())
                .anyMatch(line -> line.startsWith("  FAILED: ") && line.contains(text))
                .endsWith("ProcessGroup.init() would choose " + backend + ", but its trial has failed.");
    }

    @Tag("slow")
    @Test
    void aPortOfHcclsThatIsTakenIsNamed() throws Exception {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Shell.Result result = new Shell(folder)
                    .set("HCCL_HOST_SOCKET_PORT_RANGE", String.valueOf(socket.getLocalPort()))
                    .ccl4j("doctor", "--emulate", "--backend", "hccl");

            assertThat(result.out()).contains("Advice: HCCL listens on", "now hold " + socket.getLocalPort());
        }
    }

    @Tag("slow")
    @Test
    void aVendorsCallThatHangsIsGivenUp() throws Exception {
        Shell.Result result = new Shell(folder)
                .set("CCL4J_EMULATOR_FAULTS", "ncclCommInit*:stall")
                .set("CCL4J_TIMEOUT", "1")
                .ccl4j("doctor", "--emulate", "--backend", "nccl");

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.out()).contains("has not ended within 1 s");
    }

    @Test
    void itFailsWhenTheEmulatorIsAskedForButCannotBeUsed() throws Exception {
        Shell.Result result =
                withBrokenCann().set("CCL4J_EMULATOR_PROFILE", "cann-7").ccl4j("doctor", "--emulate");

        assertThat(result.status()).isEqualTo(1);
        assertThat(result.out()).contains("cann-7", "although the emulator was asked for");
    }
}
