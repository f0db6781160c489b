package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/**
 * A JVM rank on the emulator, beside Python ranks that make torch_npu's, PyTorch's and vLLM's vendor calls through ctypes.
 * The emulator reports any call in which the ranks differ.
 */
@Tag("slow")
@Execution(CONCURRENT)
class TorchDevicesTest {
    private static final String VLLM = "2 ranks with 200 MiB";

    @TempDir
    Path folder;

    @Test
    void besideTorchNpu() throws IOException {
        CallLog log = run(Setup.CANN_9, "cann-9", "P2P_HCCL_BUFFSIZE=7");
        assertThat(VendorCalls.communicators(log))
                .containsExactlyInAnyOrder(
                        "3 ranks with 200 MiB",
                        "2 ranks with 7 MiB",
                        "2 ranks with 7 MiB",
                        "2 ranks with 200 MiB",
                        "2 ranks with 7 MiB",
                        VLLM,
                        VLLM);
        assertThat(functionsOfJvm(log))
                .contains("HcclGroupEnd", "HcclAllGatherV")
                .doesNotContain("HcclBatchSendRecv");
    }

    /** This CANN has no operators, so the host casts, widens and divides. Its batches move internal formats as stored. */
    @Test
    void besideTorchNpuWithAnOlderCannAndNoPairs() throws IOException {
        CallLog log = run(Setup.CANN_8_2, "cann-8.2", "P2P_HCCL_BUFFSIZE=0");
        assertThat(VendorCalls.communicators(log))
                .containsExactlyInAnyOrder("3 ranks with 200 MiB", "2 ranks with 200 MiB", VLLM, VLLM);
        assertThat(functionsOfJvm(log)).contains("HcclBatchSendRecv");
    }

    @Test
    void besidePyTorchOnNccl() throws IOException {
        assertThat(VendorCalls.communicators(run(Setup.CUDA, "cuda", "NCCL_SOCKET_IFNAME=lo")))
                .hasSize(7);
    }

    @Test
    @Tag("exhaustive")
    void besideAnOlderTorchNpuOnCann9() throws IOException {
        assertThat(functionsOfJvm(run(Setup.CANN_9, "cann-9", "CCL4J_TORCH_NPU_BATCH=list")))
                .contains("HcclBatchSendRecv")
                .doesNotContain("HcclGroupEnd");
    }

    /** The world has one communicator, and so has each of the two weight syncs. */
    @Test
    @Tag("exhaustive")
    void besidePyTorchThatWasGivenItsDevice() throws IOException {
        assertThat(VendorCalls.communicators(run(Setup.CUDA, "cuda", "CCL4J_NCCL_PAIRS=off")))
                .hasSize(3);
    }

    private static List<String> functionsOfJvm(CallLog log) {
        return log.calls().stream()
                .filter(call -> call.device() == 1)
                .map(CallLog.Call::function)
                .toList();
    }

    private CallLog run(Setup setup, String profile, String setting) throws IOException {
        Path emulator = folder.resolve("emulator");
        Path log = folder.resolve("calls.log");
        List<String> install = new ArrayList<>(Ccl4j.LEAN_JVM);
        install.addAll(
                List.of("-jar", Ccl4j.JAR, "emulator", "install", emulator.toString(), "--emulator-profile", profile));
        new Ccl4j(folder).java(install).await().succeeded();
        List<String> settings = new ArrayList<>(PyTorch.SETTINGS);
        setup.environment().forEach((name, value) -> settings.add(name + "=" + value));
        settings.addAll(List.of(setting, "CCL4J_EMULATOR_LOG=" + log));
        try (Host host = Host.alone(folder, "node1")) {
            PyTorch.awaitBoth(
                    host.start(
                            settings,
                            "EMULATOR=" + emulator,
                            "LD_LIBRARY_PATH=" + emulator.resolve("lib64"),
                            PyTorch.script("device_cases.py")),
                    host.start(settings, PyTorch.java(DeviceCases.class)));
        }
        CallLog calls = CallLog.read(log);
        assertThat(calls.violations()).isEmpty();
        return calls;
    }
}
