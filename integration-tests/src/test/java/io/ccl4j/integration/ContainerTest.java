package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.conformance.RankMain;
import io.ccl4j.integration.Pod.SharedMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.utility.MountableFile;

/** The images of the Dockerfile, and jobs with one rank in each container. */
@Tag("slow")
@Execution(CONCURRENT)
class ContainerTest {
    private static final String PROGRAM = ContainerRank.class.getName();

    @BeforeEach
    void needsDocker() throws IOException {
        Images.requireEngine();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cann", "cuda", "emulator"})
    void eachImageRunsItsBackendWithoutRoot(String target) throws IOException {
        String line =
                "echo user $(id -u) && touch file && ccl4j doctor" + (target.equals("emulator") ? "" : " --emulate");
        try (GenericContainer<?> container = Pod.container(Images.of(target), "sh", "-c", line)) {
            container.start();
            assertThat(Pod.await(container).succeeded().output())
                    .contains(
                            "user 10001",
                            "would choose " + (target.equals("cuda") ? "nccl" : "hccl") + ", on the emulator");
        }
    }

    @Test
    void theEmulatorImageBuildsAndRunsACProgramAndFailsAFaultyOne() throws IOException {
        String job = """
                for flag in -DRIGHT -DFREE_TWICE; do
                  ccl4j emulator exec -- sh -c "cc $flag /all_reduce.c -o sum -lhccl -lhcomm -lascendcl -lpthread && ./sum"
                  echo "$flag exits with $?"
                done
                """;
        try (GenericContainer<?> container = Pod.container(Images.of("emulator"), "sh", "-c", "exec 2>&1\n" + job)) {
            container.withCopyFileToContainer(
                    MountableFile.forClasspathResource("all_reduce.c", 0644), "/all_reduce.c");
            container.start();
            assertThat(Pod.await(container).succeeded().output())
                    .startsWith("sums 3 3\n-DRIGHT exits with 0\n")
                    .containsSubsequence(
                            "exits with 0", "sums 3 3", "recorded 2 violations", "aclrtFree", "[bad-address]")
                    .endsWith("-DFREE_TWICE exits with 1\n");
        }
    }

    @Test
    void theConformanceSuitePassesOnHccl() throws IOException {
        theConformanceSuitePasses("hccl", SharedMemory.COMMON);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"nccl, COMMON", "cpu, PRIVATE"})
    void theConformanceSuitePasses(String backend, SharedMemory memory) throws IOException {
        try (var pod = new Pod(backend, 2, memory)) {
            pod.start(RankMain.class.getName());
            assertThat(pod.await(0).succeeded().output()).contains(pod.label()).containsPattern("pass .* allReduce: ");
            pod.await(1).succeeded();
        }
    }

    @ParameterizedTest
    @CsvSource({"hccl, COMMON, 1", "cpu, COMMON, 0", "cpu, PRIVATE, 2"})
    void aKilledContainerIsNamedByTheOthers(String backend, SharedMemory memory, int victim) throws Exception {
        try (var pod = new Pod(backend, 3, memory)) {
            pod.start(PROGRAM, "sum-until-a-peer-dies");
            for (int rank = 0; rank < 3; rank++) pod.awaitOutput(rank, "summing");
            pod.kill(victim);

            assertThat(pod.await(victim).status()).isEqualTo(128 + 9);
            for (int rank : List.of((victim + 1) % 3, (victim + 2) % 3)) {
                String output = pod.await(rank).succeeded().output();
                assertThat(output)
                        .contains("PeerLostException [" + victim + "]")
                        .doesNotContain("VIOLATION");
                if (backend.equals("cpu")) assertThat(output).contains("went on with 2");
            }
            assertThat(pod.shell("ls /dev/shm")).doesNotContain("ccl4j");
        }
    }

    @Test
    void dockersDefaultSharedMemoryCarriesALargerTensorEvenOnceItIsFull() throws Exception {
        try (var pod = new Pod("cpu", 2, SharedMemory.COMMON)) {
            assertThat(pod.shell("df --block-size=M --output=size /dev/shm")).endsWith(" 64M");
            pod.start(PROGRAM, "fill-then-sum");
            assertThat(pod.await(0).succeeded().output()).contains("/dev/shm is full");
            assertSummedOver("shared memory", pod);
        }
    }

    /** No room, and room for only part of a ring. */
    @ParameterizedTest
    @ValueSource(ints = {0, 100})
    void sharedMemoryThatIsAlreadyFullGivesWayToTcp(int freeKibibytes) throws Exception {
        try (var pod = new Pod("cpu", 2, SharedMemory.COMMON)) {
            pod.shell("head -c " + (64 * 1024 - freeKibibytes) + "K /dev/zero >/dev/shm/ballast");
            pod.start(PROGRAM, "sum");
            assertSummedOver("TCP", pod);
            assertThat(pod.shell("ls /dev/shm")).isEqualTo("ballast");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"PRIVATE", "NONE"})
    void containersThatShareNoMemoryUseTcp(SharedMemory memory) throws IOException {
        try (var pod = new Pod("cpu", 2, memory)) {
            pod.start(PROGRAM, "sum");
            assertSummedOver("TCP", pod);
        }
    }

    private static void assertSummedOver(String transport, Pod pod) {
        for (int rank = 0; rank < 2; rank++) {
            assertThat(pod.await(rank).succeeded().output()).contains("right over " + transport);
        }
    }

    @Test
    void aContainerGetsOneNpuAndTheDriver(@TempDir Path host) throws IOException {
        Path devices = Files.createDirectory(host.resolve("dev"));
        List<String> names = List.of("davinci2", "davinci10", "davinci_manager", "devmm_svm", "hisi_hdc");
        for (String name : names) Files.createSymbolicLink(devices.resolve(name), Path.of("/dev/null"));
        Path driver = Files.createDirectories(host.resolve("usr/local/Ascend/driver"));
        Files.writeString(driver.resolve("version.info"), "Version=24.1");

        String line = "find /dev -type c && cat /usr/local/Ascend/driver/version.info";
        try (GenericContainer<?> container = Pod.container(Images.of("emulator"), "sh", "-c", line)) {
            container.withCreateContainerCmdModifier(create -> new Npus(host).passThrough(1, create.getHostConfig()));
            container.start();
            assertThat(Pod.await(container).succeeded().output().lines())
                    .contains(
                            "/dev/davinci10", "/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc", "Version=24.1")
                    .doesNotContain("/dev/davinci2");
        }
        // JUnit would warn of each link that leaves its folder.
        for (String name : names) Files.delete(devices.resolve(name));
    }
}
