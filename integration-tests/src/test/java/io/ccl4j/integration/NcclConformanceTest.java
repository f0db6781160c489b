package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The conformance suite on the releases and machines that {@link ConformanceTest}'s one host with NCCL 2.30 is not. */
@Execution(CONCURRENT)
class NcclConformanceTest {
    private static final String SAMPLE = "random combinations|^batch:|reserved";

    @TempDir
    Path folder;

    @Tag("slow")
    @Test
    void passesASampleOnAnOldReleaseOverTwoHostsWhoseDriverTakesAnyPitch() {
        passes(launcher(22105, 2, 1), "--filter", SAMPLE);
    }

    @Tag("exhaustive")
    @ParameterizedTest(name = "NCCL {0}, {1} devices on a host, any pitch: {2}")
    @CsvSource({"21903, 8, 0", "22105, 8, 1", "23007, 2, 1"})
    void passesWithFourRanks(int version, int devicesPerHost, int anyPitch) {
        passes(launcher(version, devicesPerHost, anyPitch));
    }

    private Ccl4j launcher(int version, int devicesPerHost, int anyPitch) {
        return new Ccl4j(folder)
                .on(Setup.CUDA)
                .set("CCL4J_EMULATOR_DELAY_US", 100)
                .set("CCL4J_EMULATOR_NCCL_VERSION", version)
                .set("CCL4J_EMULATOR_DEVICES_PER_HOST", devicesPerHost)
                .set("CCL4J_EMULATOR_ANY_PITCH", anyPitch);
    }

    private static void passes(Ccl4j launcher, String... options) {
        String output = launcher.within(Duration.ofMinutes(20))
                .launch("conformance", 4, List.of(options))
                .await()
                .succeeded()
                .output();

        assertThat(output).containsPattern("\n[1-9]\\d* passed, 0 failed, 0 not applicable");
    }
}
